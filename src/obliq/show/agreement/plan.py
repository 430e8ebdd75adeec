"""A plan for a study, as plain text."""

from typing import Any

import numpy as np

from obliq.show.agreement.phrases import (
    limit_text,
    plain,
)
from obliq.show.layout import labelled, paragraphs, wrap
from obliq.show.numbers import format_level
from obliq.studies.planning.result import FEWEST, AgreementPlan

_SPACINGS = {"even": "spread evenly", "log": "spread evenly in the logarithm", "normal": "in a bell, 95% of them"}
_CUSTOMARY = 40


def describe_plan(plan: AgreementPlan) -> str:
    study, limits, (low, high) = plan.study, plan.limits, plan.chance_ci
    if plan.wanted is None:
        lead = f"With {plan.n:,} samples, the chance of passing is about {plan.chance:.0%}."
    else:
        about = "As few as" if plan.n == FEWEST else "About"
        lead = f"{about} {plan.n:,} samples give a {format_level(plan.wanted)} chance of passing."
    imprecision = [
        _sum((f"SD {sd:g}", sd), (f"CV {cv:g}%", cv)) for sd, cv in zip(study.sd, study.cv_percent, strict=True)
    ]
    results = f"{study.replicates} by each method" + f", rounded to {study.step:g}" * bool(study.step)
    facts = [
        ("Samples", f"{_SPACINGS[study.spacing]} from {study.x_range[0]:g} to {study.x_range[1]:g}"),
        ("Results", results),
        ("Imprecision", "x: {}; y: {}".format(*imprecision)),
        ("Bias", _sum((f"{study.bias:g}", study.bias), (f"{study.bias_percent:g}%", study.bias_percent)) or "none"),
        ("Levels", ", ".join(map(plain, np.atleast_1d(limits["at"]))) if "at" in limits else "the quartiles"),
        ("Allowable", _limit(limits, "allowable", " of the level")),
        ("Total error", _limit(limits, "total_error", " of x")),
        ("Method", plan.method + (f" with the error ratio lam = {plan.lam:g}" if plan.lam else "")),
        ("Intervals", format_level(plan.level)),
    ]
    simulated = (
        f"Of {plan.simulations:,} simulated studies of that size, {plan.chance:.1%} passed ({low:.1%} to {high:.1%})."
    )
    advice = "Samples that are lost, and a bias or scatter beyond what is assumed here, call for more."
    advice += f" With fewer than {_CUSTOMARY}, a curve or an outlier is easily missed." * (plan.n < _CUSTOMARY)
    return paragraphs([lead, *wrap(simulated)], labelled(each for each in facts if each[1]), wrap(advice))


def _sum(*terms: tuple[str, float]) -> str:
    return " and ".join(text for text, size in terms if size)


def _limit(limits: dict[str, Any], name: str, base: str) -> str:
    return limit_text(limits.get(name), limits.get(f"{name}_percent"), limits.get("at"), base)
