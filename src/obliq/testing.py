"""The battery that every method must pass, for methods from outside the package too."""

import itertools
import pickle
from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from obliq.arrays import Floats
from obliq.errors import ObliqError
from obliq.fitting.many import fit_axis
from obliq.fitting.regression import fit
from obliq.fitting.result import Fit
from obliq.methods.base import Method
from obliq.methods.request import Interval

__all__ = ["check_method"]

Build = Callable[[Floats, Floats, bool, float], Method]

_NUMBERS = ("slope", "intercept", "slope_se", "intercept_se", "slope_ci", "intercept_ci", "n")


def check_method(method: Method | Build) -> set[str]:
    """Put a method through the battery, on simulated points. It raises `AssertionError` at the first fault.

    The line must keep the method's `promises`. It must not mind the order of the rows, missing rows, counts in place
    of repeats, pickling, or being fitted in a batch. Every pairing of options must work, or be refused by name.

    Parameters
    ----------
    method
        A method or, if its parameters must change with the data, a function of ``(x_sd, y_sd, swapped, ratio)`` that
        gives one: the errors of the points, whether x and y have changed places, and the factor by which a change of
        units has multiplied slopes.

    Returns
    -------
    set of str
        The changes that left the line the same, promised or not: "swap", "units" and "shift".

    Examples
    --------
    >>> import obliq
    >>> sorted(check_method(obliq.Orthogonal()))
    ['shift', 'swap']
    """
    battery = _Battery((lambda *_: method) if isinstance(method, Method) else method)
    kept = battery.check_promises()
    battery.check_rows()
    battery.check_batch()
    battery.check_options()
    return kept


