"""The result of many fits."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from obliq.arrays import Floats
from obliq.data.frames import FrameKind, key_array, plain_keys
from obliq.fitting.plain import public_fields

if TYPE_CHECKING:
    import polars as pl

_INTERVAL_FIELDS = ("slope_se", "intercept_se", "slope_intercept_cov", "slope_ci", "intercept_ci")
_OPTIONAL_FIELDS: tuple[str, ...] = ("direction", "mswd", "mswd_p_value", "scatter", "scatter_ci", "failed_resamples")
_OPTIONAL_FIELDS += ("n_clusters", "effective_n")
NUMBERS = ("slope", "intercept", *_INTERVAL_FIELDS, "center", *_OPTIONAL_FIELDS, "n", "n_dropped")


@dataclass(frozen=True, kw_only=True, eq=False)
class Fits:
    """Many lines, as `fit_groups`, `fit_axis` and `fit_rolling` return them. Print it for a table.

    Each number of `Fit` is an array here, and each pair is a pair of arrays. `Fit` describes them in full.

    Attributes
    ----------
    slope, intercept, slope_se, intercept_se, slope_intercept_cov : ndarray
        The lines, with their standard errors and covariance. They are NaN where there is no line.
    slope_ci, intercept_ci, center : (ndarray, ndarray)
        The low and high confidence limits, and the x and y of a point on each line.
    status : ndarray of str
        For each fit, "ok" or why there is no line.
    keys, key_names
        The groups' keys, and the names of their columns.
    direction, mswd, mswd_p_value, scatter, scatter_ci, failed_resamples, n_clusters, effective_n
        Arrays for the methods and intervals that have them, and otherwise None.
    extras : dict of ndarray
        The answers to `ask`, and further results of a method from outside the package, by name.
    n, n_dropped, n_omitted : ndarray of int
        The points used, and the rows incomplete or omitted. `n_omitted` is None unless `omit` was given.
    method, assumes, parameters, interval, level, log, through, x_name, y_name, x_unit, y_unit
        What was done, which is common to all the lines.
    through_sd, slope_is_known
        The errors of the `through` point, and whether `slope` was given.
    notes : tuple of str
        The commonest kinds of note, each with the first fit that it applies to.

    Examples
    --------
    >>> from obliq import fit_groups
    >>> fits = fit_groups([1, 2, 3, 1], [2, 4, 6, 5], "orthogonal", by=["a", "a", "a", "b"])
    >>> len(fits), fits.slope.tolist(), fits.status.tolist()
    (2, [2.0, nan], ['ok', 'too few points'])
    >>> low, high = fits.slope_ci
    """

    method: str
    assumes: str
    parameters: dict[str, Any]
    slope: Floats
    intercept: Floats
    slope_se: Floats
    intercept_se: Floats
    slope_intercept_cov: Floats
    slope_ci: tuple[Floats, Floats]
    intercept_ci: tuple[Floats, Floats]
    center: tuple[Floats, Floats]
    direction: Floats | None = None
    mswd: Floats | None = None
    mswd_p_value: Floats | None = None
    scatter: Floats | None = None
    scatter_ci: tuple[Floats, Floats] | None = None
    failed_resamples: Floats | None = None
    n_clusters: Floats | None = None
    effective_n: Floats | None = None
    extras: dict[str, Floats]
    n: NDArray[np.int64]
    n_dropped: NDArray[np.int64]
    n_omitted: NDArray[np.int64] | None = None
    interval: str | None
    level: float
    log: str | None
    through: tuple[float, float] | None
    through_sd: tuple[float, float] | None = None
    slope_is_known: bool = False
    x_name: str
    y_name: str
    x_unit: str | None
    y_unit: str | None
    notes: tuple[str, ...]
    _keys: "pl.DataFrame | None" = field(repr=False)
    _codes: NDArray[np.int8] = field(repr=False)
    _statuses: tuple[str, ...] = field(repr=False)
    _frame_kind: FrameKind = field(repr=False)

    @cached_property
    def keys(self) -> NDArray[Any] | None:
        """The groups' keys, sorted, as tuples where there are several columns. It is None unless groups were fitted."""
        return None if self._keys is None else key_array(self._keys)

    @property
    def key_names(self) -> tuple[str, ...]:
        """The names of the columns that hold the keys. It is empty unless groups were fitted."""
        return () if self._keys is None else tuple(self._keys.columns)

    @cached_property
    def status(self) -> NDArray[Any]:
        """For each fit, "ok" or why there is no line."""
        return np.asarray(np.array(self._statuses, dtype=object)[self._codes], dtype=object)

    def __len__(self) -> int:
        return len(self.slope) if self.slope.ndim else 1

    def to_frame(self, kind: str | None = None) -> Any:
        """Return a data frame with one row for each fit.

        Parameters
        ----------
        kind : {"pandas", "polars", "pyarrow"}, optional
            By default, the kind that the data came in, or else Polars.

        Returns
        -------
        data frame
            The keys, the numbers and `status`. A pair becomes two columns, such as slope_low and slope_high.

        Examples
        --------
        >>> from obliq import fit_groups
        >>> fits = fit_groups([1, 2, 3, 1], [2, 4, 6, 5], "orthogonal", by=["a", "a", "a", "b"])
        >>> fits.to_frame()["n"].to_list()
        [3, 1]
        """
        return self._frame_kind.convert(self._table(), kind)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain Python values.

        Returns
        -------
        dict
            By name, with a list for each array and each pair.

        Examples
        --------
        >>> from obliq import fit_groups
        >>> fits = fit_groups([1, 2, 3, 1], [2, 4, 6, 5], "orthogonal", by=["a", "a", "a", "b"])
        >>> fits.to_dict()["keys"]
        ['a', 'b']
        """
        keys = None if self._keys is None else plain_keys(self._keys)
        return {"keys": keys, "key_names": list(self.key_names), "status": self.status.tolist()} | public_fields(self)

    def __str__(self) -> str:
        from obliq.show.many import describe_fits

        return describe_fits(self)

    def _repr_html_(self) -> str:
        from obliq.show.many import fits_html

        return fits_html(self)

    def _table(self, rows: slice | NDArray[np.int64] = slice(None)) -> "pl.DataFrame":
        import polars as pl

        columns: dict[str, NDArray[Any]] = {}
        for name in (*NUMBERS, "n_omitted"):
            value = getattr(self, name)
            if isinstance(value, tuple) and (self.interval or name == "center"):
                ends = ("x", "y") if name == "center" else ("low", "high")
                columns |= {f"{name.removesuffix('_ci')}_{end}": part for end, part in zip(ends, value, strict=True)}
            elif isinstance(value, np.ndarray) and (self.interval or name not in _INTERVAL_FIELDS):
                columns[name] = value
        columns |= self.extras
        table: dict[str, Any] = {name: np.reshape(values, -1)[rows] for name, values in columns.items()}
        table["status"] = pl.Series(self._statuses, dtype=pl.Enum(self._statuses)).gather(self._codes.ravel()[rows])
        labels: dict[str, Any] = {}
        if self._keys is not None:
            for key in self._keys:
                name = key.name
                while name in table or name in labels:
                    name = f"by_{name}"
                labels[name] = key[rows]
        elif self.slope.ndim > 1:
            places = np.unravel_index(np.arange(self.slope.size)[rows], self.slope.shape)
            labels = {f"index_{axis}": index for axis, index in enumerate(places)}
        return pl.DataFrame(labels | table)
