"""The result of a calibration."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from obliq.arrays import Floats
from obliq.data.frames import FrameKind
from obliq.fitting.plain import public_fields
from obliq.fitting.result import Fit
from obliq.studies.calibration.findings import FTest, Shared, Standard, Unknown, UnusedReading

# Beyond this many unknowns their covariance matrix is left out of `to_dict`, since it grows as the square.
_MOST_IN_MATRIX = 500
_NUMBERS = ("y", "value", "se", "low", "high")


class _Report:
    def to_html(self, fields: Mapping[str, object] | None = None) -> str:
        """Return the report as one page, which needs no network and prints well.

        With `by`, a summary comes first, and each calibration starts a printed page.

        Parameters
        ----------
        fields : mapping, optional
            Further texts for its heading, such as ``{"Analyst": "AB"}``. An empty one leaves a line to fill in.

        Returns
        -------
        str
            The page. Save it as UTF-8.
        """
        from obliq.show.calibration.page import calibration_page

        return calibration_page(cast("Calibration | Calibrations", self), fields)

    def _repr_html_(self) -> str:
        from obliq.show.calibration.page import calibration_page

        return calibration_page(cast("Calibration | Calibrations", self), None, is_whole=False)


@dataclass(frozen=True, kw_only=True)
class Calibration(_Report):
    """A calibration line, its limits and its unknowns. `calibrate` returns one; print it for a report.

    Attributes
    ----------
    fit : Fit
        The line through the standards.
    weights, weights_reason : str
        Which weights it has, and why. They are "even", a rule such as "1/x2", "given" values, stated "errors", or
        those of another "method".
    standards : tuple of Standard
        Each reading of a standard that was used, in the order of the input.
    lack_of_fit : FTest or None
        The line against the means of repeated standards. It is None without replicates that differ, with only two
        levels, or if x is uncertain: `fit.mswd` is then the test.
    curvature : FTest or None
        The line against a parabola (Mandel's test). It is None with too few standards.
    linearity : str
        The two tests in a word: "curved" or "lack of fit" at p < 0.01, "in doubt" at p < 0.05, "ok" or "untested".
    critical_value : float
        The x that one reading of a blank stays under, with the chance `level`. Anything above it is detected.
    detection_limit : float
        The least x that one reading detects with that same chance.
    quantification_limit : float
        The least x whose interval, from one reading, is within a third of it. A limit that is never reached is
        infinite. All three are NaN under `log`, and if a standard is negative.
    limits_basis : str
        Where the scatter near 0 was taken from.
    unknowns : tuple of Unknown
        In the order of their first rows, and then those of the argument `unknowns`.
    excluded : tuple of UnusedReading
        The readings that were not used.
    x_range : (float, float)
        The lowest and highest standard.
    level : float
        The confidence level.
    file_name, sha256 : str or None, str
        The input's name, and the digest of its bytes or, without a file, of its numbers.
    notes : tuple of str
        What a reader should know, the fit's notes included.

    Examples
    --------
    >>> from obliq import calibrate
    >>> result = calibrate([0, 1, 2, 3, 4], [0.1, 2.0, 4.1, 5.9, 8.0], "y-on-x", unknowns=[5.0, 9.0])
    >>> [(round(each.value, 2), each.marks) for each in result.unknowns]
    [(2.5, ()), (4.53, ('above the standards',))]
    """

    fit: Fit
    weights: str
    weights_reason: str
    standards: tuple[Standard, ...]
    lack_of_fit: FTest | None
    curvature: FTest | None
    linearity: str
    critical_value: float
    detection_limit: float
    quantification_limit: float
    limits_basis: str
    unknowns: tuple[Unknown, ...]
    excluded: tuple[UnusedReading, ...]
    x_range: tuple[float, float]
    level: float
    file_name: str | None
    sha256: str
    notes: tuple[str, ...]
    _shared: Shared = field(repr=False, compare=False)
    _band: Floats = field(repr=False, compare=False)
    """For figures, in the units of the line: a grid of x, and how far below and above the line a reading may lie."""

    @property
    def covariance(self) -> Floats:
        """The covariance matrix of the unknowns' values. They all share the line's error, so it is not diagonal."""
        left, right, block = self._shared
        matrix: Floats = left @ right.T
        matrix[: len(block), : len(block)] += block
        matrix = (matrix + matrix.T) / 2
        np.fill_diagonal(matrix, [each.se**2 for each in self.unknowns])
        return matrix

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain Python values.

        Returns
        -------
        dict
            By name. `covariance` is a list of rows, or None for more than 500 unknowns.
        """
        matrix = self.covariance.tolist() if len(self.unknowns) <= _MOST_IN_MATRIX else None
        return public_fields(self) | {"covariance": matrix}

    def to_frame(self, kind: str = "polars") -> Any:
        """Return the unknowns as a table.

        Parameters
        ----------
        kind : {"polars", "pandas", "pyarrow"}, default "polars"
            The kind of frame.

        Returns
        -------
        data frame
            A row for each unknown, with the attributes of `Unknown`. The marks are joined by semicolons.
        """
        import polars as pl

        rows = [
            (each.name, each.n, *(getattr(each, name) for name in _NUMBERS), "; ".join(each.marks) or None)
            for each in self.unknowns
        ]
        schema = {"name": str, "n": int} | dict.fromkeys(_NUMBERS, float) | {"marks": str}
        return FrameKind().convert(pl.DataFrame(rows, schema, orient="row"), kind)

    def __str__(self) -> str:
        from obliq.show.calibration.text import describe_calibration

        return describe_calibration(self)


@dataclass(frozen=True, kw_only=True)
class Calibrations(_Report, Mapping[Any, Calibration]):
    """A calibration for each analyte, as `calibrate` returns with `by`. It is a mapping from labels to them.

    Attributes
    ----------
    by_name : str
        What the labels are.
    studies : dict
        Each `Calibration` by its label, in the order of the input. With several keys a label is a tuple.
    refusals : dict
        For each label that has no calibration, the reason.
    notes : tuple of str
        What a reader should know about the labels.

    Examples
    --------
    >>> from obliq import calibrate
    >>> x, y = [1, 2, 3, 1, 2, 3], [2.1, 3.9, 6.1, 10.2, 19.9, 30.1]
    >>> metals = calibrate(x, y, by=["Cd", "Cd", "Cd", "Pb", "Pb", "Pb"])
    >>> round(metals["Pb"].fit.slope, 2)
    9.95
    """

    by_name: str
    studies: dict[Any, Calibration]
    refusals: dict[Any, str]
    notes: tuple[str, ...]

    def __getitem__(self, label: Any) -> Calibration:
        return self.studies[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.studies)

    def __len__(self) -> int:
        return len(self.studies)

    @staticmethod
    def name_of(label: Any) -> str:
        """Return a label as text, as reports and tables have it."""
        return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain Python values.

        Returns
        -------
        dict
            By name. The labels are text here, so that JSON can hold them.
        """
        return {
            "by_name": self.by_name,
            "studies": {self.name_of(label): study.to_dict() for label, study in self.studies.items()},
            "refusals": {self.name_of(label): reason for label, reason in self.refusals.items()},
            "notes": list(self.notes),
        }

    def to_frame(self, kind: str = "polars") -> Any:
        """Return the unknowns of all the calibrations as one table.

        Parameters
        ----------
        kind : {"polars", "pandas", "pyarrow"}, default "polars"
            The kind of frame.

        Returns
        -------
        data frame
            As `Calibration.to_frame` gives it, after a column of the labels.
        """
        import polars as pl

        frames = [study.to_frame() for study in self.studies.values()]
        labels = [self.name_of(label) for label, study in self.studies.items() for _ in study.unknowns]
        name = f"{self.by_name} (by)" if self.by_name in frames[0].columns else self.by_name
        return FrameKind().convert(pl.concat(frames).insert_column(0, pl.Series(name, labels, pl.String)), kind)

    def __str__(self) -> str:
        from obliq.show.calibration.text import describe_calibrations

        return describe_calibrations(self)
