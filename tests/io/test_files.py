"""One table, saved in many ways, gives one answer or a refusal that says where and why."""

import io
import os
import sys
import threading
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

import obliq
from obliq import ObliqError
from obliq.data.tables import as_table
from obliq.io.opening import open_table

FILES = Path(__file__).parents[1] / "files"
REFUSED = {"below-detection.csv": "'<5'.*drop_censored", "mistyped-number.csv": "'51O.2'"}
X, Y = [1303.5, 2.25, -40.0, 0.125], [7.5, 12000.0, 3.0, 9.75]
ROWS = "S1,1303.5,7.5\nS2,2.25,12000\nS3,-40,3\nS4,0.125,9.75\n"
CLEAN = "id,x,y\n" + ROWS
BARE = "1303.5,7.5\n2.25,12000\n-40,3\n0.125,9.75\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def table(tmp_path):
    def save(content, **options):
        path = tmp_path / "table[1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, **options)

    return save


def values(table, names=("x", "y")):
    return [column.tolist() for column in table.read(names).values]


@pytest.mark.parametrize("path", sorted(FILES.glob("*.[ctx]*")), ids=lambda path: path.name)
def test_example_files(path):
    if path.name in REFUSED:
        with pytest.raises(ObliqError, match=f"line 14, column 'serum µg/L': {REFUSED[path.name]}"):
            obliq.fit("serum µg/L", "plasma µg/L", "orthogonal", data=path)
        return
    fit = obliq.fit("serum µg/L", "plasma µg/L", "orthogonal", data=path)
    assert (fit.n, fit.n_dropped) == (12, 3 if path.name == "missing-cells.csv" else 0)
    assert fit.slope == pytest.approx(1.0177225929191163, rel=1e-14)
    assert any("Total" in note for note in fit.notes) == (path.name == "summary-row.csv")


SAME = {
    "no last line end": CLEAN.rstrip(),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "savetxt": "# x y\n" + BARE.replace(",", " "),
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs and commas": GERMAN.replace(";", "\t"),
    "grouping points": GERMAN.replace("1303", "1.303").replace("12000", "12.000"),
    "grouping spaces": GERMAN.replace("1303", "1\u202f303").replace("12000", "12 000"),
    "grouping apostrophes": CLEAN.replace("1303", "1'303"),
    "grouping commas": CLEAN.replace("12000", '"12,000"'),
    "quoted decimal commas": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "space before quote": CLEAN.replace("1303.5", ' "1,303.5"'),
    "minus sign": CLEAN.replace("-", "−"),
    "full width": CLEAN.replace("1303.5", "１３０３．５"),
    "percent": "x,y\n" + BARE.replace("\n", "%\n"),
    "declared separator": "sep=;\n" + GERMAN,
    "inches": CLEAN.replace("S2", '5" pipe'),
    "line in a cell": CLEAN.replace("S2", '"S2\nrepeat"'),
    "padded title": "Run 7,,\n,,\n" + CLEAN,
    "preamble": "Operator,Lab A\nDate,2024-01-02\nGain,3\nx,y\n" + BARE,
    "numeric preamble": "Range,0,100\n\n" + CLEAN,
    "long preamble": "".join(f"Setting {i},{i}\n" for i in range(40)) + CLEAN,
    "comments": "# made by a logger, version 2\n# 1,2\n" + CLEAN + "# end\n",
    "units": "x,y\nmg/L,s\n" + BARE,
    "dashes for units": "id,x,y\n-,-,-\n" + ROWS,
    "one unit": "id,x,y\n,mm,\n" + ROWS,
    "group header": ",Method A,Method B\n" + CLEAN,
    "offset": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",,,\n"),
    "double spaced": CLEAN.replace("\n", "\n\n"),
    "summaries": CLEAN + "\nMean,316,3005\nSD,658,5996\nn,4,4\n",
    "summary in x": "x,y\n" + BARE + "Total:,12020.25\n",
    "unlabelled total": CLEAN + ",1265.875,12020.25\n",
    "subtotal": CLEAN.replace("S3", "Subtotal,1305.75,12007.5\nS3"),
    "footnote": CLEAN + "\nExported by the analyser, version 2, in lab 3, today\n",
    "footnote in x": "x,y\n" + BARE + "End of report\n",
    "states": CLEAN.replace("S1", "TX").replace("S2", "NY").replace("S3", "CA").replace("S4", "SD"),
    "analyte": CLEAN.replace("S4", "Total protein"),
    "category": "id,x,y\n" + "".join(f"Total,{line}\n" for line in BARE.splitlines()),
    "end-of-file mark": "x,y\n" + BARE + "\x1a",
    "row names": '"x" "y"\n' + "".join(f'"{i + 1}" {x} {y}\n' for i, (x, y) in enumerate(zip(X, Y, strict=True))),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_table(table, name):
    opened = table(SAME[name])
    assert opened.numeric_names() == ["x", "y"]
    assert values(opened) == [X, Y]
    assert len(opened.read([], [opened.names[0]]).values[0]) == 4


