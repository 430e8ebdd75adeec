"""What a fit says of each row."""

from typing import Any

import numpy as np

from obliq.data.gather import gather
from obliq.fitting.result import Fit
from obliq.methods.base import Method


def point_columns(fit: Fit, method: Method, data: Any, omit: Any = None) -> dict[str, Any]:
    """One value for each row of the table that was fitted; NaN for a row with something missing.

    An omitted row has its reason, and its place beside the line that the others give.
    """
    given = gather(fit.x_name, fit.y_name, data=data, omit=omit, **method.reading())
    sample = given.complete()
    # A row that only its count kept out of a log fit may hold anything.
    usable = np.all([sample.columns[axis] > 0 for axis in fit.log or ""], axis=0)
    x, y = np.where(usable, sample.x, np.nan), np.where(usable, sample.y, np.nan)
    errors = method.error_ellipses(sample)
    found = {"x": given.provenance.by_input_row(given.x), "y": given.provenance.by_input_row(given.y)}
    found |= {name: sample.provenance.by_input_row(values) for name, values in _beside(fit, x, y, errors).items()}
    columns: dict[str, Any] = found if fit.chi2_shares is None else found | {"chi2_share": fit.chi2_shares}
    if (omitted := given.provenance.omitted) is None:
        return columns
    reasons = dict(zip(omitted.rows.tolist(), omitted.reasons, strict=True))
    columns["omitted"] = [reasons.get(row) for row in range(len(found["x"]))]
    if len(omitted.rows):
        has_place = ~np.isnan(omitted.on_scales(fit._scales)[0])
        x, y = (np.where(has_place, omitted.columns[axis], np.nan) for axis in "xy")
        # An omitted row's errors were never checked, so they cannot give it a direction of its own.
        beside = _beside(fit, x, y, {})
        beside = {"vertical_residual": beside["vertical_residual"]} if errors else beside
        for name, values in ({axis: omitted.columns[axis] for axis in "xy"} | beside).items():
            columns[name][omitted.rows] = values
    return columns


def _beside(fit: Fit, x: Any, y: Any, errors: dict[str, Any]) -> dict[str, Any]:
    foot = fit.project(x, y, **errors)
    return {
        "projected_x": foot.x,
        "projected_y": foot.y,
        "residual": fit.residuals(x, y, **errors),
        "vertical_residual": np.full(len(x), np.nan) if np.isinf(fit.slope) else fit.residuals(x, y, "y"),
    }
