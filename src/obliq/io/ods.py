"""What an OpenDocument sheet shows beside its values, which fastexcel does not give."""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from typing import IO
from xml.etree.ElementTree import Element, iterparse

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def read_ods(
    content: IO[bytes], sheet: str
) -> tuple[list[int], list[tuple[int, int, int]], dict[int, list[int]], dict[tuple[int, int], str]]:
    """The hidden rows, the cells that are merged downwards, each column's rows of percentages, and the times."""
    times: dict[tuple[int, int], str] = {}
    hidden, merged, percent = list[int](), list[tuple[int, int, int]](), dict[int, list[int]]()
    for rows, row in _places(_rows(content, sheet), "rows", 1):
        for columns, cell in _places(row, "columns", 0):
            kind = cell.get(f"{_OFFICE}value-type")
            if kind == "percentage" or (kind == "float" and "".join(cell.itertext()).endswith("%")):
                for column in columns:
                    percent.setdefault(column, []).extend(rows)
            if kind == "time":
                times |= dict.fromkeys(product(columns, rows), _clock(cell.get(f"{_OFFICE}time-value", "")))
            if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                merged.append((columns[0], rows[0], rows[0] + height - 1))
        # One empty row may stand for the million below the table.
        if row.get(f"{_TABLE}visibility", "visible") != "visible" and any(
            cell.get(f"{_OFFICE}value-type") for cell in row
        ):
            hidden += rows
    return hidden, merged, percent, times


def _clock(duration: str) -> str:
    """PT08H30M00S as 8:30:00. What has no such form is left as it is, to be refused with its place."""
    if not (found := re.fullmatch(r"P(?:(\d+)D)?T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)([.,]\d+)?S)?", duration)):
        return duration
    days, hours, minutes, seconds = (int(part or 0) for part in found.groups()[:4])
    total = ((24 * days + hours) * 60 + minutes) * 60 + seconds
    return f"{total // 3600}:{total // 60 % 60:02}:{total % 60:02}{found[5] or ''}"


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
