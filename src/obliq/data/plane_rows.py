"""The rows of a plane. They are read as a line's are, with the columns x1, x2, … and y, and errors such as x1_sd."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from obliq.arrays import Floats, Mask
from obliq.data.gather import Selection
from obliq.data.measures import percent_factors
from obliq.data.parts import Parts
from obliq.data.sample import Sample
from obliq.data.scales import Scale
from obliq.data.units import PERCENT, convert
from obliq.data.values import as_column, for_kernels
from obliq.data.variables import Variables, describe
from obliq.errors import ObliqError
from obliq.io.columns import Columns, Table, list_names, matching_names

T = TypeVar("T")


def axes_of(count: int) -> list[str]:
    """The columns of a plane with so many x."""
    return [*(f"x{j}" for j in range(1, count + 1)), "y"]


def points_of(sample: Sample) -> list[Floats]:
    return [sample.columns[axis] for axis in sample.variables.axes]


def logged_axes(log: Any, names: Sequence[str]) -> list[bool]:
    """Whether each variable, of these names, is fitted as its logarithm."""
    if log is None or (isinstance(log, str) and log in ("x", "y", "xy")):
        if len(names) > 2 and log in names[:-1]:
            raise ObliqError(
                f"`log` is {log!r}, which is also the name of one x. List the columns to take the logarithm of, "
                f'as in `log="{log},"` for that one alone.'
            )
        return ["x" in (log or "")] * (len(names) - 1) + ["y" in (log or "")]
    if isinstance(log, str):
        log = [log] if log in names else [name for name in log.split(",") if name]
    found = [matching_names(str(name), names) for name in log] if isinstance(log, list | tuple) else [[]]
    if any(len(matches) != 1 for matches in found):
        raise ObliqError(f'`log` is {log!r}. Choose "x", "y" or "xy", or some of {list_names(names)}.')
    return [[name] in found for name in names]


class PlaneSelection(Selection):
    """`x` is the first of them, and the others come by name. A sample has it as both "x1" and "x"."""

    def __init__(self, x: Any, y: Any, table: Table | None, *, log: Sequence[bool], **others: Any) -> None:
        self.logs = dict(zip(axes_of(len(log) - 1), log, strict=True))
        super().__init__(x, y, table, log=None, **others)
        if table is not None:
            of = {f"{axis}_sd": _as_given(axis) for axis in list(self.logs)[:-1]}
            self._factors |= percent_factors(table, self.labels, of, self.percent)

    @staticmethod
    def as_column(values: Any, name: str, omits: Mask | None = None) -> Floats:
        """A column of a matrix stays where it is, since copying it would take longer than the fit."""
        is_ready = type(values) is np.ndarray and values.dtype == np.float64 and values.ndim == 1
        return values if is_ready and name[0] in "xy" else as_column(values, name, omits)

    @property
    def variables(self) -> Variables:
        return self._with_axes(super().variables, self.file_units)

    def _with_axes(self, variables: Variables, units: dict[str, Any]) -> Variables:
        labels = {**variables.labels, "x1": variables.labels["x"]} if "x" in variables.labels else variables.labels
        axes = {axis: Scale(is_log, units.get(_as_given(axis))) for axis, is_log in self.logs.items()}
        return variables._replace(labels=labels, axes=axes)

    def as_read(self, sample: Sample, given: dict[str, Any]) -> Sample:
        variables = self._with_axes(sample.variables, self.units_of(given))
        return replace(sample, columns={"x1": sample.x} | sample.columns, variables=variables)

    def sample(self, found: Columns) -> Sample:
        sample = super().sample(found)
        if not any(self.logs.values()):
            return sample
        sample = sample.complete()
        columns = dict(sample.columns)
        for axis, scale in sample.variables.axes.items():
            if scale.is_log:
                way_out = "A logarithm needs positive values: remove the row, or name only other columns as `log`."
                sample.refuse_rows(columns[axis] <= 0, axis, "not positive", way_out)
                columns[axis] = for_kernels(scale.forward(columns[axis], axis))
        return replace(sample, columns=columns)

    def convert_units(self, given: dict[str, Any], columns: dict[str, Any]) -> Any:
        scales, units = super().convert_units(given, columns), self.units_of(given | self.constants)
        for axis in list(self.logs)[:-1]:
            if (errors := f"{axis}_sd") in units:
                target, name = PERCENT if self.percent else units.get(_as_given(axis)), describe(errors, self.labels)
                columns[errors] = for_kernels(convert(columns[errors], units[errors], target, name, difference=True))
        return scales


def _as_given(axis: str) -> str:
    return "x" if axis == "x1" else axis


def blocks_of(sample: Sample, length: int) -> Iterator[Sample]:
    """Its rows, so many at a time."""
    if len(sample.x) <= length:
        return iter([sample])
    return (sample.run(slice(start, start + length)) for start in range(0, len(sample.x), length))


def viewed(rows: Sample | Parts, view: Callable[[Sample], Sample]) -> Sample | Parts:
    """The same rows, with each part passed through `view`, which must pickle."""
    return view(rows) if isinstance(rows, Sample) else _Viewed(rows, view)


class _Viewed(Parts):
    def __init__(self, parts: Parts, view: Callable[[Sample], Sample]) -> None:
        super().__init__(parts.selection)
        self.parts, self.view = parts, view

    def fold(self, work: Callable[[Sample], T], merge: Callable[[list[T]], T]) -> T:
        return self.parts.fold(partial(_on_view, work, self.view), merge)


def _on_view(work: Callable[[Sample], T], view: Callable[[Sample], Sample], sample: Sample) -> T:
    return work(view(sample))
