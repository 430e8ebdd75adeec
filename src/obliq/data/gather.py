"""The data arguments of a verb, each values or a column's name, become a sample."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from obliq.arrays import Floats, Mask
from obliq.data.alignment import refuse_unaligned
from obliq.data.belonging import cluster_codes, dates_given
from obliq.data.by import key_arguments
from obliq.data.containers import row_namer
from obliq.data.limits import fill_errors, split_limits
from obliq.data.measures import measure_notes, percent_factors, put_in_units
from obliq.data.omit import OmitMarks, omitted_rows, read_marks
from obliq.data.provenance import Missing, Provenance
from obliq.data.sample import Sample
from obliq.data.scales import LINEAR, Scales
from obliq.data.tables import as_table
from obliq.data.units import Amount, unit_of
from obliq.data.values import as_column, for_kernels
from obliq.data.variables import Variables, describe
from obliq.errors import ObliqError
from obliq.io.columns import Columns, Table, row_name
from obliq.memory import require_room
from obliq.times import time_unit

if TYPE_CHECKING:
    from obliq.data.keys import Grouping

# This is the working memory, beyond the columns themselves, of the methods that need the most.
_WORKING_BYTES_PER_ROW = 170


_Table = TypeVar("_Table", bound=Table)


class Selection:
    """Which columns are wanted. It holds no table, so it can be applied to each part of one, on any machine.

    The arguments in `per_point` may also be one number, for every point. With `percent`, errors are percentages.
    With `one_unit`, y and the replicates of either variable are converted to the unit of x. `limits` is given by
    a method that takes limits, and has those of the arguments such as `y_upper_limit` that the user gave.
    """

    as_column = staticmethod(as_column)

    def __init__(
        self,
        x: Any,
        y: Any,
        table: Table | None,
        counts: Any,
        log: Any,
        missing: Any,
        by: Any = None,
        omit: Any = None,
        *,
        cluster: Any = None,
        time: Any = None,
        percent: bool = False,
        one_unit: bool = False,
        limits: Mapping[str, Any] | None = None,
        **per_point: Any,
    ) -> None:
        if missing not in ("drop", "raise"):
            raise ObliqError(f'missing is {missing!r}. Choose "drop" or "raise".')
        self.missing: Missing = missing
        self.scales = Scales.from_log(log)
        self.constants = {argument: value for argument, value in per_point.items() if isinstance(value, float | Amount)}
        self.given = {"x": x, "y": y} if counts is None else {"x": x, "y": y, "counts": counts}
        self.given |= {argument: value for argument, value in per_point.items() if argument not in self.constants}
        if time is not None:
            self.given["time"] = time
        self.labels = {argument: value for argument, value in self.given.items() if isinstance(value, str)}
        self.keys = [] if by is None else key_arguments(by, table)
        named = [*self.labels.items(), *(("by", key) for _, key in self.keys if isinstance(key, str))]
        named += [
            (argument, name) for argument, name in (("omit", omit), ("cluster", cluster)) if isinstance(name, str)
        ]
        self.omit, self.cluster, self.percent, self.one_unit = omit, cluster, percent, one_unit
        self.takes_limits, self.limit_marks = limits is not None and not one_unit, dict(limits or {})
        for argument, marks in self.limit_marks.items():
            if one_unit:
                raise ObliqError(f"A limit has no difference from the other method's result. Leave out `{argument}`.")
            named += [(argument, marks)] * isinstance(marks, str)
        self.file_units: dict[str, Any] = {}
        self.time_units: dict[str, str] = {}
        """Of the arguments that are known to hold dates or durations before any row is read."""
        self._factors: dict[str, float] = {}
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
        self.omit, self.cluster = (table.find(name) if isinstance(name, str) else name for name in (omit, cluster))
        self.limit_marks |= {key: table.find(name) for key, name in self.limit_marks.items() if isinstance(name, str)}
        self.file_units = {key: unit for key, name in self.labels.items() if (unit := table.unit(name)) is not None}
        self.time_units = {key: unit for key, name in self.labels.items() if (unit := table.time_unit(name))}
        self.scales = self.scales.with_units(self.file_units.get("x"), self.file_units.get("y"))
        for number, (name, key) in enumerate(self.keys):
            if isinstance(key, str):
                self.keys[number] = table.find(key) if name == key else name, table.find(key)
        self._factors = percent_factors(table, self.labels, {"x_sd": "x", "y_sd": "y"}, percent)

    @property
    def wanted(self) -> tuple[list[str], list[str]]:
        """The arguments of `Table.read`."""
        return list(self.labels.values()), [key for key in self._texts if isinstance(key, str)]

    @property
    def is_all_named(self) -> bool:
        """Whether everything comes from the table, so that it can be read in parts."""
        return len(self.labels) == len(self.given) and all(isinstance(key, str) for key in self._texts)

    @property
    def _texts(self) -> list[Any]:
        """The arguments that are not read as numbers."""
        others = self.omit, self.cluster, *self.limit_marks.values()
        return [key for _, key in self.keys] + [each for each in others if each is not None]

    @property
    def variables(self) -> Variables:
        variables = self._variables(self.scales, (), self.time_units)
        return variables._replace(time="found") if variables.dated_x else variables

    def _variables(self, scales: Scales, notes: tuple[str, ...], time_units: Mapping[str, str]) -> Variables:
        time: Literal["asked"] | None = "asked" if "time" in self.given else None
        return Variables(self.labels, scales, notes, self.cluster is not None, time, {}, time_units)

    def lenient(self, table: _Table) -> _Table:
        """The table, such that a bad cell in an omitted row does not stop it, nor a limit that the method takes."""
        if self.takes_limits:
            table = table.limiting(tuple(self.labels[axis] for axis in "xy" if axis in self.labels))
        return table.omitting(self.omit, omitted_rows) if isinstance(self.omit, str) else table

    def read(self, table: Table | None) -> Sample:
        if table is None:
            return self.sample(Columns([]))
        wanted = self.wanted
        if rows := table.estimated_rows:
            require_room(rows, _WORKING_BYTES_PER_ROW + 16 * sum(map(len, wanted)))
        sample = self.sample(self.lenient(table).read(*wanted))
        if sample.grouping is not None and self.has_text_keys:
            sample = replace(sample, grouping=sample.grouping.typed())
        return sample

    def sample(self, found: Columns) -> Sample:
        read = iter(found.values)
        given = self.given | {argument: next(read) for argument in self.labels}
        keys = [(name, next(read) if isinstance(key, str) else key) for name, key in self.keys]
        omit = next(read) if isinstance(self.omit, str) else self.omit
        marks = None if omit is None else read_marks(omit)
        omits = None if marks is None else marks.omits
        cluster = next(read) if isinstance(self.cluster, str) else self.cluster
        if found.met is not None:
            given |= {name: _of_chosen(each, found.met) for name, each in self.given.items() if name not in self.labels}
        flags, values, sides = {}, given, None
        if self.takes_limits:
            flags = {key: next(read) if isinstance(each, str) else each for key, each in self.limit_marks.items()}
            values, sides = self.split_limits(given | flags, found)
        columns = {name: self.as_column(values[name], describe(name, self.labels), omits) for name in given}
        if cluster is not None:
            columns["cluster"] = cluster_codes(cluster)
        length = len(columns["x"])
        for argument, column in columns.items():
            _require_length(argument, len(column), length)
        if omits is not None and omits.shape != (length,):
            raise ObliqError(
                f"x and omit differ in length: {length} and {omits.size} values. "
                "Give true or a reason for each point to leave out, and false for each other, not a list of rows."
            )
        arguments = [*given.values(), *(key for _, key in keys), omit, cluster, *flags.values()]
        for argument, value in self.constants.items():
            columns[argument] = for_kernels(np.full(length, getattr(value, "number", value)))
        scales, locate, notes, time_units = self.scales, found.locate, found.notes, self.time_units
        if sides:
            columns |= {name: as_column(each, name) for name, each in sides.items()}
            notes += fill_errors(columns)
        # Bare float arrays have no labels, units or dates, and looking for those would slow a small fit by a tenth.
        if self.file_units or self._factors or not all(map(_is_bare, (*arguments, *self.constants.values()))):
            refuse_unaligned(arguments)
            scales, (more_notes, time_units) = self.convert_units(given, columns), self.measures_of(given)
            notes += more_notes
            locate = row_namer(arguments) if locate is row_name else locate
        grouping = self._grouping(keys, length, locate, marks) if keys else None
        variables = self._variables(LINEAR, notes, time_units)
        may_have_dates = (time_units or locate is not row_name) and cluster is None and not variables.time
        if may_have_dates and (dates := dates_given(variables, columns, arguments)) is not None:
            columns["time"], variables = dates, variables._replace(time="found")
        sample = Sample(columns, variables, Provenance(locate, self.missing), grouping)
        return self.as_read(sample, given).without(marks).prepared(scales)

    def split_limits(self, given: dict[str, Any], found: Columns) -> tuple[dict[str, Any], dict[str, Floats]]:
        return split_limits(given, self.labels, self.limit_marks, found)

    def as_read(self, sample: Sample, given: dict[str, Any]) -> Sample:
        """A subclass may look here at all the rows, before any is left out."""
        return sample

    def units_of(self, given: dict[str, Any]) -> dict[str, Any]:
        """Of the arguments that have one."""
        units = {name: unit for name, value in given.items() if (unit := unit_of(value)) is not None}
        return units | self.file_units

    def convert_units(self, given: dict[str, Any], columns: dict[str, Any]) -> Scales:
        """Put each of `columns` in its variable's unit, and return the scales with those units."""
        columns |= {name: for_kernels(columns[name] * factor) for name, factor in self._factors.items()}
        if not (units := self.units_of(given | self.constants)):
            return self.scales
        return self.scales.with_units(*put_in_units(columns, units, self.labels, self.percent, self.one_unit))

    def measures_of(self, given: dict[str, Any]) -> tuple[tuple[str, ...], dict[str, str]]:
        """The notes on values in memory, and `time_units` with theirs added. A file's reader writes its own notes."""
        found = {name: unit for name in self.given if (unit := time_unit(given[name]))}
        return measure_notes(given, self.labels, self.constants, found), self.time_units | found

    def _grouping(
        self, keys: Sequence[tuple[str, Any]], length: int, locate: Callable[[int], str], marks: OmitMarks | None
    ) -> "Grouping":
        from obliq.data.key_columns import as_keys
        from obliq.data.keys import group_rows

        if len(dict(keys)) < len(keys):
            raise ObliqError("by has several columns of one name. Give each once, or name them in a mapping.")
        columns = [as_keys(values, name) for name, values in keys]
        for column in columns:
            _require_length("by", len(column), length)
            if self.missing == "raise" and column.has_nulls():
                gaps = column.is_null().to_numpy() & (True if marks is None else ~marks.omits)
                if gaps.any():
                    raise ObliqError(
                        f"The key {column.name!r} is missing in {locate(int(gaps.argmax()))}. "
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
    omit: Any = None,
    **per_point: Any,
) -> Sample:
    """All the rows, in memory."""
    refuse_distributed(x, y, data, counts, by, omit, *per_point.values())
    table = None if data is None else as_table(data)
    return Selection(x, y, table, counts, log, missing, by, omit, **per_point).read(table)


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


def _of_chosen(values: Any, met: Mask) -> Any:
    """An array that goes with a file, such as the rows of a matrix, may be for all its rows or for the chosen ones."""
    return values[met] if isinstance(values, np.ndarray) and values.shape == met.shape else values


def _is_bare(values: Any) -> bool:
    return values is None or (type(values) is np.ndarray and values.dtype.kind == "f") or type(values) is float


def _require_length(argument: str, found: int, length: int) -> None:
    if found != length and argument.endswith("_cov"):
        raise ObliqError(
            f"`{argument}` is {found} by {found}, but x has {length} values. "
            "Give it a row and a column for every row of the data, dropped and omitted rows included."
        )
    if found != length:
        raise ObliqError(
            f"x and {argument} differ in length: {length} and {found} values. "
            "Give one of each for every point, with NaN where one is missing."
        )
