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

_OF_INTERVALS = ("slope_se", "intercept_se", "slope_intercept_cov", "slope_ci", "intercept_ci")
_OF_SOME_METHODS = ("direction", "mswd", "mswd_p_value", "scatter", "scatter_ci", "failed_resamples")
NUMBERS = ("slope", "intercept", *_OF_INTERVALS, "center", *_OF_SOME_METHODS, "n", "n_dropped")


@dataclass(frozen=True, kw_only=True, eq=False)
class Fits:
    """Many lines. Each number of `Fit` is an array here, and each pair is a pair of arrays: `low, high = slope_ci`.

    Where there is no line, the numbers are NaN and `status` says why.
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
    extras: dict[str, Floats]
    n: NDArray[np.int64]
    n_dropped: NDArray[np.int64]
    n_omitted: NDArray[np.int64] | None = None
    """None unless `omit` was given."""
    interval: str | None
    level: float
    log: str | None
    through: tuple[float, float] | None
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
        """Of the groups, sorted: tuples where there are several columns. None for other fits than groups."""
        return None if self._keys is None else key_array(self._keys)

    @property
    def key_names(self) -> tuple[str, ...]:
        return () if self._keys is None else tuple(self._keys.columns)

    @cached_property
    def status(self) -> NDArray[Any]:
        """For each fit, "ok" or why there is no line."""
        return np.asarray(np.array(self._statuses, dtype=object)[self._codes], dtype=object)

    def __len__(self) -> int:
        return len(self.slope) if self.slope.ndim else 1

    def to_frame(self, kind: str | None = None) -> Any:
        """One row for each fit, as "pandas", "polars" or "pyarrow": by default the kind given, or else Polars."""
        return self._frame_kind.convert(self._table(), kind)

    def to_dict(self) -> dict[str, Any]:
        """The fields, as plain Python values, with a list for each array."""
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
            elif isinstance(value, np.ndarray) and (self.interval or name not in _OF_INTERVALS):
                columns[name] = value
        columns |= self.extras
        table: dict[str, Any] = {name: np.reshape(values, -1)[rows] for name, values in columns.items()}
        table["status"] = pl.Series(self._statuses).gather(self._codes.ravel()[rows])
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
