"""A method that is another one, with something more known about the line."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from obliq.core.summary import Summary
from obliq.data.sample import Sample
from obliq.data.variables import Variables
from obliq.errors import ObliqError
from obliq.methods.base import Anchor, Estimate, Method
from obliq.methods.request import Request

_TAKEN_OVER = ("name", "assumes", "intervals", "is_from_ranks", "knows_dependence", "per_point", "parameters")


@dataclass(frozen=True, eq=False)
class Wrapper(Method):
    inner: Method
    takes_counts = True

    def __post_init__(self) -> None:
        vars(self).update({name: getattr(self.inner, name) for name in _TAKEN_OVER})

    def check(self, variables: Variables, anchor: Anchor) -> None:
        self.inner.check(variables, anchor)

    def request(self, *asked: Any, **named: Any) -> Request:
        return self.inner.request(*asked, **named)

    def reading(self) -> dict[str, Any]:
        return self.inner.reading()

    def error_ellipses(self, sample: Sample) -> dict[str, Any]:
        return self.inner.error_ellipses(sample)

    def estimate_moments(self, cloud: Summary, variables: Variables, anchor: Anchor) -> Estimate:
        """Four points, each counted n/4 times, have any moments. The line and its exact interval need no more."""
        if cloud.n < 2 and anchor is not None:
            raise ObliqError("`through_sd` is weighed against the number of points. Give n when making the moments.")
        run = math.sqrt(cloud.x_ss / cloud.n) * np.array([-1.0, -1.0, 1.0, 1.0])
        rise = cloud.slope * run + math.sqrt(cloud.residual_ss / cloud.n) * np.array([-1.0, 1.0, -1.0, 1.0])
        x, y = cloud.origin_x + (cloud.offset_x + run), cloud.origin_y + (cloud.offset_y + rise)
        return self.estimate(Sample.of(variables, x=x, y=y, counts=np.full(4, cloud.n / 4)), anchor)
