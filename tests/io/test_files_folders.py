"""Folders, patterns and pieces give each row once, in order."""

import io
import os
import pickle
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest

from obliq import ObliqError
from obliq.io.folder import Share
from obliq.io.opening import open_table
from obliq.io.table import FileTable


@pytest.fixture
def folder(tmp_path):
    def save(files):
        for name, content in files.items():
            (path := tmp_path / "run [1]" / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, dict):
                pl.DataFrame(content).write_parquet(path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "run [1]"

    return save


def read(table, names, labels=()):
    return [list(column) for column in table.read(names, labels).values]


def test_files_are_joined_in_order_and_by_name(folder):
    markers = dict.fromkeys(["_SUCCESS", ".p1.csv.crc", "~$book.xlsx", "_temporary/p1.csv", ".old/p1.csv"], "x\n9\n")
    path = folder(
        {
            "p10.csv": "Y;X\n40;4,5\nChecked\n",
            "p2/a.parquet": {"y": [30], "other": ["a"], "x": [3]},
            "p1.csv": "x,y\n1,10\n\n2,20\n",
            "p3.csv": "x,y\n",
            "_mine.csv": "x,y\n0,0\n",
        }
        | markers
    )
    table = open_table(path)
    assert isinstance(table, FileTable)
    assert read(table, ["x", "y"]) == [[0, 1, 2, 3, 4.5], [0, 10, 20, 30, 40]]
    found = table.read(["x"])
    assert found.locate(2) == f"line 4 of {str(path / 'p1.csv')!r}"
    assert found.locate(3) == f"row 1 of {str(path / 'p2/a.parquet')!r}"
    assert ".old" in found.notes[0]
    assert "p10.csv" in found.notes[1]
    assert "Checked" in found.notes[1]
    assert read(open_table(path / "**"), ["x"]) == [[0, 1, 2, 3, 4.5]]
    assert read(open_table(path / "p*.csv"), ["x"]) == [[1, 2, 4.5]]


def test_a_file_that_exists_is_no_pattern(folder):
    path = folder({"a[1].csv": "x,y\n1,2\n", "a1.csv": "x,y\n3,4\n"})
    assert read(open_table(path / "a[1].csv"), ["x"]) == [[1]]
    assert read(open_table(path / "a[12].csv"), ["x"]) == [[3]]


def test_links_are_read_once(folder):
    path = folder({"a.csv": "x,y\n1,2\n"})
    os.symlink(path / "a.csv", path / "latest.csv")
    os.symlink(path, path / "loop")
    found = open_table(path).read(["x"])
    assert list(found.values[0]) == [1]
    assert "latest.csv" in found.notes[0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"b.csv": "x,z\n1,2\n"}, r"b\.csv' has no column 'y'"),
        ({"0.csv": "x,z\n1,2\n"}, r"0\.csv'.*no column 'y'"),
        ({"b.csv": "1,2\n3,4\n"}, r"b\.csv' has no column 'x'"),
        ({"b.csv": "x,y\n1,2\n3,4O1\n"}, r"b\.csv', line 3, column 'y'"),
        ({"b.csv": "x,y\n1,2%\n"}, r"numbers in .*a\.csv', but numbers with '%'"),
        ({"b.csv": "x,y\n2024-01-01,2\n"}, "but dates"),
        ({"b.csv": ""}, r"b\.csv': it is empty"),
        ({"_delta_log/0.json": "{}"}, "Delta"),
    ],
)
def test_refusals(folder, files, message):
    with pytest.raises(ObliqError, match=message):
        open_table(folder({"a.csv": "x,y\n1,2\n"} | files)).read(["x", "y"])


def test_nothing_there(tmp_path):
    for path, message in [(tmp_path, "holds no files"), (tmp_path / "*.csv", "no file matches")]:
        with pytest.raises(ObliqError, match=message):
            open_table(path)


