"""Delimited text in blocks of whole rows, each of which Polars can parse alone.

Given a whole file, Polars maps all of it into memory, and loses rows at a stray quotation mark.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate, combinations
from typing import IO, NamedTuple, TypeVar

import numpy as np

from obliq.io.cells import SHEET_ERROR, Kind, Row, kind_of
from obliq.io.punctuation import has_plain_quotes
from obliq.memory import reuse_freed_memory
from obliq.threads import thread_count

T = TypeVar("T")

BLOCK_BYTES = 1 << 22
_MOST_ROWS, _MOST_CELLS = 1 << 18, 1 << 22
_MOST_AHEAD = 4
_STRIDE = 251


class OpenQuote(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


class Dialect(NamedTuple):
    separator: str
    comment: str = ""
    keeps_open_quotes: bool = False
    """Whether a quotation mark that would swallow rows is an ordinary character, rather than a fault."""

    @property
    def comment_pattern(self) -> str:
        return rf"[ ]*(?!{SHEET_ERROR}){re.escape(self.comment)}" if self.comment else "(?!)"

    def split(self, line: str) -> Row:
        return next(csv.reader([line.replace("\r", "")], delimiter=self.separator, skipinitialspace=True), [])


class Record(NamedTuple):
    line: int
    row: Row
    comment: str | None = None


class Block(NamedTuple):
    text: bytes
    """Regular CSV, with a blank line for each comment. It starts with a line end, which is no row."""
    comments: dict[int, str]
    lines: Sequence[int] | None = None
    """Where each row starts, and where the next block does, if some row has several lines."""


def records(
    lines: Iterable[str], dialect: Dialect, *, strict: bool, start: int = 0, until: Callable[[], bool] = bool
) -> Iterator[Record]:
    taken: list[str] = []
    is_comment = re.compile(dialect.comment_pattern).match

    def uncommented() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield "\n" if len(taken) == 1 and is_comment(line) else line

    rows = csv.reader(uncommented(), delimiter=dialect.separator, skipinitialspace=True)
    while not (start and until()):
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error:
            row = None
        if row is not None and not (strict and len(taken) > 1 and _are_rows(taken, dialect.separator)):
            yield Record(start, row, taken[0] if not row and is_comment(taken[0]) else None)
        elif dialect.keeps_open_quotes:
            yield from (Record(at, line.rstrip().split(dialect.separator)) for at, line in enumerate(taken, start))
        else:
            raise OpenQuote(start)
        start += len(taken)
        taken.clear()


def _are_rows(lines: Sequence[str], separator: str) -> bool:
    """Whether the lines of one record have numbers in the same places, as after a quote that was never closed."""
    cells = (line.replace('"', "").split(separator) for line in lines[:100])
    places = [{at for at, cell in enumerate(row) if kind_of(cell) is Kind.NUMBER} for row in cells]
    return any(len(one & other) >= 2 for one, other in combinations(places, 2))


def next_block(file: IO[bytes], end: int, dialect: Dialect, width: int) -> Block:
    """The next rows before the offset `end`."""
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
    plain = _without_comments(block if block.endswith(b"\n") else block + b"\n", dialect)
    if b'"' not in plain.text or has_plain_quotes(plain.text, dialect.separator):
        return plain
    stop = file.tell()
    file.seek(start)
    lines = (line.decode(errors="replace") for line in iter(lambda: file.readline(end - file.tell()), b""))
    found = list(records(lines, dialect, strict=True, until=lambda: file.tell() >= stop))
    comments = {record.line: record.comment for record in found if record.comment}
    stop, _ = file.tell(), file.seek(start)
    starts = [*(record.line for record in found), file.read(stop - start).count(b"\n")]
    return Block(as_block((record.row for record in found), dialect.separator), comments, starts)


def _without_comments(block: bytes, dialect: Dialect) -> Block:
    if not dialect.comment or dialect.comment.encode() not in block:
        return Block(block, {})
    parts = re.split(rf"\n({dialect.comment_pattern}[^\n]*)".encode(), block)
    lines = accumulate(part.count(b"\n") + 1 for part in parts[::2])
    comments = {line - 1: text.decode(errors="replace") for line, text in zip(lines, parts[1::2], strict=False)}
    return Block(b"\n".join(parts[::2]), comments)


def as_block(rows: Iterable[Row], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return b"\n" + text.getvalue().encode()


def map_ahead(parse: Callable[[Block], T], blocks: Iterable[Block]) -> Iterator[T]:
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
