"""Intervals, each written once for every method that can use it."""

import math

import numpy as np

from obliq.core.solver import SOLVED
from obliq.core.uncertainty import NO_POINTS_TO_SPARE, VERTICAL, Uncertainty
from obliq.elementwise import anywhere
from obliq.intervals.bootstrap import bootstrap
from obliq.intervals.jackknife import jackknife
from obliq.intervals.sandwich import sandwich
from obliq.methods.base import Estimate
from obliq.methods.request import Request

_SHARED = {"robust": sandwich, "jackknife": jackknife, "bootstrap": bootstrap, "bca": bootstrap}


def measure(estimate: Estimate, request: Request) -> tuple[Uncertainty, list[str | None]]:
    """The uncertainty of one line or of a batch, and the names of the intervals that were used."""
    first = estimate.method.intervals[0] if request.interval == "auto" else request.interval
    others = estimate.defaults.items() if request.interval == "auto" else ()
    if type(estimate.status) is not np.ndarray:
        name = next((name for name, applies in others if applies), first)
        return _of_one(estimate, Request(name, *request[1:])), [name]
    if first is None:
        return Uncertainty(), [None]
    is_solved = estimate.status == SOLVED
    found, names, is_first = _by_name(estimate, Request(first, *request[1:])), list[str | None](), is_solved
    for name, applies in others:
        if anywhere(applies := applies & is_first):
            found = found.unless(applies, _by_name(estimate, Request(name, *request[1:])))
            names, is_first = [*names, name], is_first & ~applies
    found = found.unless(is_solved & (abs(estimate.line.slope) == math.inf), VERTICAL)
    found = found.unless(is_solved & (estimate.df < 1), NO_POINTS_TO_SPARE).unless(~is_solved, Uncertainty())
    return found, [first] * anywhere(is_first) + names


def _of_one(estimate: Estimate, request: Request) -> Uncertainty:
    if request.interval is None:
        return Uncertainty()
    if estimate.df < 1:
        return NO_POINTS_TO_SPARE
    return VERTICAL if estimate.line.is_vertical else _by_name(estimate, request)


def _by_name(estimate: Estimate, request: Request) -> Uncertainty:
    if (name := request.interval) is None:
        return Uncertainty()
    return _SHARED[name](estimate, request) if name in _SHARED else estimate.own_interval(name, request.level)
