"""Covariance matrices between points, from arrays or files, checked once."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.data.sample import Sample
from obliq.data.units import convert, unit_of
from obliq.data.values import as_floats
from obliq.errors import ObliqError

# Time grows as the cube of the number of points, and memory as its square.
MOST_POINTS = 3_000
# A matrix that was written with six digits is out by this much, as correlations.
_ROUNDED = 1e-5


class Matrices(NamedTuple):
    """Of the same points. None stands for zeros."""

    x: Floats | None
    y: Floats | None
    xy: Floats | None
    """Its entry [i, j] is the covariance of the errors in xᵢ and yⱼ."""

    def variances(self) -> tuple[Floats, ...]:
        """The three diagonals."""
        size = max(len(each) for each in self if each is not None)
        return tuple(np.zeros(size) if each is None else np.diagonal(each) for each in self)

    def mixed(self, of_x: float, of_y: float) -> Floats:
        """The covariance of of_x·x + of_y·y."""
        first, *others = (
            factor * each
            for factor, each in ((of_x * of_x, self.x), (of_y * of_y, self.y), (of_x * of_y, self.xy))
            if each is not None
        )
        for each in others:
            first += each
        return first if self.xy is None else first + others[-1].T

    def with_mix(self, of_x: float, of_y: float, values: Floats) -> tuple[Floats, Floats]:
        """The covariances of x, and of y, with of_x·x + of_y·y, each times a column."""
        x, y, xy = (0 * values if each is None else each @ values for each in self)
        yx = 0 * values if self.xy is None else values @ self.xy
        return of_x * x + of_y * xy, of_x * yx + of_y * y

    def scaled(self, per_x: Any, per_y: Any) -> "Matrices":
        """For errors that are multiplied by these numbers, or by one for each point."""
        pairs = (per_x, per_x), (per_y, per_y), (per_x, per_y)
        return Matrices(
            *(
                None if each is None else each * np.reshape(a, (-1, 1)) * b
                for each, (a, b) in zip(self, pairs, strict=True)
            )
        )


class Given(NamedTuple):
    """The matrices as the user gave them."""

    matrices: Matrices
    units: tuple[Any, Any, Any]

    @classmethod
    def checked(cls, x_cov: Any, y_cov: Any, xy_cov: Any) -> "Given":
        given = {"x_cov": x_cov, "y_cov": y_cov, "xy_cov": xy_cov}
        found = {name: matrix for name, each in given.items() if (matrix := _as_matrix(each, name)) is not None}
        if not found.keys() - {"xy_cov"}:
            raise ObliqError("`x_cov` and `y_cov` are both 0, which leaves no error at all. Give at least one matrix.")
        (first, size), *others = ((name, len(each)) for name, each in found.items())
        for name, other in others:
            if other != size:
                raise ObliqError(
                    f"`{first}` is {size} by {size} and `{name}` is {other} by {other}. "
                    "Give each a row and a column for every point."
                )
        present = np.flatnonzero(~np.isnan(sum(np.diagonal(each) for each in found.values())))
        used = {name: each if len(present) == size else each[np.ix_(present, present)] for name, each in found.items()}
        for name, matrix in used.items():
            _check(matrix, name, present + 1)
        if "xy_cov" in used:
            _check_together(*(used.get(name, 0 * used["xy_cov"]) for name in given))
        x, y, xy = map(found.get, given)
        x, y = (None if each is None else (each + each.T) / 2 for each in (x, y))
        return cls(Matrices(x, y, xy), (unit_of(x_cov), unit_of(y_cov), unit_of(xy_cov)))

    @property
    def column(self) -> str:
        """The sample's column that says which row of the matrices each point has."""
        return "x_cov" if self.matrices.y is None else "y_cov"

    def row_numbers(self) -> Floats:
        """NaN where a variance is missing, so that the point is dropped."""
        variances = sum(self.matrices.variances())
        return np.where(np.isnan(variances), np.nan, np.arange(np.size(variances)))

    def of(self, sample: Sample) -> Matrices:
        """For the rows of a complete sample, in the original units of its variables."""
        rows, (x, y) = sample.columns[self.column].astype(np.intp), (scale.unit for scale in sample.scales)
        found = []
        for name, matrix, unit, pair in zip(
            Matrices._fields, self.matrices, self.units, ((x, x), (y, y), (x, y)), strict=True
        ):
            if matrix is not None and not np.array_equal(rows, np.arange(len(matrix))):
                matrix = matrix[np.ix_(rows, rows)]
            if matrix is not None and unit is not None:
                target = None if any(each is None for each in pair) else pair[0] * pair[1]
                matrix = convert(matrix, unit, target, f"`{name}_cov`", difference=True)
            found.append(matrix)
        return Matrices(*found)


def is_zero(given: Any) -> bool:
    return given is None or (np.isscalar(given) and given in (0, "0"))


