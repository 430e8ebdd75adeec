"""Flags and files that a new user gets slightly wrong, or that are unusual but right."""

import json

import polars as pl
import pytest
from conftest import ROOT

ASSAYS = ROOT / "examples" / "simulated_assays.csv"


def test_a_decimal_comma_in_a_point_is_named(command):
    code, _, message = command("fit", ASSAYS, "--method", "y-on-x", "--through", "1,5", "2")
    assert (code, "--through must be a pair" in message, "decimals with a point" in message) == (2, True, True)


def test_dates_past_the_year_9999_are_shown(command, tmp_path):
    days = pl.Series([0, 2_932_897, 2**31 - 2])
    moments = (pl.Series([0, 2_932_897, 100_000_000]) * 86_400_000).cast(pl.Datetime("ms", "UTC"))
    frame = pl.DataFrame({"day": days.cast(pl.Date), "moment": moments, "y": [1, 2, 4]})
    frame.write_parquet(file := tmp_path / "far.parquet")
    rows = json.loads(command("table", file, "--json")[1])["files"][0]["first_rows"]
    assert rows["1"] == ["1970-01-01", "1970-01-01 00:00:00+00:00", "1"]
    assert rows["2"] == ["10000-01-01", "10000-01-01 00:00:00", "2"]


@pytest.mark.parametrize("condition", ["x > (select max(a) from read_csv('{}'))", "x > (select 1.e0from '{}')"])
def test_a_condition_reads_no_other_file(command, tmp_path, condition):
    (file := tmp_path / "a.csv").write_text("a,x\n1,2\n2,3\n")
    code, _, message = command("fit", file, "--where", condition.format(file))
    assert (code, "--where cannot use FROM" in message) == (2, True)


@pytest.mark.parametrize(
    "condition",
    ["age_from > 1", '"from" > 1', "age_from is distinct from 1", "extract(year from day) > 2020", "site <> 'from a'"],
)
def test_a_condition_may_hold_the_word_from(command, tmp_path, condition):
    rows = "1,1,2020-01-01,from a\n2,2,2021-01-01,b\n3,3,2022-01-01,c\n"
    (file := tmp_path / "a.csv").write_text("age_from,from,day,site\n" + rows)
    assert json.loads(command("table", file, "--where", condition, "--json")[1])["files"][0]["n_rows"] == 2
