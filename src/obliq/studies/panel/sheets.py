"""A workbook with a sheet for each analyte."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from obliq.errors import ObliqError
from obliq.io.columns import Table, list_names
from obliq.io.pieces import Member
from obliq.io.single import SingleFile, open_file
from obliq.io.source import Source
from obliq.io.table import FileTable
from obliq.io.workbook import sheet_names

SHEET = "sheet"


def sheet_of(table: Any) -> str | None:
    return getattr(table.body, "sheet", None) if isinstance(table, SingleFile) else None


def open_for_panel(source: Any, by: Sequence[str], open_sheet: Callable[[str | None], FileTable]) -> FileTable:
    """If every sheet is wanted, one that cannot be read must not stop the rest just because it comes first."""
    try:
        return open_sheet(None)
    except ObliqError:
        is_wanted = not by or SHEET in map(str.casefold, by)
        with suppress(ObliqError):
            for name in sheet_names(Source(source)) if is_wanted and source != "-" else ():
                with suppress(ObliqError):
                    table = open_sheet(name)
                    table.options = replace(table.options, sheet=None)
                    return table
        raise


def open_sheets(table: SingleFile, spec: Any) -> tuple[dict[str, Table | ObliqError], list[str]]:
    """Each sheet that may hold a study, or why it cannot be read, and a note of the others."""
    source, found, others = table.body.source, dict[str, Table | ObliqError](), []
    content = Path(source.path).read_bytes()
    member = Member(source.path, source.name, 0, False)
    of_spec = sheet_of(spec) if sheet_of(spec) and spec.fingerprint() == table.fingerprint() else None
    for name in sheet_names(source):
        if name == of_spec:
            continue
        sheet = table.body._read(name, "string", 3)  # type: ignore[attr-defined]
        if sheet.visible != "visible" or not sheet.total_height:
            others.append(name)
            continue
        try:
            opened = open_file(source.origin or content, replace(table.options, sheet=name), member)
        except ObliqError as error:
            found[name] = error
            continue
        if opened.numeric_names() and opened.estimated_rows and len(opened.names) > 1:
            found[name] = opened
        else:
            others.append(name)
    note = f"Passed over the sheets that are hidden or hold no table of numbers: {list_names(others)}."
    return found, [note] * bool(others)
