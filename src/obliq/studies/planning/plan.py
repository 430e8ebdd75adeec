"""From what is expected of a study to its size."""

from typing import Any

import numpy as np

from obliq.data.values import as_floats, as_number
from obliq.errors import ObliqError
from obliq.methods import as_method
from obliq.methods.base import Method
from obliq.studies.agreement.allowance import Allowance, as_levels
from obliq.studies.agreement.analysis import Plan
from obliq.studies.agreement.errors import needs_errors
from obliq.studies.agreement.total_error import share_limits
from obliq.studies.planning.result import MOST, AgreementPlan, PlannedStudy, Spacing
from obliq.studies.planning.trials import Trials

# The test for a curve keeps its level with any number of shuffles, and they take the most time.
_SHUFFLES = 99


def plan_agreement(
    x_range: tuple[float, float],
    at: Any = None,
    allowable: Any = None,
    allowable_percent: Any = None,
    *,
    sd: Any = 0.0,
    cv_percent: Any = 0.0,
    bias: float = 0.0,
    bias_percent: float = 0.0,
    total_error: Any = None,
    total_error_percent: Any = None,
    chance: float = 0.9,
    n: int | None = None,
    spacing: Spacing = "even",
    replicates: int = 1,
    step: float = 0.0,
    method: Method | str = "passing-bablok",
    level: float = 0.95,
    simulations: int = 400,
    rng: int | np.random.Generator = 0,
) -> AgreementPlan:
    """Find how many samples give a study of `agreement` a chosen chance of passing.

    Parameters
    ----------
    x_range : (float, float)
        The lowest and the highest level of the samples.
    at, allowable, allowable_percent, total_error, total_error_percent, level
        As for `agreement`. At least one limit is needed, and the study must pass them all.
    sd, cv_percent : float or (float, float)
        The imprecision of one result: the same for both methods, or that of x and that of y. With both, their
        squares add. Count in whatever makes a sample read differently by the two methods, not just repeatability.
    bias, bias_percent : float
        The bias of y that is expected, constant and in percent of the level. With both, they add.
    chance : float
        The chance of passing that is wanted, from 0.5 to 0.99.
    n : int, optional
        A number of samples whose chance is to be found instead.
    spacing : {"even", "log", "normal"}
        How the samples lie: evenly, evenly in the logarithm, or in a bell of which the range holds 95%.
    replicates : int
        The results of each sample by each method.
    step : float
        The step to which results are rounded, such as 1 or 0.1.
    method : Method or str
        As for `agreement`. Without replicates, a Deming line by name is given the ratio of the imprecisions.
    simulations, rng : int, and int or numpy.random.Generator
        How many simulated studies confirm the answer, and their seed. The search takes about as many again.

    Returns
    -------
    AgreementPlan
        Its `n`, and the `chance` of passing with that many.

    Raises
    ------
    ObliqError
        If the expected bias is not within the limit, or 2,000 samples would not be enough.

    Notes
    -----
    The errors are taken to be normal and independent, and the relation straight. By default another seed moves the
    answer by about a tenth. It is never below 10.

    Examples
    --------
    >>> plan = plan_agreement((50, 300), at=120, allowable_percent=4, cv_percent=3, simulations=100)
    >>> round(plan.n, -1)
    70
    """
    study = PlannedStudy(
        x_range=_pair(x_range, "x_range"),
        spacing=spacing,
        sd=_pair(sd, "sd"),
        cv_percent=_pair(cv_percent, "cv_percent"),
        bias=as_number(bias, "bias"),
        bias_percent=as_number(bias_percent, "bias_percent"),
        replicates=_whole(replicates, "replicates", 1, 20),
        step=as_number(step, "step"),
    )
    limits = {"at": at, "allowable": allowable, "allowable_percent": allowable_percent}
    limits |= {"total_error": total_error, "total_error_percent": total_error_percent}
    if all(value is None for name, value in limits.items() if name != "at"):
        raise ObliqError("There is nothing to pass. Give `allowable`, `allowable_percent`, or a total error.")
    allowance = Allowance.of("allowable", allowable, allowable_percent, None, levels := as_levels(at))
    total = Allowance.of("total_error", total_error, total_error_percent, None, levels)
    _check(study, allowance)
    if not 0.5 <= as_number(chance, "chance") <= 0.99:
        raise ObliqError(f"`chance` is {chance:g}. Give one from 0.5 to 0.99, such as 0.9.")
    simulations, lam = _whole(simulations, "simulations", 20, 20_000), None
    if (kind := needs_errors(method)) and "lam" in kind.declared() and study.replicates == 1:
        middle = sum(study.x_range) / 2
        lam = float(f"{(study.sd_at(middle, 1) / study.sd_at(middle, 0)) ** 2:.3g}")
        method = kind(**{"lam": lam})
    elif not kind and as_method(method).per_point:
        raise ObliqError(
            "Simulated samples have no errors of their own. Give `method` by name, or with one number each."
        )
    generator = np.random.default_rng(rng)
    trials = Trials(
        study, Plan(method, levels, allowance, total, None, ("auto", level, _SHUFFLES, generator)), generator
    )
    if n is None:
        size, passed = trials.search(chance, simulations)
    else:
        passed = trials.passes(size := _whole(n, "n", 3, MOST), simulations)
    return AgreementPlan(
        n=size,
        chance=passed / simulations,
        chance_ci=share_limits(passed / simulations, simulations, 0.95),
        wanted=chance if n is None else None,
        simulations=simulations,
        study=study,
        method=method if isinstance(method, str) else method.name,
        lam=lam,
        limits={name: np.asarray(value).tolist() for name, value in limits.items() if value is not None},
        level=level,
    )


