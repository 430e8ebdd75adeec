"""What an xlsx file shows beside its values: hidden rows, merged cells, percentages and formulas never worked out.

fastexcel gives none of these, and openpyxl takes ten times as long as fastexcel to read a sheet. So they are
looked up in the sheet's XML.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from xml.etree import ElementTree

from obliq.io.cells import FORMULA
from obliq.io.ods import read_ods

_CELL = rb"([A-Z]+)([0-9]+)"
_BUILT_IN_PERCENT = ("9", "10")
_KNOWN_ERRORS = rb"(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)<"


@dataclass
class Appearance:
    """Rows count from 1, and columns from 0."""

    epoch: datetime = datetime(1899, 12, 31)
    """The date that fastexcel gives to a time alone."""
    hidden: list[int] = field(default_factory=list)
    merged: list[tuple[int, int, int]] = field(default_factory=list)
    """The column, first row and last row of each cell that is merged downwards."""
    unread: dict[tuple[int, int], str] = field(default_factory=dict)
    """By column and row, the text of cells that fastexcel gives as empty: formulas with no value, and times in ods."""
    is_known: bool = True
    """It is not for the binary formats, xls and xlsb."""
    _percent: dict[int, list[int]] = field(default_factory=dict)
    _xml: bytes = b""
    _percent_styles: frozenset[bytes] = frozenset()

    def percent_rows(self, column: int) -> list[int]:
        if not self._percent_styles:
            return self._percent.get(column, [])
        cells = re.findall(rb'<(?:\w+:)?c r="' + _letters(column) + rb'([0-9]+)"[^>]*? s="([0-9]+)"', self._xml)
        return [int(row) for row, style in cells if style in self._percent_styles]


def appearance_of(book: bytes, sheet: str) -> Appearance:
    with suppress(zipfile.BadZipFile, KeyError, StopIteration), zipfile.ZipFile(io.BytesIO(book)) as archive:
        if "content.xml" not in archive.namelist():
            return _read(archive, sheet)
        with archive.open("content.xml") as content:
            hidden, merged, percent, times = read_ods(content, sheet)
        return Appearance(hidden=hidden, merged=merged, unread=times, _percent=percent)
    return Appearance(is_known=False)


def _read(archive: zipfile.ZipFile, sheet: str) -> Appearance:
    def elements(part: str, path: str) -> Iterator[ElementTree.Element]:
        return ElementTree.fromstring(archive.read(part)).iterfind(path) if part in archive.namelist() else iter(())

    entry = next(each for each in elements("xl/workbook.xml", ".//{*}sheet") if each.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    target = next(each for each in elements("xl/_rels/workbook.xml.rels", "*") if each.get("Id") == link)
    xml = archive.read("xl/" + target.attrib["Target"].lstrip("/").removeprefix("xl/"))

    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in elements("xl/styles.xml", "{*}numFmts/*")}
    percent = [*_BUILT_IN_PERCENT, *(key for key, code in codes.items() if "%" in re.sub(r'"[^"]*"|[\\_].', "", code))]
    styles = enumerate(elements("xl/styles.xml", "{*}cellXfs/*"))
    found = Appearance(
        _xml=xml, _percent_styles=frozenset(b"%d" % n for n, s in styles if s.get("numFmtId") in percent)
    )
    if any(each.get("date1904") in ("1", "true") for each in elements("xl/workbook.xml", "{*}workbookPr")):
        found.epoch = datetime(1904, 1, 1)
    for mark in re.finditer(rb'hidden="(?:1|true)"', xml):
        tag = xml[xml.rfind(b"<", 0, mark.start()) : xml.find(b">", mark.end())]
        found.hidden += map(int, re.findall(rb'^<(?:\w+:)?row\b.*? r="([0-9]+)"', tag))
    merges = re.findall(rb'mergeCell ref="' + _CELL + b":" + _CELL, xml)
    found.merged = [(_column(left), int(top), int(bottom)) for left, top, _, bottom in merges if top != bottom]
    for mark in re.finditer(rb"</f>(?:<v ?/>|<v></v>)?</c>", xml):
        tag = xml[(start := xml.rfind(b"<c ", 0, mark.start())) : xml.find(b">", start)]
        if b't="str"' not in tag:  # Or else the formula has given empty text.
            found.unread |= {(_column(at), int(row)): FORMULA for at, row in re.findall(b' r="' + _CELL, tag)}
    return found


def with_known_errors(book: bytes) -> bytes:
    """fastexcel refuses a sheet with a newer error such as #SPILL!, so each becomes #N/A."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<v>#(?!" + _KNOWN_ERRORS + rb")[A-Z_]+!?<", b"<v>#N/A<", old.read(name)))
    return copy.getvalue()


def _column(letters: bytes) -> int:
    return int(sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))) - 1


def _letters(column: int) -> bytes:
    return (_letters(column // 26 - 1) if column >= 26 else b"") + bytes([65 + column % 26])
