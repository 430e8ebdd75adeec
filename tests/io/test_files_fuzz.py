"""However a table is saved or damaged, the outcome is its numbers or a refusal.

OBLIQ_FUZZ=100 runs a hundred times as many examples, from a fresh seed.
"""

import csv
import io
import math
import os
import re
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from obliq import ObliqError
from obliq.io import blocks
from obliq.io.opening import open_table

SCALE = int(os.environ.get("OBLIQ_FUZZ", "1"))
fuzz = settings(max_examples=100 * SCALE, derandomize=SCALE == 1, deadline=None, database=None)

MARKS = [(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0"), (".", "'")]
LABELS = {
    "ids": lambda index: f"S{index + 1}",
    "counts": lambda index: str(index + 1),
    "groups": lambda index: ["north", "south", "east"][index % 3],
    "words": lambda index: "".join("aeioubdgkr"[int(digit)] for digit in str(index + 100)).title(),
    "awkward": lambda index: ['5" pipe', "a, b", "x^2", "two\nlines", "µ; 3"][index % 5],
}
TITLES = [["Run 7"], ["Operator", "Lab A"], ["Date", "2024-01-02"], ["Gain", "3"], [], ["# exported, version 2"]]
FAULTS = ["51O.2", "<5", "OVER", "1.2.3x", "12 mg", "1__0", "0x1F", "--5", "1e", "3/4"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "table.csv"


def written(value, places, marks):
    return f"{value:,.{places}f}".translate({ord("."): marks[0], ord(","): marks[1]})


@st.composite
def tables(draw):
    """Rows of cells, the numbers that they stand for, and whether every row of the table can be read."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    length, places = draw(st.sampled_from([3, 5, 8, 20, 60, 1300])), draw(st.sampled_from([2, 1, 0, 3, 6]))
    x = rng.normal(draw(st.sampled_from([3, 0])), 1, length) * draw(st.sampled_from([30, 400, 10**5]))
    points = np.round([x, x * rng.normal(1.2, 0.2, length)], places).T
    assume(not np.isin(abs(points), [9.99, 99.9, 999, 0.999, 9999]).any())  # Such a value may rightly stop the run.
    marks, labels = draw(st.sampled_from(MARKS)), draw(st.sampled_from([None, *LABELS]))
    # If every number looks like 1.250, the file is just as well one of decimals.
    assume(marks != (",", ".") or places or (abs(points) < 1000).any(axis=0).all())
    is_label_first = draw(st.booleans())

    def row(label, cells):
        cells = [cell if isinstance(cell, str) else written(cell, places, marks) for cell in cells]
        return cells if labels is None else [label, *cells] if is_label_first else [*cells, label]

    cells = points.tolist()
    odd = draw(st.none() | st.sampled_from(["", "NA", "#DIV/0!", "-"]) | st.sampled_from(FAULTS))
    if odd is not None:
        index, column = draw(st.sampled_from([0, 1, length // 2, length - 1])), draw(st.integers(0, 1))
        cells[index][column], points[index, column] = odd, math.nan
    rows = [row(labels and LABELS[labels](index), pair) for index, pair in enumerate(cells)]
    if draw(st.booleans()):
        rows.insert(draw(st.integers(0, length - 1)), [])
    top = [*draw(st.lists(st.sampled_from(TITLES), max_size=3, unique_by=tuple)), row("id", ["x", "y"])]
    top += draw(st.sampled_from([[], [row("", ["mg/L", "s"])], [row("", ["furlongs", "stones"])]]))
    figures = {"Total": np.nansum, "Mean": np.nanmean, "SD": np.nanstd, "Bias": np.nanmin}
    names = draw(st.sampled_from([[], ["Total"], ["Mean", "SD"], ["Mean", "Bias", "SD"]])) if labels else []
    bottom = [row(name, figures[name](points, axis=0)) for name in names]
    bottom = [[]] * draw(st.integers(0, 1)) + bottom + draw(st.sampled_from([[], [[], ["Checked on 3 May"]]]))
    return top + rows + bottom, points, odd not in FAULTS, marks[0]


@st.composite
def savers(draw):
    separator, end = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(["\n", "\r\n"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    padding = draw(st.sampled_from([None, 0, 2]))

    def save(rows):
        width = 0 if padding is None else max(map(len, rows)) + padding
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
        writer.writerows(row + [""] * (width - len(row)) for row in rows)
        return text.getvalue().encode(encoding)

    return save


@fuzz
@given(tables(), savers(), st.sampled_from([1 << 22, 2000]))
def test_saved_tables(path, table, save, block_bytes):
    rows, points, is_readable, decimal = table
    path.write_bytes(save(rows))

    def read(**options):
        with patch.object(blocks, "BLOCK_BYTES", block_bytes):
            return np.transpose(open_table(path, **options).read(["x", "y"]).values)

    if not is_readable:
        with pytest.raises(ObliqError):
            read()
        return
    try:
        found = read()
    except ObliqError as error:
        if "two ways" not in str(error):
            raise
        found = read(decimal=decimal)
    np.testing.assert_array_equal(found, points)


@fuzz
@given(tables(), st.sampled_from([str.rjust, str.ljust, lambda cell, _: cell]), st.integers(1, 3))
def test_cells_between_spaces(path, table, justify, gap):
    rows, points, is_readable, decimal = table
    assume(is_readable and not any("\n" in cell or "\u00a0" in cell for row in rows for cell in row))
    width = max(len(cell) for row in rows for cell in row)
    path.write_text("".join((" " * gap).join(justify(cell, width) for cell in row) + "\n" for row in rows), "utf-8")
    try:
        found = np.transpose(open_table(path, decimal=decimal).read(["x", "y"]).values)
    except ObliqError:
        if all(re.fullmatch(r"[\w.+-]+", cell) for row in rows for cell in row):
            raise  # With one plain word or number in each cell, the columns are not in doubt.
    else:
        np.testing.assert_array_equal(found[~np.isnan(found).any(axis=1)], points[~np.isnan(points).any(axis=1)])


@fuzz
@given(st.text("0123456789.,-+eE _'%−dfnax", min_size=1, max_size=8) | st.floats().map(repr), st.sampled_from(".,"))
def test_one_cell_among_numbers(path, cell, decimal):
    """What is read must be the cell's digits, and what Python reads as a number must be read."""
    cell = cell.translate(str.maketrans(".,", ",.")) if decimal == "," else cell
    path.write_text(f"x;y\n0{decimal}5;1\n{cell};2\n1{decimal}25;4\n", encoding="utf-8")
    plain = cell.strip().replace("−", "-").replace(".,".replace(decimal, ""), "'").replace(decimal, ".")
    ungrouped = re.sub(r"(?<=\d)[' ](?=(\d\d[' ])*\d{3}(\D|$))", "", plain)
    try:
        found = open_table(path, keep_all=True).read(["x"]).values[0]
    except ObliqError:
        with pytest.raises(ValueError, match="could not convert"):
            float(plain.replace("_", "x"))
        return
    is_missing = re.fullmatch(r"[\W_]*|na|n\.a\.?", cell.strip().replace("−", "-"))
    np.testing.assert_array_equal(found, [0.5, math.nan if is_missing else float(ungrouped.replace("d", "e")), 1.25])


SCRAPS = [*'\n\n\n,,,;\t "\r\0#-.', "x", "y", "1", "2.5", "1,5", "Total", "SD", "NA", "<5", "1e999", "9" * 30, "12:30"]
SCRAPS += ["2024-01-05", "13/01/24", "Jan-24", "\ufeff", "PAR1", "sep=;", "mg/L", "%", "  ", "\n1,2", "\nS1 3 4", "²"]


@fuzz
@given(st.lists(st.sampled_from(SCRAPS), max_size=40).map("".join).map(str.encode) | st.binary(max_size=60))
def test_scraps(path, content):
    path.write_bytes(content)
    with suppress(ObliqError):
        table = open_table(path)
        for name in table.names[:3]:
            numbers, labels = table.read([name], table.names[:1]).values
            assert len(numbers) == len(labels)