def _pair(given: Any, name: str) -> tuple[float, float]:
    values = np.atleast_1d(as_floats(given, name))
    if values.shape not in ((1,), (2,)) or not np.isfinite(values).all():
        wanted = "the lowest and the highest level" if name == "x_range" else "one number, or one for x and one for y"
        raise ObliqError(f"`{name}` must be {wanted}.")
    return float(values[0]), float(values[-1])


def _whole(given: Any, name: str, least: int, most: int) -> int:
    if (number := as_number(given, name)) % 1 or not least <= number <= most:
        raise ObliqError(f"`{name}` is {number:g}. Give a whole number from {least} to {most:,}.")
    return int(number)


def _check(study: PlannedStudy, allowance: Allowance) -> None:
    low, high = study.x_range
    if not low < high:
        raise ObliqError(f"`x_range` is from {low:g} to {high:g}. Give the lowest level, then a higher one.")
    if study.spacing not in ("even", "log", "normal") or (study.spacing == "log" and low <= 0):
        raise ObliqError(f"`spacing` is {study.spacing!r}. Choose even, normal or, for a range above 0, log.")
    if min(*study.sd, *study.cv_percent, study.step) < 0:
        raise ObliqError("`sd`, `cv_percent` and `step` cannot be negative. Give their sizes.")
    if not all(study.sd[axis] or study.cv_percent[axis] for axis in (0, 1)):
        raise ObliqError("Give the imprecision of both methods, above 0, as `sd` or `cv_percent`.")
    levels = np.array([(low + high) / 2]) if allowance.levels is None else allowance.levels
    for each, limit in zip(levels, allowance.at_levels(levels), strict=True):
        if limit is not None and not low < each < high:
            raise ObliqError(f"The level {each:g} cannot pass without samples on both sides of it. Widen `x_range`.")
        if limit is not None and abs(expected := study.bias_at(each)) >= limit:
            raise ObliqError(
                f"At {each:g} the expected bias is {expected:.4g} and the limit ±{limit:.4g}, so no number of samples "
                "makes a pass likely. Recalibrate first, or check the limit."
            )
