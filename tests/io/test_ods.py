"""An OpenDocument sheet is read as it is shown, like an xlsx."""

import io
import zipfile

import pytest

from obliq import ObliqError, York, fit, open_table

SPACES = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
EMPTY = "<table:table-cell/>"


def text(words, more=""):
    return f'<table:table-cell office:value-type="string" {more}><text:p>{words}</text:p></table:table-cell>'


def number(value, kind="float", more=""):
    return f'<table:table-cell office:value-type="{kind}" office:value="{value}" {more}/>'


def row(*cells, more=""):
    return f"<table:table-row {more}>{EMPTY}{''.join(cells)}</table:table-row>"


@pytest.fixture
def table():
    errors = number(0.05, "percentage", 'table:number-columns-repeated="2"')
    rows = [
        row(more='table:number-rows-repeated="2"'),
        row(*map(text, ["site", "x", "y", "ex", "ey"])),
        row(text("A", 'table:number-rows-spanned="2"'), number(1), number(2.1), errors),
        row("<table:covered-table-cell/>", number(2), number(3.9), errors),
        row(text("B"), number(3), number(60), errors, more='table:visibility="filter" table:number-rows-repeated="2"'),
        row(text("B"), number(4), number(8.2), errors),
    ]
    return sheet_of(rows)


def sheet_of(rows):
    other = row(text("remark"), more='table:visibility="collapse"') * 5
    sheets = (
        f'<table:table table:name="a">{other}</table:table><table:table table:name="b">{"".join(rows)}</table:table>'
    )
    body = f"<office:body><office:spreadsheet>{sheets}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {SPACES}>{body}</office:document-content>")
    return open_table(file.getvalue(), sheet="b")


def test_filtered_rows_are_left_out_and_a_merged_label_counts_in_each_row(table):
    found = table.read(["x"], ["site"])
    assert [list(each) for each in found.values] == [[1, 2, 4], ["A", "A", "B"]]
    assert "2 rows as hidden or filtered out: row 6" in found.notes[0]


def test_errors_shown_as_percentages_are_not_taken_as_absolute(table):
    with pytest.raises(ObliqError, match="written as percentages"):
        fit("x", "y", York(x_sd=0, y_sd="ey"), data=table)
    found = fit("x", "y", York(x_sd="ex", y_sd="ey", percent=True), data=table)
    assert found.slope_se == pytest.approx(fit([1, 2, 4], [2.1, 3.9, 8.2], York(x_sd=5, y_sd=5, percent=True)).slope_se)


def test_times_and_durations_are_read_as_days():
    written = {"PT08H30M00S": 8.5, "PT09H00M01.8S": 9.0005, "PT36H15M00S": 36.25, "P2DT45M": 48.75}
    cells = (f'<table:table-cell office:value-type="time" office:time-value="{each}"/>' for each in written)
    table = sheet_of([row(text("t"), text("y")), *(row(cell, number(y)) for y, cell in enumerate(cells))])
    assert 24 * table.read(["t", "y"]).values[0] == pytest.approx(list(written.values()), rel=1e-12)
