"""Small files with the troubles that real ones have, and the flags that settle what they leave open."""

import bz2
import gzip
import io
import json
import lzma
import re
import zipfile
from datetime import date, time, timedelta
from pathlib import Path

import astropy.units as u
import duckdb
import numpy as np
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.table import MaskedColumn, Table
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import obliq
from obliq import ObliqError, open_table

INPUTS = Path(__file__).parents[1] / "inputs"
CASES = json.loads((INPUTS / "cases.json").read_text())
# The ambiguous files that stop, each with the flags that its message leads to.
ANSWERS = {
    "bare-footer.csv": ["--rows", ":14"],
    "r-empty-last.txt": ["--header", "none", "--rows", "2:", "-x", "2", "-y", "3"],
    "two-blocks.csv": ["--keep-all", "--na", "x", "--na", "y"],
    "missing-code.csv": ["--na=-9999"],
    "compact-dates.csv": ["--date-format", "%Y%m%d"],
}
X, Y = [1.5, 2.25, 4.0, 7.5], [3.1, 4.4, 8.3, 14.9]
TEXT = "x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(X, Y, strict=True))


def read(source, names="xy", **options):
    return [
        column.tolist()
        for column in open_table(source.encode() if isinstance(source, str) else source, **options)
        .read(list(names))
        .values
    ]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_inputs(command, case):
    call = ["fit", INPUTS / case["file"], "--method", "y-on-x", "--json", *case["flags"]]
    code, output, message = command(*call, *(columns := ["-x", "x", "-y", "y"]))
    if case["file"] in ANSWERS and not case["flags"]:
        assert code == 2
        assert re.search(case["may_stop"], message)
        answer = ANSWERS[case["file"]]
        code, output, message = command(*call, *answer, *([] if "-x" in answer else columns))
    found = json.loads(output)
    assert (found["n"], found["slope"]) == (case["n"], pytest.approx(case["slope"], rel=1e-12))
    assert found["mswd"] == (pytest.approx(case["mswd"]) if "mswd" in case else None)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b\n9,9\n8,8\n" + TEXT, {"header": 4}),
        ("a,b\n9,9\n8,8\n" + TEXT, {"rows": "5:"}),
        (TEXT + "9,9\nfoo,bar,baz\n", {"rows": (None, 5)}),
        (TEXT.replace("y\n", "y\n9,9\n") + "9,9\n", {"rows": range(3, 7)}),
        ("x,y\n" + "9,9\n" * 5000 + TEXT[4:] + "9,9\n" * 5000, {"rows": "5002:5005"}),
        ("text\n" * 3000 + TEXT, {"header": 3001}),
        (TEXT.replace("\n4", "\n% 9,9\n4"), {"comment": "%"}),
        (TEXT.replace(",", " ").replace("8.3", "8.3 // 5 6"), {"comment": "//"}),
        (TEXT.replace(",", ":"), {"separator": ":"}),
        (TEXT.replace(",", " "), {"separator": "space"}),
        (TEXT.replace("8.3", "8.3,stray"), {"keep_all": True}),
        ("x,y,r\n" + TEXT[4:].replace("\n", ',"\n'), {"keep_all": True}),
        ("#" + TEXT, {}),
        (TEXT.replace(",", " ").replace(".", ","), {}),
        ("# x y\n# mm s\n" + TEXT[4:].replace(",", " "), {}),
        (TEXT.replace("\n4", '\n# 5" pipe\n4'), {}),
        ("id x y\n" + "".join(f"Sample #{n} {x} {y}\n" for n, (x, y) in enumerate(zip(X, Y, strict=True))), {}),
        ("x y id\n" + "".join(f"{x} {y} Sample #{n}\n" for n, (x, y) in enumerate(zip(X, Y, strict=True))), {}),
        ("id x y\n" + "".join(f"#{n} {x} {y}\n" for n, (x, y) in enumerate(zip(X, Y, strict=True))), {}),
        ("x y\n" + "".join(f"{n} {x} {y}\n" for n, x, y in zip([7, 3, 12, 5], X, Y, strict=True)), {}),
        (
            "id      x     y    z\nM 31    1.5   3.1\nVega    2.25  4.4   a b\nNGC 12  4     8.3\n3C 2    7.5   14.9\n",
            {},
        ),
        (
            "     id     x     y\n   M 31   1.5   3.1\n   Vega  2.25   4.4\n NGC 12   4.0   8.3\n 3C 273   7.5  14.9\n",
            {},
        ),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_keywords_comments_and_spaces(text, options):
    assert read(text, **options) == [X, Y]


