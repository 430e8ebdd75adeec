"""What a fit says of each row."""

from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.data.gather import gather
from obliq.fitting.result import Fit
from obliq.methods.base import Method


def point_columns(fit: Fit, method: Method, data: Any) -> dict[str, Floats]:
    """One value for each row of the table that was fitted; NaN for a row with something missing."""
    given = gather(fit.x_name, fit.y_name, data=data, **method.per_point())
    sample = given.complete()
    # A row that only its count kept out of a log fit may hold anything.
    usable = np.all([sample.columns[axis] > 0 for axis in fit.log or ""], axis=0)
    x, y = np.where(usable, sample.x, np.nan), np.where(usable, sample.y, np.nan)
    errors = method.error_ellipses(sample)
    foot = fit.project(x, y, **errors)
    columns = {
        "projected_x": foot.x,
        "projected_y": foot.y,
        "residual": fit.residuals(x, y, **errors),
        "vertical_residual": np.full(len(x), np.nan) if np.isinf(fit.slope) else fit.residuals(x, y, "y"),
    }
    columns = {"x": given.x, "y": given.y} | {name: sample.by_input_row(values) for name, values in columns.items()}
    return columns if fit.chi2_shares is None else columns | {"chi2_share": fit.chi2_shares}
