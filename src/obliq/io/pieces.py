"""Shares of a table that can be sent to another process and opened there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import polars as pl

from obliq.io.options import Options

_FEWEST_ROWS = 1 << 17
"""A shorter range is less than a row group, so cutting it off would only decode the group twice."""


@dataclass(frozen=True)
class Member:
    """A file of a table, or some rows of one."""

    path: str
    name: str
    rows: int = 0
    is_parquet: bool = False
    keys: Mapping[str, str | None] = field(default_factory=dict)
    """What the folders above it say, as in site=A/."""
    share: range | None = None


@dataclass(frozen=True)
class Piece:
    members: Sequence[Member]
    options: Options
    label_types: Mapping[str, pl.DataType] | None = None
    """Those of the whole table, if it has several files."""
    notes: tuple[str, ...] = ()
    whole: Sequence[Member] = ()
    """Every file of the table, the first of which say how each column is written."""

    @property
    def estimated_rows(self) -> int:
        return sum(member.rows for member in self.members)


def divide(members: Sequence[Member], count: int) -> list[list[Member]]:
    """At most `count` runs of about as many rows each."""
    size = max(1, sum(member.rows for member in members)) / max(1, count)
    shares: dict[int, list[Member]] = {}
    done = 0
    for part in (part for member in members for part in _cut(member, max(size, _FEWEST_ROWS))):
        shares.setdefault(min(count - 1, int((done + part.rows / 2) / size)), []).append(part)
        done += part.rows
    return list(shares.values())


def _cut(member: Member, size: float) -> list[Member]:
    count = round(member.rows / size)
    if not member.is_parquet or count < 2:
        return [member]
    first = member.share.start if member.share else 0
    edges = [first + member.rows * index // count for index in range(count + 1)]
    return [replace(member, rows=stop - start, share=range(start, stop)) for start, stop in pairwise(edges)]
