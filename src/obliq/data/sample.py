"""The points of one fit: paired, checked, and in the units that the line is fitted in."""

from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from obliq.arrays import Floats, Indexes, Mask
from obliq.data.omit import OmitMarks, Omitted
from obliq.data.provenance import Provenance
from obliq.data.rows import find_present, inverse, keep_rows, put, take
from obliq.data.scales import LINEAR, Scales
from obliq.data.values import for_kernels
from obliq.data.variables import Variables
from obliq.errors import ObliqError

if TYPE_CHECKING:
    from obliq.data.keys import Grouping

_MOST_POINTS = 2**53


@dataclass(eq=False, slots=True)
class Sample:
    """The points that a method is given. Treat it as read-only.

    Attributes
    ----------
    x, y : ndarray
        The values, in the units of the line: their logarithms under `log`.
    counts : ndarray or None
        How often each row is repeated. It is None for a method that does not set `takes_counts`.
    n : int
        The number of points, repeats included.
    columns : dict
        Those arrays by name, and one for each of the method's per-point parameters.
    """

    columns: dict[str, Floats]
    variables: Variables = Variables()
    provenance: Provenance = Provenance()  # noqa: RUF009
    grouping: "Grouping | None" = None
    """The group of each row of the input."""
    memo: dict[str, Any] = field(default_factory=dict, init=False, repr=False)
    """What one fit has worked out and the next can use."""

    @classmethod
    def of(cls, variables: Variables = Variables(), **columns: Floats) -> "Sample":
        """From columns that are known to be complete."""
        return cls({name: for_kernels(each) for name, each in columns.items()}, variables, Provenance(is_complete=True))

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
    def repeats(self) -> Floats:
        """The counts, or ones where there are none."""
        return np.ones(len(self.x)) if self.counts is None else self.counts

    @property
    def n(self) -> int:
        return len(self.x) if self.counts is None else int(self.counts.sum())

    @property
    def scales(self) -> Scales:
        return self.variables.scales

    def chunk(self, rows: slice) -> tuple[Floats, Floats, Floats | None]:
        counts = self.counts
        return self.x[rows], self.y[rows], None if counts is None else counts[rows]

    def run(self, rows: slice, n_dropped: int = 0) -> "Sample":
        """These rows, as an input of their own."""
        whole = self.provenance
        provenance = Provenance(lambda index: whole.place(rows.start + index), "drop", whole.is_complete, n_dropped)
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Sample(columns, self.variables._replace(notes=()), provenance)

    def taken(self, rows: Indexes) -> "Sample":
        """These rows, in this order."""
        whole, columns = self.provenance, {name: take(column, rows) for name, column in self.columns.items()}
        return Sample(columns, self.variables, whole._replace(locate=lambda row: whole.place(rows[row]), kept=None))

    def placed(self, places: Indexes | None) -> "Sample":
        """With each row moved to its place, or left where it is."""
        whole = self.provenance
        if places is None:
            return Sample(self.columns, self.variables, whole._replace(locate=whole.place, kept=None))
        columns = {name: put(column, places) for name, column in self.columns.items()}
        rows = cache(lambda: inverse(places))
        return Sample(columns, self.variables, whole._replace(locate=lambda at: whole.place(rows()[at]), kept=None))

    def repeated(self, counts: Floats) -> "Sample":
        """With each row as many times as it counts, and no column of counts."""
        sample = self.taken(np.repeat(np.arange(len(counts)), counts.astype(np.intp)))
        sample.columns.pop("counts", None)
        return sample

    def describe(self, argument: str) -> str:
        return self.variables.describe(argument)

    def refuse_rows(self, bad: Mask, argument: str, fault: str, way_out: str) -> None:
        """Raise for the first bad row, if there is one."""
        if bad.any():
            index = int(bad.argmax())
            value, place = self.columns[argument][index], self.provenance.place(index)
            raise ObliqError(f"{self.describe(argument)} is {fault} in {place}: {value:.15g}. {way_out}")

    def complete(self) -> "Sample":
        """Without the rows in which anything is missing.

        Looking for NaN takes as long as a whole moment fit, so a moment line asks only if its sums are not finite.
        """
        if self.provenance.is_complete:
            return self
        present, any_infinite = find_present(self.columns.values(), len(self.x))
        if any_infinite:
            for argument, column in self.columns.items():
                self.refuse_rows(np.isinf(column), argument, "infinite", "Correct it, or mark it as missing with NaN.")
        if present.all():
            return Sample(self.columns, self.variables, self.provenance._replace(is_complete=True), self.grouping)
        if self.provenance.missing == "raise":
            first = int(present.argmin())
            argument = next(name for name, column in self.columns.items() if np.isnan(column[first]))
            self.refuse_rows(~present, argument, "missing", 'Fill it in, or drop such rows with missing="drop".')
        n_dropped = len(present) - int(np.count_nonzero(present))
        of_input = self.provenance.of_input(present, True)
        return self._select(present, n_dropped=n_dropped, present=of_input, is_complete=True)

    def without(self, marks: OmitMarks | None) -> "Sample":
        """With the omitted rows set aside. This comes before every check, so that they may hold anything."""
        if marks is None:
            return self
        rows = np.flatnonzero(marks.omits)
        omitted = Omitted(rows, marks.words, {name: column[rows] for name, column in self.columns.items()})
        return self._select(~marks.omits, n_omitted=len(rows), omitted=omitted)

    def prepared(self, scales: Scales) -> "Sample":
        """With its counts checked, and in the units of the line."""
        # A sum of x and y would not show that a label or a time is missing.
        sample = self.complete() if self.variables.has_clusters or self.variables.time == "asked" else self
        sample = sample if self.counts is None else sample.complete()._with_checked_counts()
        return sample if scales is LINEAR else (sample.complete() if scales.log else sample)._on_scales(scales)

    def _select(self, rows: Mask, **changes: Any) -> "Sample":
        if rows.all():
            return Sample(self.columns, self.variables, self.provenance._replace(**changes), self.grouping)
        provenance = self.provenance._replace(kept=self.provenance.of_input(rows, False), **changes)
        return Sample(keep_rows(self.columns, rows), self.variables, provenance, self.grouping)

    def _with_checked_counts(self) -> "Sample":
        counts = self.columns["counts"]
        way_out = "Counts are whole numbers of repeats, not weights. For those, fit y-on-x with `weights`."
        self.refuse_rows(counts < 0, "counts", "negative", way_out)
        self.refuse_rows(counts != np.floor(counts), "counts", "not a whole number", way_out)
        if counts.max(initial=0) > _MOST_POINTS or counts.sum() > _MOST_POINTS:
            raise ObliqError(f"counts add up to more than {_MOST_POINTS:.0e}. {way_out}")
        return self._select(counts > 0)

    def _on_scales(self, scales: Scales) -> "Sample":
        columns = dict(self.columns)
        for axis, scale in zip("xy", scales, strict=True):
            if scale.is_log:
                way_out = f"A logarithm needs positive values: remove the row, or take no log of {axis}."
                self.refuse_rows(columns[axis] <= 0, axis, "not positive", way_out)
                columns[axis] = for_kernels(scale.forward(columns[axis], axis))
        return Sample(columns, self.variables._replace(scales=scales), self.provenance, self.grouping)
