"""A study's numbers, names and limits in a few words, as its sentences and its tables both have them."""

import math
from typing import Any

import numpy as np

from obliq.show.layout import short_labels
from obliq.show.numbers import format_number, format_range
from obliq.studies.agreement.findings import Difference, Limits, Test, TotalError
from obliq.studies.agreement.result import Agreement

_SMALLEST_P = 1e-4


def method_names(study: Agreement) -> list[str]:
    """Of x, and of y."""
    return short_labels([study.fit.x_name, study.fit.y_name])


def plain(value: float) -> str:
    return f"{value:z.10g}"


def estimate(value: float, limits: Limits) -> tuple[str, str]:
    """A value and its interval, to the third digit of the interval's width."""
    error = limits[1] - limits[0]
    if not 1e-10 * abs(value) < error < math.inf:
        error = abs(value) / 10
    return format_number(value, error), format_range(limits, error)


def difference_error(found: Difference) -> float:
    """The size that sets the digits of all of its numbers."""
    return found.mean_ci[1] - found.mean_ci[0] or abs(found.mean) / 10


def p_text(test: Test, floor: float = _SMALLEST_P) -> str:
    if math.isnan(test.p_value):
        return "n/a"
    return f"< {floor:.2g}" if test.p_value < floor * 1.01 else f"{test.p_value:#.2g}"


def identity_p(study: Agreement, test: Test) -> str:
    """A bootstrap cannot show a p-value below that of its last resample."""
    is_resampled = study.bias_interval in ("bootstrap", "bca")
    return p_text(test, max(2 / (study.resamples + 1), _SMALLEST_P) if is_resampled else _SMALLEST_P)


def share_text(total: TotalError) -> tuple[str, str]:
    """In percent, with its interval."""
    return f"{100 * total.share:.1f}", f"{100 * total.low:.1f} to {100 * total.high:.1f}"


def allowance(study: Agreement) -> str:
    return limit_text(study.allowable, study.allowable_percent, [each.at for each in study.bias], " of the level")


def total_allowance(study: Agreement, base: str = " of x") -> str:
    total, levels = study.total_error, [each.at for each in study.bias]
    return limit_text(total.allowable, total.allowable_percent, levels, base) if total else ""


def limit_text(absolute: Any, percent: Any, levels: Any, base: str = "") -> str:
    """Each limit is a number, None, or one of those for each level. Without a `base` for percentages, it is brief."""
    if np.ndim(absolute) or np.ndim(percent):
        texts = ((limit_text(one, other, None), at) for one, other, at in np.broadcast(absolute, percent, levels))
        return ", ".join(f"{text} at {plain(at)}" for text, at in texts if text)
    limits = [f"±{plain(value)}{unit}" for value, unit in ((absolute, ""), (percent, f"%{base}")) if value]
    return " or ".join(limits) + ", whichever is larger" * bool(base and limits[1:])


def error_ratio(study: Agreement) -> str:
    """Which way up it is, and where it came from."""
    ratio, (x_name, y_name) = study.error_ratio, method_names(study)
    source = {"given": "as given", "replicates": "from the replicates", "assumed": "assumed"}[ratio.source]
    means = ", for the means that are fitted" * bool(study.replicates)
    if ratio.value is None:
        text = f"{'not given' if ratio.source == 'assumed' else source}; the line assumes: {study.fit.assumes}"
    else:
        text = f"{ratio.value:.4g} = error variance of {y_name} (y) over that of {x_name} (x){means}; {source}"
    if ratio.source != "assumed":
        return text
    slopes = format_range(ratio.slopes, 0.01)
    return f"{text}. The verdicts allow for any ratio that the data leave open, with slopes from {slopes}"
