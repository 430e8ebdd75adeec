"""How well each group's centroid is known, for the test of shift."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.spread import Changes, Spread
from obliq.core.summary import Summary
from obliq.data.sample import Sample
from obliq.studies.groups.members import FittedGroup
from obliq.studies.groups.positions import centroids_from_first


class Centroids(NamedTuple):
    """Measured from the first group's. The error of y is `lean` times that of x, and an independent rest."""

    x: Floats
    y: Floats
    x_se: Floats
    lean: Floats
    rest_se: Floats
    df: Floats

    @classmethod
    def of(cls, members: Sequence[FittedGroup], clouds: Summary, is_serial: bool) -> "Centroids":
        x, y = centroids_from_first(clouds)
        root = np.sqrt(clouds.n * (clouds.n - 1))
        errors = np.array([clouds.x_spread / root, clouds.slope, np.sqrt(clouds.residual_ss) / root, clouds.n - 1])
        for k, member in enumerate(members):
            variables = member.sample.variables
            if variables.has_clusters:
                keys, labels = np.unique(member.sample.columns["cluster"], return_inverse=True)
                x_se, pivot, rest_se, _ = Spread.of(left_out(member, labels), None).as_jackknife(len(keys))
                errors[:, k] = x_se, -pivot, rest_se, max(len(keys) - 1, 1)
            elif is_serial or variables.time == "asked":
                run = rows_per_point(member.points, member.points.x, is_serial)
                errors[[0, 2], k] *= math.sqrt(run)
                errors[3, k] = max(errors[3, k] / run, 2)
        return cls(x, y, *errors)

    def among(self, groups: Any) -> "Centroids":
        return Centroids(*(values[groups] for values in self))

    def error_of(self, of_x: Any, of_y: Any) -> Any:
        return np.hypot((of_x + of_y * self.lean) * self.x_se, of_y * self.rest_se)


def left_out(member: FittedGroup, labels: Indexes) -> Changes:
    """How the centroid's x and y move without each cluster."""
    sample, cloud = member.points, member.cloud
    assert cloud is not None
    repeats = sample.repeats
    x, y = (sample.x - cloud.origin_x) - cloud.offset_x, (sample.y - cloud.origin_y) - cloud.offset_y
    rest = np.bincount(labels, repeats) - cloud.n
    return Changes(np.bincount(labels, repeats * x) / rest, np.bincount(labels, repeats * y) / rest)


def rows_per_point(sample: Sample, values: Floats, is_serial: bool) -> float:
    """How many rows are worth one independent value, if the values drift as an autoregression does."""
    if sample.variables.time:
        values = values[np.argsort(sample.columns["time"], kind="stable")]
    values, rows = values - values.mean(), len(values)
    correlation = float(values[1:] @ values[:-1] / (values @ values))
    if not is_serial and correlation < 2 / math.sqrt(rows):
        return 1.0
    # The sample correlation of n values is too low by about (1 + 4ρ)/n.
    correlation = min(correlation + (1 + 4 * correlation) / rows, (rows - 1) / (rows + 1))
    return max((1 + correlation) / (1 - correlation), 1.0)