def _as_matrix(given: Any, name: str) -> Floats | None:
    if is_zero(given):
        return None
    is_file = isinstance(given, str | os.PathLike)
    if not is_file and hasattr(given, "__len__"):
        _require_size(np.shape(given)[:1] if hasattr(given, "shape") else (len(given),), name)
    matrix = _read(Path(given), name) if is_file else as_floats(given, f"`{name}`")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        shape = " by ".join(map(str, matrix.shape)) + " values" if matrix.ndim else "one number"
        raise ObliqError(
            f"`{name}` has {shape}. Give a square matrix with a row and a column for every point, or 0 for no error. "
            "If the points share no errors, use york."
        )
    return np.array(matrix)


def _require_size(rows: tuple[int, ...], name: str) -> None:
    if rows and rows[0] > MOST_POINTS:
        raise ObliqError(
            f"`{name}` is for {rows[0]:,} points, and gls takes at most {MOST_POINTS:,}. "
            "If the errors are shared only within sets of points, use york with `cluster`."
        )


def _read(path: Path, name: str) -> Floats:
    """A NumPy file, or a table that may have a header and a first column of labels."""
    from obliq.io.opening import open_table

    if not path.is_file():
        raise ObliqError(f"`{name}` is {str(path)!r}, which is no file. Give a file that holds the matrix, or 0.")
    if path.suffix.lower() == ".npy":
        try:
            stored = np.load(path, mmap_mode="r")
        except (ValueError, EOFError, OSError):
            raise ObliqError(f"`{name}`: {str(path)!r} holds no array of numbers. Save it with numpy.save.") from None
        _require_size(stored.shape[:1], name)
        return as_floats(np.array(stored), f"`{name}`")
    try:
        try:
            names = (table := open_table(path, keep_all=True)).names
        except ObliqError:  # A frame's numbered columns could be a row. If they are one, the matrix is not square.
            names = (table := open_table(path, keep_all=True, header=1)).names
        _require_size((len(names) - 1,), name)
        rows = len(table.read(names[-1:]).values[0])
        columns = table.read(names[1:] if len(names) == rows + 1 else names).values
    except ObliqError as refusal:
        raise ObliqError(f"`{name}`: {refusal}") from None
    _require_size((rows,), name)
    return np.column_stack([as_floats(each, f"`{name}`") for each in columns])


def _check(matrix: Floats, name: str, numbers: Any) -> None:
    """`numbers` has each row's place in the matrix that was given, from 1."""

    def place(bad: Any) -> tuple[int, int, str]:
        i, j = np.unravel_index(bad.argmax(), bad.shape)
        return int(i), int(j), f"row {numbers[i]}, column {numbers[j]}"

    if (bad := ~np.isfinite(matrix)).any():
        raise ObliqError(f"`{name}` is missing or infinite in {place(bad)[2]}. Fill in the whole matrix, zeros too.")
    if name == "xy_cov":
        return
    if (bad := np.diagonal(matrix) < 0).any():
        raise ObliqError(
            f"`{name}` is not positive semi-definite: the variance in row {numbers[bad.argmax()]} is negative."
        )
    sd = np.sqrt(np.diagonal(matrix))
    if (bad := np.abs(matrix - matrix.T) > _ROUNDED * sd[:, None] * sd).any():
        i, j, where = place(bad)
        raise ObliqError(
            f"`{name}` is not symmetric: {where} is {matrix[i, j]:.6g}, and its mirror image is {matrix[j, i]:.6g}. "
            "Give the whole covariance matrix, and not one triangle of it."
        )
    if not _is_semidefinite(matrix):
        raise ObliqError(
            f"`{name}` is not positive semi-definite: it gives some combination of the points a negative variance. "
            "Check that it holds covariances, with the variances on its diagonal, and that it was not coarsely rounded."
        )


def _check_together(x: Floats, y: Floats, xy: Floats) -> None:
    if not _is_semidefinite(np.block([[x, xy], [xy.T, y]])):
        raise ObliqError(
            "`xy_cov` is too large for `x_cov` and `y_cov`: together they are not positive semi-definite. "
            "Check that its row i and column j hold the covariance of the errors in x of point i and y of point j."
        )


def _is_semidefinite(matrix: Floats) -> bool:
    """To within rounding. It is judged as correlations, so that a point with large errors hides no other."""
    from scipy.linalg.lapack import dpotrf

    sd = np.sqrt(np.diagonal(matrix))
    if matrix[sd == 0].any():
        return False
    sd = np.where(sd == 0, 1.0, sd)
    correlations = matrix / sd[:, None]
    correlations /= sd
    np.fill_diagonal(correlations, 1 + _ROUNDED * np.sqrt(len(sd)))
    return bool(dpotrf(correlations.T, overwrite_a=True, clean=False)[1] == 0)
