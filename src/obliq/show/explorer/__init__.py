"""The explorer: one offline page on which a line follows its direction of projection."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from obliq.core.solver import ERROR_ELLIPSE
from obliq.fitting.moments import Moments
from obliq.methods.base import Method
from obliq.methods.classical import Oblique
from obliq.methods.deming import Deming
from obliq.methods.moment.estimate import MomentEstimate
from obliq.show.dates import date_axes
from obliq.show.explorer.scene import Stage
from obliq.show.layout import printable
from obliq.show.numbers import format_number
from obliq.show.pages import render_page

_LABELS = {"y-on-x": "y on x", "x-on-y": "x on y", "sma": "SMA", "ranged-ma": "Ranged MA"}


def explorer_page(scene: Stage, command: str, flags_of: Callable[[Method], str], *, from_stdin: bool = False) -> str:
    """`command` reads the data, and `flags_of` gives what must follow it to fit one method. Both are shell text."""
    sample, base = scene.sample, scene.base
    moments = Moments(base.solved.cloud)
    x_sd, _, residual_sd = moments.y_given_x()
    names = {
        axis: ("log₁₀({})" if scale.is_log else "{}").format(
            printable(scale.titled(sample.variables.labels.get(axis, axis)))
        )
        for axis, scale in zip("xy", sample.scales, strict=True)
    }
    buttons = [
        {"name": method.name, "label": _LABELS.get(method.name, method.name.capitalize()), "assumes": method.assumes}
        | ({"refusal": line} if isinstance(line, str) else _line(line) | {"flags": flags_of(method)})
        for method, line in scene.lines.items()
    ]
    x, y = np.append(sample.x[scene.drawn], scene.omitted.x), np.append(sample.y[scene.drawn], scene.omitted.y)
    # In the solver's whitened frame, where five decimals are finer than a pixel whatever the units and offsets.
    whitened = np.column_stack([base.line.run_to(x) / x_sd, base.line.steps(x, y, 0.0, 1.0) / residual_sd])
    data = {
        "cloud": {
            "n": base.n,
            "center": base.line.center,
            "xSd": x_sd,
            "slope": base.line.slope,
            "residualSd": residual_sd,
        },
        "points": whitened[: len(scene.drawn)].round(5).tolist(),
        "omitted": whitened[len(scene.drawn) :].round(5).tolist(),
        "counts": None if sample.counts is None else sample.counts[scene.drawn].tolist(),
        "names": names,
        "dates": date_axes(sample),
        "buttons": buttons,
        "start": scene.start.name,
        "assumes": {method.name: method.assumes for method in (Oblique, Deming)},
        "command": command,
    }
    r = format_number(moments.r, min(1 - abs(moments.r), 0.1)).replace("-", "−")
    anchored = base.anchor is not None
    return render_page("explorer/page.html", data=data, notes=scene.notes, r=r, anchored=anchored, stdin=from_stdin)


def _line(estimate: MomentEstimate) -> dict[str, Any]:
    rule, solution = estimate.solved.rule, estimate.solved.solution
    line: dict[str, Any] = {"slope": solution.slope, "tilt": solution.tilt, "direction": estimate.direction}
    if rule.kind == ERROR_ELLIPSE and rule.x_error:
        sd_ratio = math.hypot(rule.shared, rule.y_error) / rule.x_error
        line["errors"] = {"lam": sd_ratio * sd_ratio, "mu": rule.shared / rule.x_error}
    return line
