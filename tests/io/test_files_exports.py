"""What other programs write: footers, subtotals, preambles and odd types, and rows that a fit omits."""

import io
import json

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import obliq
from obliq import ObliqError, open_table

X, Y = [113, 64, 117, 14], [218, 128, 231, 29]
FRAME = pd.DataFrame({"x": X, "y": Y}, index=pd.Index(["S1", "S2", "S3", "S4"], name="id"))


def rows(pattern, start=0, stop=4):
    return "".join(pattern.format(n=n, x=X[n], y=Y[n]) + "\n" for n in range(start, stop))


def read(text, **options):
    return [column.tolist() for column in open_table(text.encode(), **options).read(["x", "y"]).values]


NIST = """Dataset Name:  Simulated
Data:          1 Response Variable (y)

     Parameter          Estimate             of Estimate
        B0        -0.262323073774029     0.232818234301152
        B1         1.00211681802045      0.429796848199937E-03

Data:       y          x
"""
EXPORTS = {
    "describe": pd.concat([FRAME, FRAME.describe().round(2)]).to_csv(),
    "index from 0": FRAME.reset_index(drop=True).to_csv(sep=" "),
    "rollup": "g,k,x,y\n"
    + rows("A,{n},{x},{y}", 0, 2)
    + "A,,177,346\n"
    + rows("B,{n},{x},{y}", 2)
    + "B,,131,260\n,,308,606\n",
    "total of a group": "id,x,y\n"
    + rows("S{n},{x},{y}", 0, 2)
    + "Total A,177,346\n"
    + rows("S{n},{x},{y}", 2)
    + "Total B,131,260\n",
    "caption": NIST + rows("      {y:8}   {x:8}"),
    "logger": "TOA5,a,b,c\nTIMESTAMP,RECORD,x,y\nTS,RN,Deg C,mV\n,,Avg,Smp\n"
    + rows("2024-01-01 00:0{n}:00,{n},{x},{y}"),
    "ids with a space": "id,x,y\n" + rows("#{n} core,{x},{y}"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_exports(name):
    assert read(EXPORTS[name]) == [X, Y]


@pytest.mark.parametrize(
    ("text", "way_out", "options", "names"),
    [
        ("x\ty\n" + rows("{n}7\t{x}\t{y}"), "header='none'`, `rows='2:'", {"header": "none", "rows": "2:"}, ["2", "3"]),
        (
            "x\ty\n" + rows("{x}\t{y} # a", 0, 1) + rows("{x}\t{y}", 1),
            "separator='space'",
            {"separator": "space"},
            "xy",
        ),
    ],
)
def test_the_flag_that_is_named_gets_past(text, way_out, options, names):
    with pytest.raises(ObliqError, match=way_out):
        read(text)
    assert [cells.tolist() for cells in open_table(text.encode(), **options).read(list(names)).values] == [X, Y]


@pytest.mark.parametrize("words", [None, ["N", "S", "E", "SE", "SD", "Min", "Max", "All", "CV", "MW"]])
def test_small_whole_numbers_that_agree_by_chance_stay(words):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = rng.poisson(4, 15).tolist()
        ids = rng.choice(words, 15) if words else [None if n == 3 + seed % 10 else f"S{n}" for n in range(15)]
        assert read(pl.DataFrame({"id": ids, "x": x, "y": x}).write_csv()) == [x, x]


def test_equal_gaps_are_not_fixed_columns():
    x, y = [-21, -25, -20, 2, -48, -19, 18, 16, 7, 36, -42], [-22, -28, -25, 2, -68, -20, 22, 19, 8, 39, -58]
    assert read("x   y   id\n" + "".join(f"{a}   {b}   S\n" for a, b in zip(x, y, strict=True))) == [x, y]


def test_the_decimal_mark_is_asked_about_before_the_total():
    text = "x,y,id\n1.250,1.591,S1\n1.147,1.676,S2\n986,933,S3\n3.383,4.200,Total\n"
    with pytest.raises(ObliqError, match="decimal"):
        read(text)
    assert read(text, decimal=",")[0] == [1250, 1147, 986]


def test_last_rows_of_formulas_with_no_stored_value():
    book = openpyxl.Workbook()
    for row in [("x", "y"), *zip(X, Y, strict=True), ("=A5+1", "=B5+2")]:
        book.active.append(row)
    book.save(saved := io.BytesIO())
    with pytest.raises(ObliqError, match=r"row 6 .* never stored"):
        open_table(saved.getvalue()).read(["x", "y"])


@pytest.mark.parametrize("cell", ["[interval 1 day]", "'infinity'::timestamp", "'-infinity'::date"])
def test_duckdb_s_odd_values(tmp_path, command, cell):
    path = tmp_path / "a.parquet"
    duckdb.sql(f"select i as x, 2 * i as y, {cell} as z from range(4) t(i)").write_parquet(str(path))
    code, output, _ = command("table", path, "--json")
    assert (code, json.loads(output)["files"][0]["columns"][2]["missing"]) == (0, 4)


@pytest.mark.parametrize("cell", ["<5", "OVER", "51O.2", "-9999"])
@pytest.mark.parametrize("name", ["a.csv", "."])
def test_a_bad_cell_in_an_omitted_row(tmp_path, command, cell, name):
    (tmp_path / "a.csv").write_text("x,y,out\n" + rows("{x},{y},") + f"50,{cell},spilt\n")
    table, expected = open_table(tmp_path / name), obliq.fit(X, Y, "y-on-x").slope
    found = obliq.fit("x", "y", "y-on-x", data=table, omit="out")
    assert (found.n, found.slope) == (4, pytest.approx(expected))
    with pytest.raises(ObliqError, match="line 6"):
        obliq.fit("x", "y", "y-on-x", data=table)
    for job in (["fit", "--method", "y-on-x"], ["fit", "--method", "theil-sen"], ["agree"]):
        assert command(job[0], tmp_path / name, "-x", "x", "-y", "y", "--omit", "out", *job[1:])[0] == 0
    (tmp_path / "a.csv").write_text("x,y,out\n" + rows("{x},{y},") + f"50,{cell},no\n")
    with pytest.raises(ObliqError, match="line 6"):
        obliq.fit("x", "y", "y-on-x", data=tmp_path / name, omit="out")


@pytest.mark.parametrize("rest", ["\nid,x,y,note\nS5,7,8,a\n", "S5,7,8,stray\n"])
def test_a_table_that_would_stop_a_fit_is_still_shown(tmp_path, command, rest):
    (path := tmp_path / "a.csv").write_text("id,x,y\n" + rows("S{n},{x},{y}") + ",5,NA\n" + rest)
    (found,) = json.loads(command("table", path, "--json")[1])["files"]
    assert [(each["type"], each["missing"]) for each in found["columns"]] == [
        ("text", 1),
        ("numbers", 0),
        ("numbers", 1),
    ]
    assert "wider than the header" in found["refusals"][0]
