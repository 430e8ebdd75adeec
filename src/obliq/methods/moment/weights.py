"""Relative weights: those of the rows, and what they imply for a new reading at any x."""

from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.line import Line
from obliq.data.sample import Sample
from obliq.data.scales import Scales
from obliq.data.values import as_number, is_many
from obliq.errors import ObliqError
from obliq.methods.clouds import Clouds

# Each rule has the variable that the variance follows, and the power of it.
RULES = {"1/x": ("x", 1), "1/x2": ("x", 2), "1/y": ("y", 1), "1/y2": ("y", 2)}

# A weight this far below the largest still leaves its squares within float64.
_WIDEST_RATIO = 1e100
# A fit keeps the weights of at most this many levels of x.
_MOST_LEVELS = 256


def checked_weights(weights: Any) -> Any:
    """A rule in its plain spelling, a column's name, one number, or the values as they came."""
    if isinstance(weights, str):
        plain = weights.casefold().replace("²", "2").translate(dict.fromkeys(map(ord, " ^*")))
        return plain if plain in RULES else weights
    if is_many(weights):
        return weights
    if (number := as_number(weights, "weights")) <= 0:
        raise ObliqError(f"`weights` is {number:g}. Give positive values, a column, or one of {', '.join(RULES)}.")
    return number


def row_weights(clouds: Clouds, rule: str | None) -> Floats:
    """Of each row, with a mean of 1 over the points of its cloud. Without a rule they are the column "weights"."""
    sample = clouds.sample
    argument, power = RULES[rule] if rule else ("weights", -1)
    levels = _original(sample, argument)
    # A least level that is not positive, or NaN in a cloud with no rows, spoils only its own cloud.
    with np.errstate(all="ignore"):
        heaviest = clouds.reduce(np.minimum if rule else np.maximum, levels)
        weights = np.where(levels > 0, (clouds.by_row(heaviest) / levels) ** power, 0.0)
        if clouds.needs_checks(clouds.reduce(np.minimum, weights) < 1 / _WIDEST_RATIO):
            _refuse(sample, levels, weights, rule)
        mean = clouds.reduce(np.add, weights * clouds.counts) / clouds.n
        return weights / clouds.by_row(mean)  # type: ignore[no-any-return]


def _original(sample: Sample, argument: str) -> Floats:
    column = sample.columns[argument]
    return column if argument == "weights" else getattr(sample.scales, argument).back(column)


def _refuse(sample: Sample, levels: Floats, weights: Floats, rule: str | None) -> None:
    if rule is None:
        argument, way_out = "weights", "Give positive weights. To leave a row out, use `omit`."
    else:
        argument = RULES[rule][0]
        way_out = f"The weight {rule} needs positive values. Leave the row out with `omit`, or give `weights` a column."
    sample.refuse_rows(levels <= 0, argument, "not positive", way_out)
    way_out = f"Its weight is less than {1 / _WIDEST_RATIO:g} of the largest. Check it, or leave the row out."
    sample.refuse_rows(weights < 1 / _WIDEST_RATIO, argument, "out of all proportion", way_out)


class RuledScatter(NamedTuple):
    """s/√w under a rule. Below the lowest point it stays as it is there, since no real scatter falls to 0."""

    rule: str
    scales: Scales
    lowest: float
    sd_at_lowest: float

    def sd_at(self, line: Line, x: Any) -> Any:
        axis, power = RULES[self.rule]
        level = self.scales.x.back(x) if axis == "x" else self.scales.y.back(line.y_at(x))
        return self.sd_at_lowest * np.maximum(level / self.lowest, 1.0) ** (power / 2)


class TabulatedScatter(NamedTuple):
    """s/√w for weights that came as values: interpolated between the levels of x, and constant beyond them."""

    levels: Floats
    sds: Floats

    def sd_at(self, line: Line, x: Any) -> Any:
        if (lowest := self.levels[0]) <= 0:
            return np.interp(x, self.levels, self.sds)
        # Straight lines between logarithms follow any power of x exactly.
        return np.exp(np.interp(np.log(np.maximum(x, lowest)), np.log(self.levels), np.log(self.sds)))


def scatter_by_weight(sample: Sample, weights: Floats, rule: str | None, sd: float) -> RuledScatter | TabulatedScatter:
    """`sd` is that of a point whose weight is 1."""
    if rule is not None:
        levels = _original(sample, RULES[rule][0])
        return RuledScatter(rule, sample.scales, float(levels.min()), sd / float(np.sqrt(weights.max())))
    step = 1 + len(weights) // _MOST_LEVELS**2
    x, counts = sample.x[::step], np.ones(len(weights))[::step] if sample.counts is None else sample.counts[::step]
    distinct, codes = np.unique(x, return_inverse=True)
    codes = codes * min(len(distinct), _MOST_LEVELS) // len(distinct)
    sizes = np.bincount(codes, counts)
    levels, variances = (np.bincount(codes, counts * each) / sizes for each in (x, 1 / weights[::step]))
    return TabulatedScatter(levels, np.maximum(sd * np.sqrt(variances), np.finfo(float).tiny))
