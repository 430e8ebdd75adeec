"""One table gives one answer in every format, and a table of plain points loses no row."""

import io
import os

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from obliq import ObliqError, open_table

SCALE = int(os.environ.get("OBLIQ_FUZZ", "1"))
WORDS = ["Soma", "Avg", "Sum", "Total", "Mean", "SD", "N", "Max", "all", "average", "Total protein", "Amphiuma means"]
WORDS += ["mean of duplicates", "Site A total", "Blank", "Sample", "Sample #3", "Q1", "mg/L", "A:", "S1", "S2", None]


def saved(frame, formats=("csv", "parquet", "xlsx")):
    for format in formats:
        content = io.BytesIO()
        if format == "xlsx":
            book = openpyxl.Workbook(write_only=True)
            sheet = book.create_sheet()
            for row in [frame.columns, *frame.iter_rows()]:
                sheet.append(row)
            book.save(content)
        else:
            getattr(frame, f"write_{format}")(content)
        yield content.getvalue()


def x_of(content, **options):
    return open_table(content, **options).read(["x", "y"]).values[0].tolist()


@st.composite
def plain_points(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    length = draw(st.sampled_from([3, 4, 6, 12, 40]))
    designs = [
        rng.uniform(1, 90, length),
        rng.lognormal(4, 1, length),
        10.0 * np.arange(length),
        2.0 ** np.arange(length),
    ]
    x = designs[draw(st.integers(0, 3))].round(draw(st.sampled_from([1, 2, 4])))
    words = draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=5))
    columns = {"x": x, "y": (x * rng.normal(1.2, 0.1, length) + rng.normal(size=length)).round(2)}
    for name in draw(st.lists(st.sampled_from(["group", "remark"]), unique=True)):
        columns[name] = pl.Series([words[at] for at in rng.integers(0, len(words), length)], dtype=pl.String)
    return pl.DataFrame(columns).select(draw(st.permutations(list(columns))))


@settings(max_examples=100 * SCALE, derandomize=SCALE == 1)
@given(plain_points())
def test_plain_points_lose_no_row(frame):
    outcomes = set()
    for content in saved(frame):
        try:
            assert x_of(content) == frame["x"].to_list()
            outcomes.add("read")
        except ObliqError as error:
            outcomes.add("keep_all" in str(error))
            assert x_of(content, keep_all=True) == frame["x"].to_list()
    assert outcomes in ({"read"}, {True})


def test_standards_whose_top_is_the_sum_of_the_rest(rng):
    x = [0, 10, 20, 30, 40, 100]
    for _ in range(30):
        frame = pl.DataFrame({"x": x, "y": (0.0123 * np.array(x) + rng.normal(0, 0.003, 6)).round(2)})
        assert x_of(*saved(frame, ["csv"])) == x


@pytest.mark.parametrize(("length", "formats"), [(6000, ["csv", "parquet", "xlsx"]), (300_000, ["csv", "parquet"])])
def test_a_group_named_like_a_summary_stays_and_subtotals_go(rng, length, formats):
    x, y = rng.integers(1, 30, (2, length)).astype(float)
    frame = pl.DataFrame({"part": ["Axon", "Dendrite", "Avg"] * (length // 3), "x": x, "y": y})
    runs = frame.iter_slices(length // 20)
    totalled = pl.concat(pl.concat([run, run.sum().with_columns(part=pl.lit("Subtotal"))]) for run in runs)
    for content in [*saved(frame, formats), *saved(totalled, formats)]:
        assert x_of(content) == x.tolist()


@pytest.mark.parametrize("length", [12, 3000, 200_000])
@pytest.mark.parametrize("label", ["Total", None])
def test_a_total_goes_with_a_label_and_is_asked_about_without(length, label):
    x, y = np.random.default_rng(1).uniform(1, 9, (2, length)).round(2)
    frame = pl.DataFrame({"x": [*x, x.sum()], "y": [*y, y.sum()]})
    frame = frame.with_columns(id=pl.Series([*(f"S{i}" for i in range(length)), label])) if label else frame
    for content in saved(frame, ["csv", "parquet", "xlsx"][: 2 + (length < 10_000)]):
        options = {}
        if label is None:
            with pytest.raises(ObliqError, match=r"holds the sums.*rows=':\d+.*keep_all") as refusal:
                x_of(content)
            options = {"rows": str(refusal.value).split("rows='")[1].split("'")[0]}
        assert x_of(content, **options) == x.tolist()
        assert len(x_of(content, keep_all=True)) == length + 1


SAMPLES = "id,x,y\nS1,12.3,18.2\nS2,25.1,37.0\nS3,73.1,108.6\nS4,54.5,81.4\n"


@pytest.mark.parametrize(
    "footer",
    ["\nSlope,1.485,0.011\nIntercept,0.6,0.5", "Slope,1.485,0.011\nIntercept,0.6,0.5", "\nLOD,0.5,0.8", "\nSD,9,4"],
)
def test_results_under_the_table_raise_a_question(footer):
    content = (SAMPLES + footer).encode()
    with pytest.raises(ObliqError, match="labelled as a summary") as refusal:
        x_of(content)
    assert x_of(content, rows=str(refusal.value).split("'")[-2]) == [12.3, 25.1, 73.1, 54.5]


@pytest.mark.parametrize("end", ["Slope,7,8", "\nS5,7,8", "\nQC,7,8", "\nSlope,5,9\nSlope,7,8", "\nSD,5,9\nTN,7,8"])
def test_points_under_the_table_do_not(end):
    assert x_of((SAMPLES + end).encode())[-1] == 7


def test_settings_above_a_blank_line_are_no_part_of_the_header():
    table = open_table(("Operator:,AB,Lot:\n\n" + SAMPLES).encode())
    assert [table.heading(name) for name in "xy"] == ["x", "y"]