def test_rows_that_are_commented_out_are_counted():
    text = "x,y\n# a remark\n#9,9\n" + "1,2\n2,3\n" * 400_000 + "# 8,8\n#N/A,5\n3,OVER\n"
    with pytest.raises(ObliqError, match="line 800006, column 'y'"):
        read(text)
    found = open_table(text.encode(), na="OVER").read(["x", "y"])
    assert len(found.values[0]) == 800_002
    assert found.notes == ("Left out 2 rows as commented out: line 3, line 800004.",)


def test_most_ids_start_with_the_mark():
    text = "id,x,y\n#1,1,2\n#2,2,3\n#3,3,5\nBlank,0,0\n"
    with pytest.raises(ObliqError, match="comment"):
        read(text)
    assert read(text, comment="none")[0] == [1, 2, 3, 0]


@pytest.mark.parametrize("code", ["-9999", "999", "99.9", "-99.99", "-7999", "9999.0", "9.99e+37"])
@pytest.mark.parametrize("kind", [pl.String, pl.Float64, pl.Float32])
def test_a_logger_s_code(code, kind):
    frame = pl.DataFrame({"x": [*X, 3.0], "y": [*map(str, Y), code]}).cast({"y": kind})
    frame.write_parquet(saved := io.BytesIO())
    for content in (saved.getvalue(), frame.write_csv().encode()):
        with pytest.raises(ObliqError, match=r"(line 6|row 5), column 'y'.*na=") as refusal:
            read(content)
        assert np.isnan(read(content, na=re.search(r"na='(\S+)'", str(refusal.value))[1])[1][-1])
        assert read(content, keep_all=True)[1][-1] == pytest.approx(float(code))


def test_nines_among_their_like_are_values():
    assert read("x,y\n1,97.2\n2,98.8\n3,99.9\n4,999\n5,620\n")[1] == [97.2, 98.8, 99.9, 999, 620]


@pytest.mark.parametrize(
    ("cells", "form", "days"),
    [
        (["01/02/2024", "03/02/2024"], "%d/%m/%Y", [19754, 19756]),
        (["01/02/2024", "03/02/2024"], "%m/%d/%Y", [19724, 19784]),
        (["202401", "202402"], "%Y%m", [19723, 19754]),
        (["12:00", "36:00"], "%M:%S", [1 / 120, 1 / 40]),
        (["22:00", "23:00", "NA", "06:00", "15:00", "02:00"], "overnight", np.array([22, 23, np.nan, 30, 39, 50]) / 24),
    ],
)
def test_date_formats(cells, form, days):
    text = "x,y\n" + "".join(f"{cell},{n}.5\n" for n, cell in enumerate(cells))
    np.testing.assert_allclose(read(text, date_format=form), [days, np.arange(len(cells)) + 0.5])


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, bz2.compress, lzma.compress, io.BytesIO, lambda text: io.StringIO(text.decode()),
             lambda text: zipped({"a/run.csv": text, "__MACOSX/._run.csv": "?"})]
)  # fmt: skip
def test_bytes_open_files_and_archives(pack):
    assert obliq.fit("x", "y", "ols", data=pack(TEXT.encode())).slope == pytest.approx(np.polyfit(X, Y, 1)[0])


def test_an_archive_of_several_files():
    content = zipped({"notes.txt": "Read me", "run.csv": TEXT})
    with pytest.raises(ObliqError, match=r"'notes\.txt', 'run\.csv'.*sheet"):
        read(content)
    assert read(content, sheet="run.csv") == [X, Y]


@pytest.mark.parametrize("format", ["fits", "ascii.ecsv", "votable", "ascii.ipac", "ascii.mrt"])
def test_astronomers_tables_keep_their_masks_and_units(tmp_path, format):
    y = MaskedColumn([*Y, 0], mask=[0, 0, 0, 0, 1], unit="km/s")
    Table({"id": list("abcde"), "x": [*X, 3], "y": y, "e": [200.0] * 5 * u.m / u.s}).write(
        tmp_path / "t", format=format
    )
    found = obliq.fit("x", "y", obliq.York(x_sd=0, y_sd="e"), data=tmp_path / "t")
    expected = obliq.fit(X, Y, obliq.York(x_sd=0, y_sd=0.2))
    assert (found.n_dropped, found.slope_se, found.y_unit) == (1, pytest.approx(expected.slope_se), "km / s")


def test_sextractor():
    header = "#   1 X_IMAGE  Position along x  [pixel]\n#   2 MAG_AUTO  Magnitude  [mag]\n"
    assert read(header + TEXT[4:].replace(",", " "), ["X_IMAGE", "MAG_AUTO"]) == [X, Y]


