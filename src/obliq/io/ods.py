"""What an OpenDocument sheet shows beside its values, which fastexcel does not give."""

from collections.abc import Iterable, Iterator
from typing import IO
from xml.etree.ElementTree import Element, iterparse

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def read_ods(content: IO[bytes], sheet: str) -> tuple[list[int], list[tuple[int, int, int]], dict[int, list[int]]]:
    """The hidden rows, the cells that are merged downwards, and each column's rows of percentages."""
    hidden, merged, percent = list[int](), list[tuple[int, int, int]](), dict[int, list[int]]()
    for rows, row in _places(_rows(content, sheet), "rows", 1):
        for columns, cell in _places(row, "columns", 0):
            kind = cell.get(f"{_OFFICE}value-type")
            if kind == "percentage" or (kind == "float" and "".join(cell.itertext()).endswith("%")):
                for column in columns:
                    percent.setdefault(column, []).extend(rows)
            if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                merged.append((columns[0], rows[0], rows[0] + height - 1))
        # One empty row may stand for the million below the table.
        if row.get(f"{_TABLE}visibility", "visible") != "visible" and any(
            cell.get(f"{_OFFICE}value-type") for cell in row
        ):
            hidden += rows
    return hidden, merged, percent


def _rows(content: IO[bytes], sheet: str) -> Iterator[Element]:
    name = None
    for event, element in iterparse(content, ("start", "end")):
        if element.tag == f"{_TABLE}table":
            name = element.get(f"{_TABLE}name")
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            if name == sheet:
                yield element
            element.clear()


def _places(elements: Iterable[Element], kind: str, start: int) -> Iterator[tuple[range, Element]]:
    """Equal rows or cells are written once, with their count."""
    for element in elements:
        yield (places := range(start, start + int(element.get(f"{_TABLE}number-{kind}-repeated", 1)))), element
        start = places.stop