@pytest.mark.parametrize("text", [BARE, ROWS, "A title\n\n" + BARE, BARE.replace(",", ";").replace(".", ",")])
def test_no_names(table, text):
    opened = table(text)
    assert values(opened, opened.numeric_names()) == [X, Y]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1303.5", "13O3.5"), "line 2, column 'x': '13O3.5'"),
        (CLEAN.replace("1303.5", "high"), "line 2, column 'x': 'high'"),
        (CLEAN.replace("1303.5,7.5", "high,low"), "line 2, column 'x': 'high'"),
        (CLEAN + "S5,high,low\n", "line 6, column 'x': 'high'"),
        ("Title\n\n" + CLEAN.replace("S1", '"S\n1"').replace("S3,-40", "\nS3,4 0"), "line 8, column 'x': '4 0'"),
        (CLEAN.replace("2.25", "2,25"), "line 3 is wider.*'12000'"),
        (CLEAN.replace("1303.5", "1,303.5"), "line 2 is wider"),
        ("x,y\n1,5,2,5\n2,5,3,5\n3,1,4,7\n", "line 2 is wider"),
        ("x;y\n1.234;2\n2.345;3\n", "line 2, column 'x': '1.234' can be read two ways.*decimal"),
        ("x\ty\n1,234\t2\n2,345\t3\n", "two ways"),
        (GERMAN.replace("12000", "1.234"), "line 3, column 'y': '1.234' can be read two ways"),
        (GERMAN.replace("2,25", "2.25"), "line 3, column 'x': '2.25'.*decimal"),
        (CLEAN.replace("-40", "(40)"), "If it is negative"),
        (CLEAN.replace("-40", "10²"), "not a number"),
        (CLEAN.replace("-40", "40%"), "'40%'"),
        (CLEAN.replace("S2", '"S2'), "line 3.*quot"),
        (CLEAN + CLEAN, "line 6.*repeats the header"),
        ("x,y\n" + "".join(f"{1700000000000000001 + i},{i}\n" for i in range(5)), "more digits"),
        ("", "empty"),
        ("\n\n", "empty"),
        ("x,y\n", "no rows"),
        (CLEAN.encode("utf-16-le"), "encoding"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"PAR1\0 cut short", "Save it again"),
        (b"\x1f\x8b\x08", "compressed"),
        (CLEAN + "1" * 1_000_001, "line 6 is longer than the limit"),
        ("a," * 10_001 + "\n" + "1," * 10_001, "10,001 columns"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_refusals(table, text, message):
    with pytest.raises(ObliqError, match=message):
        values(table(text))


def test_a_number_has_one_kind_of_grouping(table):
    assert values(table("x;y\n1 250,292;1\n2 147,158;2\n"))[0] == [1250.292, 2147.158]


def test_ways_out(table):
    assert values(table("x;y\n1.234;2\n2.345;3\n", decimal=","))[0] == [1234, 2345]
    assert values(table("x;y\n1.234;2\n2.345;3\n", decimal="."))[0] == [1.234, 2.345]
    assert table(CLEAN.replace("x", "stężenie").encode("cp1250"), encoding="cp1250").names[1] == "stężenie"
    fit = obliq.fit("x", "y", "ols", data=table(CLEAN + "S5,< 5,1\nS6,2,n.d.\n", drop_censored=True))
    assert (fit.n, fit.n_dropped) == (4, 2)
    assert sum("censored" in note for note in fit.notes) == 2


def test_names(table):
    opened = table("Conc,conc, Größe µg ,a,a\n1,2,3,4,5\n2,3,4,5,6\n")
    assert [opened.find(name) for name in ("conc", "GRÖSSE μG", "column 5")] == ["conc", "Größe µg", "a (column 5)"]
    for name, message in [("CONC", "any of"), ("a", "any of"), ("b", "The columns are 'Conc', 'conc'")]:
        with pytest.raises(ObliqError, match=message):
            opened.find(name)


def test_labels_stay_text_and_line_up(table):
    opened = table("id,x,y\n007,1,2\n\nNA,,\n,3,4\n1.0,5,6\nMean,3,4\n")
    assert opened.read([], ["ID"]).values[0].to_list() == ["007", "NA", None, "1.0"]
    found = opened.read(["x"])
    np.testing.assert_array_equal(found.values[0], [1, np.nan, 3, 5])
    assert [found.locate(index) for index in range(4)] == ["line 2", "line 4", "line 5", "line 6"]
    assert opened.read(["x"]).values[0] is found.values[0]
    assert as_table({"id": ["007"]}).read([], ["id"]).values[0] == ["007"]


LONG = 600_000


def test_labels_that_look_the_same_are_one(table):
    labels = ["Côte nord", "Co\u0302te nord", "Côte\xa0nord", "Côte nord\u200b", "Côte\u202fnord\xa0"]
    opened = table("site,x,y\n" + "".join(f"{label},{k},{k * k}\n" for k, label in enumerate(labels)))
    assert opened.read([], ["site"]).values[0].to_list() == ["Côte nord"] * 5


def long_text(odd, *, row="S,{}.5,2\n", header="id,x,y\n", end=""):
    return header + "".join(map(row.format, range(1000))) * (LONG // 1000) + odd + row.format(1) * 5000 + end


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ("S,51O.2,1\n", ", column 'x': '51O.2'"),
        ("S,1,<5\n", ", column 'y': '<5'"),
        ("S,1,2,3\n", " is wider"),
        ("S,1,2,,3\n", " is wider"),
        ('"S,1,2\n', " has a quoted cell"),
    ],
)
def test_faults_far_down(table, odd, message):
    with pytest.raises(ObliqError, match=f"line {LONG + 2}{message}"):
        values(table(long_text(odd)))