def test_parquet_types_that_polars_lacks(tmp_path, capfd):
    duckdb.sql(f"copy (select 1.5::double x, 2 y, interval 3 day span, uuid() id) to '{tmp_path / 'a.parquet'}'")
    assert read(tmp_path / "a.parquet") == [[1.5], [2]]
    with pytest.raises(ObliqError, match="not numbers"):
        read(tmp_path / "a.parquet", ["span"])
    pq.write_table(
        pa.table({"x": pa.array([0, 43200], pa.timestamp("s", "+05:30")), "y": [1, 2]}), tmp_path / "b.parquet"
    )
    assert read(tmp_path / "b.parquet") == [[0, 0.5], [1, 2]]
    assert len(open_table(tmp_path / "b.parquet").read([], ["x"]).values[0].unique()) == 2
    assert "panic" not in capfd.readouterr().err


def workbook(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None, *row])
    change(book.active)
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_hidden_rows():
    content = workbook(["xy", *zip(X, Y, strict=True)], lambda sheet: setattr(sheet.row_dimensions[3], "hidden", True))
    found = open_table(content).read(["x"])
    assert (found.values[0].tolist(), "hidden" in found.notes[0]) == ([X[0], *X[2:]], True)
    assert read(content, keep_all=True) == [X, Y]
    assert "otherwise be left out as hidden" in open_table(content, keep_all=True).read(["x"]).notes[0]


def test_percentages_in_a_workbook():
    def shown(columns):
        return lambda sheet: [setattr(cell, "number_format", "0.0%") for column in columns for cell in sheet[column]]

    rows = ["xye", *zip(X, Y, [0.05] * 4, strict=True)]
    with pytest.raises(ObliqError, match="written as percentages"):
        obliq.fit("x", "y", obliq.York(x_sd=0, y_sd="e"), data=workbook(rows, shown("D")))
    for columns, percent, y_sd in [("BD", True, 0.05 * np.array(Y)), ("CD", False, 0.05)]:
        found = obliq.fit("x", "y", obliq.York(x_sd=0, y_sd="e", percent=percent), data=workbook(rows, shown(columns)))
        assert found.mswd == pytest.approx(obliq.fit(X, Y, obliq.York(x_sd=0, y_sd=y_sd)).mswd)


def test_times_in_a_1904_workbook():
    rows = ["xy", (time(6), date(2024, 1, 1)), (timedelta(hours=36), date(2024, 1, 3))]
    assert read(workbook(rows, lambda sheet: setattr(sheet.parent, "epoch", CALENDAR_MAC_1904))) == [
        [0.25, 1.5],
        [19723, 19725],
    ]


def test_new_errors_and_formulas_without_values():
    rows = ["xy", (1, 2), (2, "#SPILL!"), (3, 5)]
    np.testing.assert_array_equal(
        read(workbook(rows, lambda sheet: setattr(sheet["C3"], "data_type", "e")))[1], [2, np.nan, 5]
    )
    with pytest.raises(ObliqError, match=r"row 3 .*column 'y'.*formula"):
        read(workbook(["xy", (1, 2), (2, "=B3*2"), (3, 5)]))


def test_merged_labels_count_in_each_row_and_merged_numbers_do_not():
    rows = ["gxy", ("A", 1, 2), (None, None, 3), (2024, 3, 5), (None, 4, 6)]
    content = workbook(rows, lambda sheet: [sheet.merge_cells(cells) for cells in ("B2:B3", "B4:B5", "C2:C3")])
    x, labels = open_table(content).read(["x"], ["g"]).values
    np.testing.assert_array_equal(x, [1, np.nan, 3, 4])
    assert labels.to_list() == ["A", "A", "2024", "2024"]


def test_backup_copies_in_a_folder(tmp_path):
    for name in ("a.csv", "a.csv~", "a.csv.bak"):
        (tmp_path / name).write_text(TEXT)
    found = open_table(tmp_path).read(["x"])
    assert (found.values[0].tolist(), "a.csv~" in found.notes[0]) == (X, True)


