"""The data arguments of a verb, each values or a column's name, become a sample."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from obliq.data.alignment import refuse_unaligned
from obliq.data.by import key_arguments
from obliq.data.sample import Missing, Sample, describe
from obliq.data.scales import Scales
from obliq.data.tables import as_table
from obliq.data.values import as_column, for_kernels
from obliq.errors import ObliqError
from obliq.io.columns import Columns, Table
from obliq.memory import require_room
from obliq.times import time_unit

if TYPE_CHECKING:
    from obliq.data.keys import Grouping

# What the hungriest methods need beside the columns.
_WORKING_BYTES_PER_ROW = 170


class Selection:
    """Which columns are wanted. It holds no table, so it can be applied to each part of one, on any machine.

    The arguments in `per_point` may also be one float, for every point.
    """

    def __init__(
        self, x: Any, y: Any, table: Table | None, counts: Any, log: Any, missing: Any, by: Any = None, **per_point: Any
    ) -> None:
        if missing not in ("drop", "raise"):
            raise ObliqError(f'missing is {missing!r}. Choose "drop" or "raise".')
        self.missing: Missing = missing
        self.scales = Scales.from_log(log)
        self.constants = {argument: value for argument, value in per_point.items() if isinstance(value, float)}
        self.given = {"x": x, "y": y} if counts is None else {"x": x, "y": y, "counts": counts}
        self.given |= {argument: value for argument, value in per_point.items() if argument not in self.constants}
        self.labels = {argument: value for argument, value in self.given.items() if isinstance(value, str)}
        self.keys = [] if by is None else key_arguments(by, table)
        named = [*self.labels.items(), *(("by", key) for _, key in self.keys if isinstance(key, str))]
        self.has_text_keys = table is not None and table.is_text and self.is_all_named
        if table is None:
            for argument, name in named:
                raise ObliqError(f"{argument} is the column name {name!r}, but there is no table. Give one as data=.")
            return
        if not named:
            raise ObliqError(
                "data is given, but no argument names a column of it. Give x and y as names, or drop data."
            )
        self.labels = {argument: table.find(name) for argument, name in self.labels.items()}
        for number, (name, key) in enumerate(self.keys):
            if isinstance(key, str):
                self.keys[number] = table.find(key) if name == key else name, table.find(key)

    @property
    def wanted(self) -> tuple[list[str], list[str]]:
        """The arguments of `Table.read`."""
        return list(self.labels.values()), [key for _, key in self.keys if isinstance(key, str)]

    @property
    def is_all_named(self) -> bool:
        """Whether everything comes from the table, so that it can be read in parts."""
        return len(self.labels) == len(self.given) and all(isinstance(key, str) for _, key in self.keys)

    def outline(self, notes: tuple[str, ...] = (), n_dropped: int = 0) -> Sample:
        """A sample with no rows, to speak for those that are elsewhere."""
        return Sample({}, self.labels, self.missing, self.scales, notes, n_dropped=n_dropped)

    def read(self, table: Table | None) -> Sample:
        if table is None:
            return self.sample(Columns([]))
        wanted = self.wanted
        if rows := table.estimated_rows:
            require_room(rows, _WORKING_BYTES_PER_ROW + 16 * sum(map(len, wanted)))
        sample = self.sample(table.read(*wanted))
        if sample.grouping is not None and self.has_text_keys:
            sample = replace(sample, grouping=sample.grouping.typed())
        return sample

    def sample(self, found: Columns) -> Sample:
        read = iter(found.values)
        given = self.given | {argument: next(read) for argument in self.labels}
        keys = [(name, next(read) if isinstance(key, str) else key) for name, key in self.keys]
        columns = {argument: as_column(value, describe(argument, self.labels)) for argument, value in given.items()}
        length = len(columns["x"])
        for argument, column in columns.items():
            _require_length(argument, len(column), length)
        refuse_unaligned([*given.values(), *(key for _, key in keys)])
        columns |= {argument: for_kernels(np.full(length, value)) for argument, value in self.constants.items()}
        grouping = self._grouping(keys, length, found.locate) if keys else None
        notes = (*found.notes, *self.time_notes(given))
        sample = Sample(columns, self.labels, self.missing, notes=notes, locate=found.locate, grouping=grouping)
        return sample.prepared(self.scales)

    def time_notes(self, given: dict[str, Any]) -> tuple[str, ...]:
        return tuple(f"{describe(axis, self.labels)} {unit}" for axis in "xy" if (unit := time_unit(given[axis])))

    def _grouping(self, keys: Sequence[tuple[str, Any]], length: int, locate: Callable[[int], str]) -> "Grouping":
        from obliq.data.key_columns import as_keys
        from obliq.data.keys import group_rows

        if len(dict(keys)) < len(keys):
            raise ObliqError("by has several columns of one name. Give each once, or name them in a mapping.")
        columns = [as_keys(values, name) for name, values in keys]
        for column in columns:
            _require_length("by", len(column), length)
            if self.missing == "raise" and column.has_nulls():
                raise ObliqError(
                    f"The key {column.name!r} is missing in {locate(column.is_null().arg_true()[0])}. "
                    'Fill it in, or drop such rows with missing="drop".'
                )
        return group_rows(columns)


def gather(
    x: Any,
    y: Any,
    *,
    data: Any = None,
    counts: Any = None,
    log: Any = None,
    missing: Any = "drop",
    by: Any = None,
    **per_point: Any,
) -> Sample:
    """All the rows, in memory."""
    refuse_distributed(x, y, data, counts, by, *per_point.values())
    table = None if data is None else as_table(data)
    return Selection(x, y, table, counts, log, missing, by, **per_point).read(table)


def is_distributed(*arguments: Any) -> bool:
    return "dask" in sys.modules and any(
        type(item).__module__.startswith("dask")
        for argument in arguments
        for item in (argument.values() if isinstance(argument, dict) else [argument])
    )


def refuse_distributed(*arguments: Any) -> None:
    if is_distributed(*arguments):
        raise ObliqError(
            "This job needs all the rows in one place, and a Dask collection leaves them on its workers. Call "
            ".compute() on it if it fits in memory, or use fit or fit_groups with a moment line such as orthogonal."
        )


def _require_length(argument: str, found: int, length: int) -> None:
    if found != length:
        raise ObliqError(
            f"x and {argument} differ in length: {length} and {found} values. "
            "Give one of each for every point, with NaN where one is missing."
        )