def test_keys_in_folder_names(folder):
    sites = ["A%2FB", "007", "__HIVE_DEFAULT_PARTITION__"]
    table = open_table(folder({f"year={2020 + i}/site={site}/p.parquet": {"x": [i]} for i, site in enumerate(sites)}))
    assert table.names == ["x", "year", "site"]
    assert read(table, ["x", "year"], ["Site"]) == [[0, 1, 2], [2020, 2021, 2022], ["A/B", "007", None]]
    assert read(table, [], ["site"]) == [["A/B", "007", None]]


def test_labels_have_one_type(folder):
    path = folder({"a.parquet": {"k": pl.Series([1], dtype=pl.Int8)}, "b.parquet": {"k": [1000]}})
    assert read(open_table(path), [], ["k"]) == [[1, 1000]]
    table = open_table(folder({"c.csv": "k,x\n 007 ,1\n ,2\n"}))
    batches = [batch for piece in table.pieces(3) for batch in Share(piece).batches([], ["k"])]
    assert [label for batch in batches for label in batch.values[0]] == ["1", "1000", "007", None]


@pytest.mark.parametrize("count", [1, 2, 3, 50])
def test_pieces_cover_the_rows(folder, count):
    x = np.arange(600_003.0)
    text = "x,y\n600001,1\n600002,1\n".encode("utf-16")
    path = folder({"a.parquet": {"x": x[:-2]}, "b.csv": "x,y\n", "c.csv": text})
    for table, length in [(open_table(path), len(x)), (open_table(path / "a.parquet"), len(x) - 2)]:
        pieces = pickle.loads(pickle.dumps(table.pieces(count)))
        assert min(count, 3) <= len(pieces) <= count
        batches = [batch for piece in pieces for batch in Share(piece).batches(["x"])]
        np.testing.assert_array_equal(np.concatenate([batch.values[0] for batch in batches]), x[:length])
        assert table.estimated_rows == length
        assert table.is_text == (length == len(x))
    assert batches[-1].locate(0).startswith(f"row {batches[-1].values[0][0] + 1:.0f} of")


def test_standard_input_has_no_pieces(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"x,y\n1,2\n")))
    with pytest.raises(ObliqError, match=r"standard input.*Save it as a file"):
        open_table("-").pieces(2)


def test_estimated_rows_and_percent(folder):
    table = open_table(folder({"a.csv": "x,y\n" + "".join(f"{i % 977},{i % 13}%\n" for i in range(50_000))}) / "a.csv")
    assert table.estimated_rows == pytest.approx(50_000, rel=0.05)
    assert (table.one_percent("x"), table.one_percent("Y")) == (None, 1)


def test_rounding_is_judged_on_the_whole_column(folder):
    near = [1_700_000_000_000_000_001 + i for i in range(3)]
    path = folder({"a.parquet": {"t": near}, "b.csv": "t,y\n" + "".join(f"{t - 10**18},1\n" for t in near)})
    for name in ("a.parquet", "b.csv"):
        with pytest.raises(ObliqError, match="more digits"):
            list(open_table(path / name).batches(["t"]))
    assert len(open_table(path).read(["t"]).values[0]) == 6


def test_a_later_pass_searches_only_the_files_that_have_changed(folder):
    rows = "id,x,y\nA,1.5,2.5\nB,2.25,4.5\nC,4,7\n"
    path = folder({"a.csv": rows, "b.csv": rows + "Total,7.75,14\n"})
    table = open_table(path)

    def read():
        return [x for batch in table.batches(["x"]) for x in batch.values[0]]

    assert read() == [1.5, 2.25, 4] * 2
    with patch("obliq.io.folder.find_summaries", side_effect=AssertionError):
        assert read() == [1.5, 2.25, 4] * 2
    (Path(path) / "b.csv").write_text(rows + "D,5,8\n")
    assert read() == [1.5, 2.25, 4] * 2 + [5]