SITES = pl.DataFrame(
    {
        "site": list("AABAAB"),
        "lot no": ["007", "007", "8", "8", "007", "8"],
        "day": [date(2024, 1, day) for day in range(1, 7)],
        "x": [1, 2, 3, 4, 5, 6],
        "y": ["2.1", "3.9", "lost", "8.2", "9.7", "12.5"],
    }
)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("site = 'A'", [0, 1, 3, 4]),
        ("X > 3", [3, 4, 5]),
        ("\"lot no\" = '007'", [0, 1, 4]),
        ("day >= '2024-01-04' or x in (1)", [0, 3, 4, 5]),
        ("run = 2 and x <> 3", [0, 1, 3, 4, 5]),
        ("case when x > 3 then x <= 6 else x < 0 end or site = '1<2<3'", [3, 4, 5]),
        ("(x > 3) = (x >= 4) and x <> 3", [0, 1, 3, 4, 5]),
    ],
)
def test_where(tmp_path, command, suffix, condition, rows):
    for run in (1, 2):
        (folder := tmp_path / f"run={run}").mkdir()
        getattr(SITES, f"write_{suffix}")(folder / "a")
    source = tmp_path if "run" in condition else folder / "a"
    found = json.loads(
        command("fit", source, "-x", "x", "-y", "y", "--method", "ols", "--where", condition, "--json")[1]
    )
    kept = SITES[rows].cast({"y": float})
    assert (found["n"], found["slope"]) == (len(rows), pytest.approx(np.polyfit(kept["x"], kept["y"], 1)[0]))


@pytest.mark.parametrize("marks", [("TRUE", "FALSE"), ("True", "False"), ("true", "false"), (True, False)])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_where_takes_true_and_false_in_any_case(tmp_path, marks, suffix):
    frame = pl.DataFrame({"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 8, 9], "bad": [*marks, *marks, marks[1]]})
    getattr(frame, f"write_{suffix}")(path := tmp_path / "a")
    for condition in ("not bad", "bad <> true", "bad is not true", "bad = false", "bad = 'FALSE'", "bad != 'True'"):
        assert open_table(path, where=condition).read(["x"]).values[0].tolist() == [2, 4, 5]


def test_where_takes_a_missing_truth_as_no_answer():
    content = b"x,y,bad\n1,2,TRUE\n2,4,NA\n3,5,FALSE\n4,8,\n"
    assert open_table(content, where="not bad").read(["x"]).values[0].tolist() == [3]
    assert open_table(content, where="bad is not true").read(["x"]).values[0].tolist() == [2, 3, 4]


def test_where_takes_true_among_other_words_and_says_if_it_removes_nothing():
    content = b"x,y,bad\n1,2,TRUE\n2,4,maybe\n3,5,FALSE\n4,8,FALSE\n"
    for condition in ("bad <> true", "bad <> 'TRUE'", "upper(bad) <> 'TRUE'", "bad not like 'TR%'"):
        assert open_table(content, where=condition).read(["x"]).values[0].tolist() == [2, 3, 4]
    assert "Left out none of the rows" in open_table(content, where="bad <> 'Maybe'").read(["x"]).notes[0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--where", "site = A"], "no column 'A'"),
        (["--where", "x +"], "Cannot apply"),
        (["--where", "x + 1"], "not true or false"),
        (["--where", "x > 100"], "No row"),
        (["--where", "y > 4"], "Column 'y' is taken as text, since it holds 'lost'"),
        (["--where", "1 < x < 4"], "10 < x and x < 20"),
        (["--where", "x > 0 and (1 <= abs(x) <= 4)"], "two comparisons in a row"),
        (["--rows", "9"], "8:40"),
        (["--rows", "50:"], "no rows"),
        (["--header", "0"], "counted from 1"),
        (["--header", "99"], "--header"),
        (["--separator", "ab"], "one mark"),
        (["--date-format", "dd/mm"], "%d"),
    ],
)
def test_bad_flags(tmp_path, command, flags, message):
    SITES.write_csv(tmp_path / "a.csv")
    code, _, said = command("fit", tmp_path / "a.csv", "-x", "x", "-y", "x", *flags)
    assert (code, message in said) == (2, True), said


def test_the_table_command(tmp_path, command):
    text = "Run 7\n\nid,x,y,z\n,mm,s,\nS1,1,2.5,1\n#S2,5,5,1\nS3,2,NA,<5\nS4,6,4.5,3\n\nMean,3,3.5,2\nChecked\n"
    (path := tmp_path / "a.csv").write_text(text)
    (found,) = json.loads(command("table", path, "--json")[1])["files"]
    assert (found["header_line"], found["n_rows"], list(found["first_rows"])) == (3, 3, ["5", "7", "8"])
    columns = [tuple(column.values()) for column in found["columns"]]
    assert columns == [
        ("id", "text", "", 0),
        ("x", "numbers", "mm", 0),
        ("y", "numbers", "s", 1),
        ("z", "numbers", "", 0),
    ]
    assert {each["first"]: each["reason"] for each in found["left_out"]} == {
        1: "a title", 2: "blank", 4: "part of the header", 6: "commented out", 9: "blank", 10: "a summary",
        11: "a remark under the table",
    }  # fmt: skip
    code, output, _ = command("table", path)
    assert (code, "line 10: a summary" in output, "--drop-censored" in output) == (0, True, True)
