"""Alexander and Govern's (1994) test that several measurements, each with an estimated error, are of one value.

Each one's distance from the weighted mean, in its own errors, is a t. That is turned into the normal deviate of the
same probability, and the sum of the squares is χ². Arrays are shaped as in `slopes`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats


class Outcome(NamedTuple):
    """Of one test, for each comparison. The p-value is NaN where there was nothing to compare."""

    statistic: Any
    df: Any
    p_value: Any

    @classmethod
    def of(cls, statistic: Any, df: Any) -> "Outcome":
        from scipy.special import chdtrc

        return cls(statistic, df, np.where(df > 0, chdtrc(df, statistic), math.nan))


class Quantity(NamedTuple):
    """One number for each group. A group whose error is infinite has no part in a test."""

    values: Floats
    errors: Floats
    df: Floats

    @property
    def count(self) -> Any:
        return np.isfinite(self.errors).sum(axis=-1)

    def standardised(self, values: Floats) -> Any:
        """Distances from the weighted mean, in each group's errors."""
        return (values - (shares_of(self.errors) * values).sum(axis=-1, keepdims=True)) / self.errors

    def all_equal(self) -> Outcome:
        return Outcome.of(squared_deviates(self.standardised(self.values), self.df).sum(axis=-1), self.count - 1)


def shares_of(errors: Floats) -> Any:
    """Weights by inverse variance, which add up to 1, or to 0 if no error is known."""
    weights = np.where(errors < math.inf, errors.min(axis=-1, keepdims=True) / errors, 0.0) ** 2
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1.0)


def squared_deviates(t: Any, df: Any) -> Any:
    """The square of the normal deviate that is as unlikely as each t. Where that underflows, a close formula serves."""
    from scipy.special import ndtri, stdtr

    tail = stdtr(df, -np.abs(t))
    return np.where(tail > 0, ndtri(tail) ** 2, (df - 0.5) * np.log1p(t * t / df))


def known(errors: Any) -> Any:
    """An error of 0 or NaN says nothing."""
    return np.where(errors > 0, errors, math.inf)