def test_long_untidy_file(table):
    text = long_text(
        '\n"µ\n",#DIV/0!,1\npipe,"1,000.5",2\n', end=f"\nTotal,{LONG * 500 + 8500.5},{2 * LONG + 10_003}\n\n"
    )
    opened = table(text.encode("cp1252"))
    found = opened.read(["x", "y"])
    assert len(found.values[0]) == LONG + 5002
    assert np.nansum(found.values[0]) == LONG * 500 + 1000.5 + 7500
    assert found.locate(LONG + 1) == f"line {LONG + 5}"
    assert "Total" in found.notes[0]
    batches = [batch.values[0] for batch in opened.batches(["x"])]
    assert len(batches) > 1
    np.testing.assert_array_equal(np.concatenate(batches), found.values[0])


@pytest.mark.parametrize("end", ["", f"Total,{LONG * 500 + 7524},{2 * LONG + 10_006}\n"])
def test_stray_quote_far_down_loses_no_rows(table, end):
    x, labels = table(long_text('5" pipe,7,2\nS,8,2\n6",9,2\n', end=end)).read(["x"], ["id"]).values
    assert len(x) == LONG + 5003
    assert (x[LONG : LONG + 3].tolist(), labels[LONG]) == ([7, 8, 9], '5" pipe')


def test_numbers_as_names(table):
    with pytest.raises(ObliqError, match="header=1` or `header='none'"):
        table("0,1\n1.5,2.5\n3.5,4.0\n")
    assert values(table("0,1\n1.5,2.5\n3.5,4.0\n", header=1), "01") == [[1.5, 3.5], [2.5, 4]]
    assert values(table("0,1\n1,2.5\n2,4\n"), "12") == [[0, 1, 2], [1, 2.5, 4]]


def test_subtotal_far_down(table):
    found = table(long_text(f"Subtotal,{LONG * 500},{2 * LONG}\n", end="Subtotal,7500,10000\n")).read(["x"])
    assert len(found.values[0]) == LONG + 5000


def test_decimal_mark_shown_far_down(table):
    assert table(long_text("1,5;2\n", row="{};2\n", header="x;y\n")).read(["x"]).values[0][LONG] == 1.5
    with pytest.raises(ObliqError, match=f"line {LONG + 2}.*two ways"):
        values(table(long_text("1.234;2\n", row="{};2\n", header="x;y\n")))


def test_standard_input_and_pipes(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode("utf-16"))))
    assert values(open_table("-")) == [X, Y]
    if hasattr(os, "mkfifo"):
        os.mkfifo(pipe := tmp_path / "pipe")
        threading.Thread(target=pipe.write_text, args=[CLEAN]).start()
        assert values(open_table(pipe)) == [X, Y]


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Data")
    tiny = 1.2345678901234e-12
    for row in [[], ["id", "x", "y"], ["007", tiny, 1.234], [8, "#DIV/0!", 2], [9, 3, "<5"], ["Mean", 1.5, 1.617]]:
        sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    with pytest.raises(ObliqError, match="row 5 of sheet 'Data', column 'y': '<5'"):
        values(open_table(path))
    opened = open_table(path, sheet="data", drop_censored=True, decimal=",")
    np.testing.assert_array_equal(values(opened), [[tiny, np.nan, 3], [1.234, 2, np.nan]])
    assert opened.read([], ["id"]).values[0].to_list() == ["007", "8", "9"]
    with pytest.raises(ObliqError, match="'Sheet', 'Data'"):
        open_table(path, sheet="Results")


def test_parquet(tmp_path):
    frame = pl.DataFrame({"id": list("abcd"), "x": X, "y": map(str, Y), "k": [1, None, 3, 4]})
    frame.with_columns(d=pl.col("x").cast(pl.Decimal(10, 3))).write_parquet(path := tmp_path / "table.parquet")
    opened = open_table(path)
    assert opened.numeric_names() == ["x", "y", "k", "d"]
    np.testing.assert_array_equal(values(opened, "xykd"), [X, Y, [1, np.nan, 3, 4], X])
    with pytest.raises(ObliqError, match="row 1, column 'id': 'a'"):
        opened.read(["id"])