class _Battery:
    def __init__(self, build: Build) -> None:
        self.build, self.rng = build, (rng := np.random.default_rng(20270102))
        level, x_sd, y_sd = rng.uniform(5, 20, 40), rng.uniform(0.2, 0.6, 40), rng.uniform(0.3, 0.9, 40)
        x, y = level + x_sd * rng.normal(size=40), 3 + 1.7 * level + (1 + y_sd) * rng.normal(size=40)
        # Multiples of 2⁻¹⁶, so that a shift by 10⁹ is exact.
        self.points = np.round(np.array([x, y, x_sd, y_sd]) * 2**16) / 2**16
        self.method = build(self.points[2], self.points[3], False, 1.0)

    def fit(self, points: Floats, swapped: bool = False, ratio: float = 1.0, **options: Any) -> Fit:
        return fit(points[0], points[1], self.build(points[2], points[3], swapped, ratio), resamples=199, **options)

    def check_promises(self) -> set[str]:
        points, at = self.points, np.array([6.0, 19.0])
        line, swapped = self.fit(points), self.fit(points[[1, 0, 3, 2]], True)
        scaled = self.fit(points * [[1e-3], [7], [1e-3], [7]], False, 7e3)
        shifted = self.fit(points + np.array([[1e9], [1e9], [0], [0]]))
        changed: dict[str, tuple[float, Any, Any]] = {
            "swap": (1 / swapped.slope, swapped.predict_x(at), line.slope_ci),
            "units": (scaled.slope / 7e3, scaled.predict(at * 1e-3) / 7, np.divide(scaled.slope_ci, 7e3)),
            "shift": (shifted.slope, shifted.predict(at + 1e9) - 1e9, shifted.slope_ci),
        }
        for change in self.method.promises:
            slope, heights, limits = changed[change]
            np.testing.assert_allclose(slope, line.slope, 1e-9, err_msg=f"The slope, under the change {change}")
            np.testing.assert_allclose(heights, line.predict(at), 0, 1e-6, err_msg=f"The height, under {change}")
            np.testing.assert_allclose(limits, line.slope_ci, 1e-7, err_msg=f"The limits, under {change}")
        return {change for change, (slope, _, _) in changed.items() if np.isclose(slope, line.slope, 1e-9, 0)}

    def check_rows(self) -> None:
        # A bootstrap draws other rows when they are in another order, and "auto" looks at that order.
        first = self.method.intervals[0]
        options: Any = {"interval": None if first in ("bootstrap", "bca") else first}
        points, counts = self.points, self.rng.integers(0, 4, 40)
        line = self.fit(points, **options)
        _assert_same(self.fit(self.rng.permutation(points, axis=1), **options), line, "Rows in another order")
        repeated = self.fit(np.repeat(points, counts, axis=1), **options)
        _assert_same(self.fit(points, counts=counts, **options), repeated, "Counts in place of repeats")
        gaps = np.array([[np.nan, 1], [1, np.nan], [1, 1], [1, 1]])
        holed = self.fit(np.insert(points, [0, 17], gaps, axis=1), **options)
        _assert_same(holed, line, "Missing rows", 1e-12)
        _require(holed.n_dropped == 2, "Missing rows are not counted.")
        copy = pickle.loads(pickle.dumps(line := self.fit(points)))
        _assert_same(copy, line, "A pickled fit", 0)
        np.testing.assert_array_equal(copy.band([7, 9]), line.band([7, 9]), "The band of a pickled fit")
        _require(pickle.loads(pickle.dumps(self.method)) == self.method, "A pickled method differs from itself.")

    def check_batch(self) -> None:
        x, y, x_sd, y_sd = self.points.reshape(4, 2, 20)
        both = fit_axis(x, y, self.build(x_sd, y_sd, False, 1.0), resamples=199)
        for half in range(2):
            found = np.hstack([np.asarray(getattr(both, name))[..., half] for name in _NUMBERS])
            expected = _numbers(self.fit(self.points.reshape(4, 2, 20)[:, half]))
            np.testing.assert_allclose(found, expected, 1e-7, err_msg="A fit in a batch")

    def check_options(self) -> None:
        counts, answers = np.arange(40) % 3 + 1, set[bytes]()
        pairings = itertools.product([None, counts], [None, (1, 4)], [None, "xy"], [None, *get_args(Interval)])
        for repeats, through, log, interval in pairings:
            asked = f"counts={repeats is not None}, {through=}, {log=}, {interval=}"
            try:
                line = self.fit(self.points, counts=repeats, through=through, log=log, interval=interval)
            except ObliqError as refusal:
                reasons = {"interval": interval not in (None, "auto"), "through": through, "log": log}
                _require(any(given and word in str(refusal) for word, given in reasons.items()), f"{asked}: {refusal}")
                continue
            (low, high), height = line.slope_ci, line.intercept + line.slope * (1 if log else 10)
            # Limits that hold those of another interval may be the same as them, and HC3's may need no adjustment.
            is_distinct = interval not in (None, "auto", "serial", "envelope", "hc3")
            faults = {
                "n is wrong": line.n != (40 if repeats is None else counts.sum()),
                "the line misses the point": through and not np.isclose(line.predict(1), 4),
                "predict is off the line": not np.isclose(line.predict(10), 10**height if log else height),
                "log is not heeded": (line.slope < 1.2) != bool(log),
                "another interval was used": interval not in ("auto", line.interval),
                "the limits are wrong": not (np.isnan(low) if interval is None else low < line.slope < high),
                "an option changes nothing": is_distinct and _numbers(line).tobytes() in answers,
            }
            for fault, is_found in faults.items():
                _require(not is_found, f"{asked}: {fault}.")
            answers |= {_numbers(line).tobytes()} if is_distinct else set()
        _require(bool(answers), "No interval works.")


def _numbers(line: Fit) -> Floats:
    return np.hstack([getattr(line, name) for name in _NUMBERS])


def _assert_same(found: Fit, expected: Fit, change: str, rtol: float = 1e-7) -> None:
    for name in (*_NUMBERS, "slope_intercept_cov", "direction", "mswd", "scatter", "scatter_ci"):
        if (value := getattr(expected, name)) is not None:
            np.testing.assert_allclose(getattr(found, name), value, rtol, err_msg=f"{change}: {name}")


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)
