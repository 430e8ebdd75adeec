"""How a file is read, as text."""

from obliq.io.survey import Survey
from obliq.show.layout import labelled, note_lines, paragraphs, short_label, table_lines, wrap

_COLUMNS_SHOWN = 8
_SEPARATORS = {"\t": "tabs", " ": "spaces", ",": "commas", ";": "semicolons"}


def describe_survey(found: Survey) -> str:
    place = "line" if found.separator else "row"
    facts = [("File", found.file)]
    if found.separator:
        facts.append(("Separator", _SEPARATORS.get(found.separator, found.separator)))
    if found.header_line or found.separator:
        facts.append(("Header", f"{place} {found.header_line}" if found.header_line else "none"))
    facts.append(("Rows", f"{found.n_rows:,}"))
    columns = [
        [short_label(each.name), each.type, short_label(each.unit), f"{each.missing:,}"] for each in found.columns
    ]
    rows = [[place, *(each.name for each in found.columns)], *([str(n), *row] for n, row in found.first_rows.items())]
    first = [[short_label(cell, 20) for cell in row[: _COLUMNS_SHOWN + 1]] for row in rows]
    left_out = [
        f"  {place} {each.first}: {each.reason}"
        if each.first == each.last
        else f"  {place}s {each.first} to {each.last}: {each.reason}"
        for each in found.left_out
    ]
    return paragraphs(
        labelled(facts),
        table_lines([["column", "type", "unit", "missing"], *columns]),
        table_lines([[*row, "…"] if len(columns) > _COLUMNS_SHOWN else row for row in first]),
        ["Left out:", *left_out] if left_out else ["No line is left out."],
        note_lines(found.notes),
        [line for refusal in found.refusals for line in wrap(refusal, "Would stop a fit: ")],
    )
