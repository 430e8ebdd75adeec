"""Group keys of any kind become codes: each row's place among the sorted, distinct keys."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from obliq.arrays import Indexes
from obliq.data.codes import code_column
from obliq.data.rows import take
from obliq.errors import ObliqError
from obliq.forks import require_polars
from obliq.io.columns import list_names
from obliq.threads import map_chunks

# Only this many keys are checked for slips of typing, since a longer list is unlikely to be typed by hand.
_KEYS_JUDGED = 10_000
_MAY_BE_MISSING = r"(?i)^(#?n/?a|<na>|nan|null|[.?])$"


class Grouping(NamedTuple):
    keys: pl.DataFrame
    """One row for each group, sorted."""
    codes: Indexes
    """Each row's group. A row with a missing key has the code len(keys)."""

    @property
    def n_keyless(self) -> int:
        code = len(self.keys)
        return sum(map_chunks(lambda rows: int(np.count_nonzero(self.codes[rows] == code)), len(self.codes)))

    def typed(self) -> "Grouping":
        keys, places = from_text(self.keys)
        return Grouping(keys, take(np.append(places, len(keys)), self.codes))

    def places_in(self, keys: pl.DataFrame) -> Indexes:
        """Where each of these groups is among more of them."""
        if self.keys.equals(keys):
            return np.arange(len(keys))
        own, every = (as_text(frame).rename(lambda name: f"key {name}") for frame in (self.keys, keys))
        every = every.with_row_index()
        found = own.cast(every.drop("index").schema).join(every, own.columns, how="left", maintain_order="left")[
            "index"
        ]
        if found.has_nulls():
            raise ObliqError("The data changed between two passes over them. Run again once they are settled.")
        return found.cast(pl.Int64).to_numpy()


def group_rows(columns: Sequence[pl.Series]) -> Grouping:
    require_polars()
    names = [column.name for column in columns]  # Polars would take a name such as ^a$ for a pattern.
    first, *others = (column.alias(str(number)) for number, column in enumerate(columns))
    distinct, codes = code_column(first)
    keys = distinct.to_frame()
    for column in others:
        distinct, own = code_column(column)
        pairs, codes = code_column(pl.Series(codes * np.int64(len(distinct)) + own))
        keys = keys[pairs // len(distinct)].with_columns(distinct[pairs % len(distinct)])
    if any(keys.null_count().row(0)):
        is_whole = keys.select(pl.all_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        keys = keys.filter(is_whole)
        codes = take(np.where(is_whole, np.cumsum(is_whole) - 1, len(keys)), codes)
    keys.columns = names
    return Grouping(keys, codes)


def unite_keys(frames: Sequence[pl.DataFrame]) -> Grouping:
    """The keys of several parts together, with a code for each row of each."""
    filled = [frame for frame in frames if len(frame)] or frames[:1]
    if any(frame.schema != filled[0].schema for frame in filled):
        filled = [as_text(frame) for frame in filled]
    for columns in zip(*filled, strict=True):
        if len({pl.Float64 if column.dtype.is_numeric() else column.dtype.base_type() for column in columns}) > 1:
            raise ObliqError(f"The key {columns[0].name!r} is not of one kind in all parts of the data. Make it so.")
    return group_rows(pl.concat(filled, how="vertical_relaxed", rechunk=True).get_columns())


def as_text(keys: pl.DataFrame) -> pl.DataFrame:
    """With plain text in place of ordered names."""
    return pl.DataFrame([column.cast(pl.String) if column.dtype == pl.Enum else column for column in keys])


def doubts_about(keys: pl.DataFrame) -> tuple[str, ...]:
    """Names that may not be meant as groups. They are kept, since NA is also North America, and Aa is not AA."""
    notes: tuple[str, ...] = ()
    for column in as_text(keys.head(_KEYS_JUDGED)):
        if column.dtype == pl.String:
            names = column.alias("key").unique().sort()
            if blanks := names.filter(names.str.contains(_MAY_BE_MISSING)).to_list():
                notes += (f"{list_names(blanks)} is taken as a group. If it marks a missing label, empty those cells.",)
            folded = names.str.normalize("NFKC").str.to_lowercase().str.strip_chars(" .")
            if alike := names.filter(folded.is_duplicated()).to_list():
                notes += (f"{list_names(alike)} are taken as separate groups. Spell alike any that are one.",)
    return notes


def from_text(keys: pl.DataFrame) -> Grouping:
    """Keys that a file wrote as numbers or dates become those, if that loses nothing: 7 does, and 007 stays text."""
    return group_rows([_typed(column) if column.dtype == pl.String else column for column in keys])


def _typed(text: pl.Series) -> pl.Series:
    for typed in (
        text.cast(pl.Int64, strict=False),
        text.cast(pl.Float64, strict=False).fill_nan(None),
        text.str.to_date("%F", strict=False),
    ):
        if typed.cast(pl.String).equals(text) and typed.n_unique() == len(text.unique()):
            return typed
    return text
