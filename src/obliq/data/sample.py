"""The points of one fit: paired, checked, and in the units that the line is fitted in."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from obliq.arrays import Floats, Indexes, Mask
from obliq.data.omit import Marks, Omitted
from obliq.data.rows import find_present, keep_rows
from obliq.data.scales import LINEAR, Scales
from obliq.data.values import for_kernels
from obliq.errors import ObliqError
from obliq.io.columns import row_name

if TYPE_CHECKING:
    from obliq.data.keys import Grouping

Missing = Literal["drop", "raise"]

_MOST_POINTS = 2**53


@dataclass(frozen=True, eq=False)
class Sample:
    """Columns of one length: "x", "y", and perhaps "counts" and a method's errors.

    Looking for NaN and infinity takes as long as a whole moment fit, so it waits for `complete`, which a
    moment line calls only when its sums come out other than finite.
    """

    columns: dict[str, Floats]
    labels: dict[str, str] = field(default_factory=dict)
    """The table's name for each argument that came from one."""
    missing: Missing = "drop"
    scales: Scales = LINEAR
    notes: tuple[str, ...] = ()
    locate: Callable[[int], str] = row_name
    n_dropped: int = 0
    n_omitted: int = 0
    omitted: Omitted | None = None
    kept: Mask | None = None
    """Which rows of the input are here, or None for all."""
    present: Mask | None = None
    """Which rows of the input were complete, or None for all. An omitted row, or a count of 0, is so but not kept."""
    is_complete: bool = False
    grouping: "Grouping | None" = None
    """The group of each row of the input."""

    @property
    def x(self) -> Floats:
        return self.columns["x"]

    @property
    def y(self) -> Floats:
        return self.columns["y"]

    @property
    def counts(self) -> Floats | None:
        return self.columns.get("counts")

    @property
    def codes(self) -> Indexes:
        """The group of each row that is here."""
        assert self.grouping is not None
        codes = self.grouping.codes
        return codes if self.kept is None else keep_rows({"codes": codes}, self.kept)["codes"]

    def chunk(self, rows: slice) -> tuple[Floats, Floats, Floats | None]:
        counts = self.counts
        return self.x[rows], self.y[rows], None if counts is None else counts[rows]

    def run(self, rows: slice) -> "Sample":
        """These rows, as an input of their own."""
        return Sample(
            {name: column[rows] for name, column in self.columns.items()},
            self.labels,
            scales=self.scales,
            locate=lambda index: self.place(rows.start + index),
            is_complete=self.is_complete,
        )

    def describe(self, argument: str) -> str:
        return describe(argument, self.labels)

    def by_input_row(self, values: Floats) -> Floats:
        """Values of the kept rows, with NaN in place of the others."""
        if self.kept is None:
            return values
        spread = np.full(len(self.kept), np.nan)
        spread[self.kept] = values
        return spread

    def place(self, index: int) -> str:
        """Where one of the kept rows is in the input."""
        return self.locate(index if self.kept is None else int(np.flatnonzero(self.kept)[index]))

    def refuse_rows(self, bad: Mask, argument: str, fault: str, way_out: str) -> None:
        """Raise for the first bad row, if there is one."""
        if bad.any():
            index = int(bad.argmax())
            value, place = self.columns[argument][index], self.place(index)
            raise ObliqError(f"{self.describe(argument)} is {fault} in {place}: {value:.15g}. {way_out}")

    def complete(self) -> "Sample":
        """Without the rows in which anything is missing."""
        if self.is_complete:
            return self
        present, any_infinite = find_present(self.columns.values(), len(self.x))
        if any_infinite:
            for argument, column in self.columns.items():
                self.refuse_rows(np.isinf(column), argument, "infinite", "Correct it, or mark it as missing with NaN.")
        if present.all():
            return replace(self, is_complete=True)
        if self.missing == "raise":
            first = int(present.argmin())
            argument = next(name for name, column in self.columns.items() if np.isnan(column[first]))
            self.refuse_rows(~present, argument, "missing", 'Fill it in, or drop such rows with missing="drop".')
        n_dropped = len(present) - int(np.count_nonzero(present))
        of_input = present
        if self.kept is not None:
            of_input = ~self.kept
            of_input[self.kept] = present
        return replace(self._select(present), n_dropped=n_dropped, present=of_input, is_complete=True)

    def without(self, marks: Marks | None) -> "Sample":
        """With the omitted rows set aside. This comes before every check, so that they may hold anything."""
        if marks is None:
            return self
        rows = np.flatnonzero(marks.omits)
        omitted = Omitted(rows, marks.words, {name: column[rows] for name, column in self.columns.items()})
        return replace(self._select(~marks.omits) if len(rows) else self, n_omitted=len(rows), omitted=omitted)

    def prepared(self, scales: Scales) -> "Sample":
        """With its counts checked, and in the units of the line."""
        sample = self if self.counts is None else self.complete()._with_checked_counts()
        return sample if scales is LINEAR else (sample.complete() if scales.log else sample)._on_scales(scales)

    def _select(self, rows: Mask) -> "Sample":
        kept = rows
        if self.kept is not None:
            kept = self.kept.copy()
            kept[self.kept] = rows
        return replace(self, columns=keep_rows(self.columns, rows), kept=kept)

    def _with_checked_counts(self) -> "Sample":
        counts = self.columns["counts"]
        way_out = "Counts are whole numbers of repeats, not weights."
        self.refuse_rows(counts < 0, "counts", "negative", way_out)
        self.refuse_rows(counts != np.floor(counts), "counts", "not a whole number", way_out)
        if counts.max(initial=0) > _MOST_POINTS or counts.sum() > _MOST_POINTS:
            raise ObliqError(f"counts add up to more than {_MOST_POINTS:.0e}. {way_out}")
        return self if counts.all() else self._select(counts > 0)

    def _on_scales(self, scales: Scales) -> "Sample":
        columns = dict(self.columns)
        for axis, scale in zip("xy", scales, strict=True):
            if scale.is_log:
                way_out = f"A logarithm needs positive values: remove the row, or take no log of {axis}."
                self.refuse_rows(columns[axis] <= 0, axis, "not positive", way_out)
                columns[axis] = for_kernels(scale.forward(columns[axis], axis))
        return replace(self, columns=columns, scales=scales)


def describe(argument: str, labels: dict[str, str]) -> str:
    return f"{argument} (column {labels[argument]!r})" if argument in labels else argument
