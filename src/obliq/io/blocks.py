"""Delimited text in blocks of whole rows, each of which Polars can parse alone.

Given a whole file, Polars maps all of it into memory, and loses rows at a stray quotation mark.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, TYPE_CHECKING, TypeVar

import numpy as np

from obliq.io.cells import Kind, Row, kind_of
from obliq.memory import reuse_freed_memory
from obliq.threads import thread_count

if TYPE_CHECKING:
    from _csv import Reader

T = TypeVar("T")

BLOCK_BYTES = 1 << 22
_MOST_ROWS, _MOST_CELLS = 1 << 18, 1 << 22
_MOST_AHEAD = 4
_STRIDE = 251
_QUOTE = ord('"')


class OpenQuote(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def reader(lines: Iterable[str], separator: str) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def records(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[tuple[int, Row]]:
    """Each row with the line that it starts in, from 0."""
    rows, line = reader(lines, separator), 0
    try:
        for row in rows:
            if strict and _swallows_rows(row, separator):
                raise OpenQuote(line)
            yield line, row
            line = rows.line_num
    except csv.Error:
        raise OpenQuote(line) from None


def _swallows_rows(row: Row, separator: str) -> bool:
    """Whether a cell's later lines look like rows of numbers, as they do after a quote that was never closed."""
    return any(
        sum(kind_of(part.strip('"')) is Kind.NUMBER for part in line.split(separator)) >= 2
        for cell in row
        if "\n" in cell
        for line in cell.split("\n")[1:]
    )


def next_block(file: IO[bytes], end: int, separator: str, width: int) -> bytes:
    """Regular CSV for the next rows before the offset `end`. It starts with a line end, which is no row."""
    start = file.tell()
    file.seek(min(start + BLOCK_BYTES, end))
    stop = file.tell() + len(file.readline(end - file.tell()))
    # Without a first line end, Polars would take a label such as x^2 for the mark of a compressed file.
    file.seek(max(start - 1, 0))
    block = file.read(stop - file.tell())
    if not (start and block.startswith(b"\n")):
        block = b"\n" + block[min(start, 1) :]
    text, most = np.frombuffer(block, np.uint8), min(_MOST_ROWS, _MOST_CELLS // width)
    is_crowded = _STRIDE * np.count_nonzero(text[::_STRIDE] == ord("\n")) > most
    if is_crowded and len(ends := np.flatnonzero(text == ord("\n"))) > most:  # Short lines swell most when parsed.
        block = block[: ends[most] + 1]
        file.seek(start + len(block) - 1)
    block += b"" if block.endswith(b"\n") else b"\n"
    if b'"' not in block or _has_plain_quotes(block, separator):
        return block
    stop = file.tell()
    file.seek(start)

    def rows() -> Iterator[Row]:
        lines = (line.decode(errors="replace") for line in iter(lambda: file.readline(end - file.tell()), b""))
        for _, row in records(lines, separator, strict=True):
            yield row
            if file.tell() >= stop:
                return

    return as_block(rows(), separator)


def as_block(rows: Iterable[Row], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return b"\n" + text.getvalue().encode()


def _has_plain_quotes(block: bytes, separator: str) -> bool:
    """Whether each pair wraps a whole cell within one line. Python's reader sees to the rest, such as 5" pipe."""
    text = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(text == _QUOTE)
    edges = np.zeros(256, bool)
    edges[list(f'{separator}"\r\n'.encode())] = True
    is_wrapping = edges[text[quotes[::2] - 1]].all() and edges[text[quotes[1::2] + 1]].all()
    return bool(is_wrapping and not (np.searchsorted(quotes, np.flatnonzero(text == ord("\n"))) % 2).any())


def widest_row(block: bytes, separator: str, least: int) -> int:
    """How many cells it has, or `least` if that is more."""
    mark = separator.encode()
    marks = block.translate(None, bytes(set(range(256)) - set(mark + b'"\n'))).replace(b'""', b"")
    if b'"' in marks:
        marks = re.sub(rb'"[^"]*"', b"", marks)
    while (at := marks.find(mark * least)) >= 0:
        least = marks.index(b"\n", at) - at + 1
    return least


def map_ahead(parse: Callable[[bytes], T], blocks: Iterable[bytes]) -> Iterator[T]:
    """`map`, with the next few blocks being parsed while the caller works on one."""
    reuse_freed_memory()
    workers = min(thread_count(), _MOST_AHEAD)
    with ThreadPoolExecutor(workers, thread_name_prefix="obliq-read") as pool:
        waiting: deque[Future[T]] = deque()
        for block in blocks:
            waiting.append(pool.submit(parse, block))
            if len(waiting) > workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
