"""The line through the standards, with the weights and the model of error that go with it."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.data.sample import Sample
from obliq.errors import NoLine
from obliq.fitting.assembly import as_anchor
from obliq.fitting.result import Fit
from obliq.fitting.single import fit_rows
from obliq.methods.base import Method
from obliq.methods.classical import YOnX
from obliq.methods.dispersion import OVERDISPERSED
from obliq.methods.moment.weights import RULES
from obliq.methods.request import Request
from obliq.studies.calibration.least_squares import Design
from obliq.studies.calibration.noise import AveragedNoise, FittedNoise, Noise, has_blanks
from obliq.studies.calibration.rows import with_weights
from obliq.studies.calibration.weights import EVEN, POWERS, choose_weights, ruled_weights

# The scatter is not taken as even if that at the top is likely to be this many times the common one.
_RISE = 1.25
# No reading is taken to scatter less than the common scatter, unless that at 0 is this many times that at the top.
_FALL = 2.0
_ALLOWED = ", which the uncertainties allow for. For the textbook's, name the method y-on-x."
_SHARED_ERROR = (
    "Some standards have the same x, and its error is taken as independent between them. If they are readings of one "
    "solution they share that error, and the uncertainties are too small: give their mean as one row, or use gls."
)


class Curve(NamedTuple):
    fit: Fit
    design: Design
    row_weights: Floats
    weights: str
    weights_reason: str
    noise: Noise
    """For the unknowns."""
    near_zero: Noise | None
    """For the lower limits, if they have a meaning."""
    limits_basis: str
    has_exact_x: bool = True
    notes: tuple[str, ...] = ()
    error_factor: float | None = None
    """What stated errors of readings are multiplied by, if the method takes such errors."""


def fit_curve(sample: Sample, method: Method | None, request: Request, through: Any) -> Curve:
    """With no method, it chooses the weights of y on x."""
    design = Design(sample.x, sample.y, as_anchor(through, sample.scales))
    if sample.n and not sample.scales.x.back(sample.x).any():
        raise NoLine("All the standards are blanks. Add some with a known value other than 0.")
    # The unweighted line comes first, since it refuses standards that determine no line.
    is_least_squares = method is None or "weights" in method.declared()
    fit = fit_rows(sample, method if method and not is_least_squares else YOnX(), request, through)
    if fit.slope == 0 or math.isinf(fit.slope):
        raise NoLine("The readings do not change with x along a line, so nothing can be read back. Check the columns.")
    if design.df < 1 and math.isnan(fit.slope_se):
        raise NoLine(
            f"With only {fit.n} {'reading' if fit.n == 1 else 'readings'} of standards, none is left to show scatter. "
            "Add a standard or a replicate, or give known errors to york.",
            "too few points",
        )
    if method is None or is_least_squares:
        curve = _least_squares(sample, design, fit, method, request, through)
    else:
        curve = _other(sample, design, fit, method) if fit.mswd is None else _stated(sample, design, fit, method)
    if sample.scales.log:
        return curve._replace(near_zero=None, limits_basis="There are none on logarithmic axes, which have no 0.")
    if design.x.min() < 0:
        return curve._replace(near_zero=None, limits_basis="There are none, since some standards are negative.")
    return curve


def _least_squares(
    sample: Sample, design: Design, fit: Fit, method: Method | None, request: Request, through: Any
) -> Curve:
    is_log = sample.scales.log is not None
    choice = choose_weights(design, is_log)
    rule = choice.rule if method is None else method.parameters.get("weights", EVEN)
    reason, notes = (choice.reason, ()) if method is None else ("As asked.", tuple(choice.doubt_about(rule)))
    if rule == EVEN:
        return _even(design, fit, reason, method is None and bool(choice.log_likelihoods))._replace(notes=notes)

    weighted = method or YOnX(weights=rule)
    if rule in POWERS and not is_log and design.x.min() == 0:
        weights = ruled_weights(design, rule)
        fit = fit_rows(with_weights(sample, weights), YOnX(weights=weights), request, through)
        fit = replace(fit, parameters=weighted.parameters.copy())
        reason += " Blanks have the weight of the lowest standard above them."
    else:
        fit = fit_rows(sample, weighted, request, through)
        weights = sample.columns["weights"] if rule not in RULES else _by_rule(sample, *RULES[rule])
    name, by_weights = rule if rule in RULES else "given", _of_method(fit, design)
    if not choice.log_likelihoods:
        basis = "The scatter near 0 is that of the lowest standard, by its weight."
        return Curve(fit, design, weights, name, reason, by_weights, by_weights, basis)

    averaged = AveragedNoise.of(design, weights)
    floor = float(averaged.reading_sd(0.0))
    floored = replace(by_weights, sd_at=lambda x: np.maximum(by_weights.sd_at(x), floor))
    noise_of_unknowns = averaged if method is None else floored
    return Curve(fit, design, weights, name, reason, noise_of_unknowns, averaged, _basis(design, averaged), notes=notes)


def _even(design: Design, fit: Fit, reason: str, is_chosen: bool) -> Curve:
    """Even weights may be the best of the three though the scatter is not even, or too few readings show that it is."""
    sd = math.sqrt((design.residuals(ones := np.ones(fit.n)) ** 2).sum() / design.df)
    textbook, basis = (
        FittedNoise(fit, lambda _: sd, design.df),
        "follow DIN 32645, from the scatter of all the standards.",
    )
    if is_chosen:
        at_zero, at_top = (averaged := AveragedNoise.of(design, ones)).reading_sd(np.array([0.0, design.x.max()]))
        if at_zero > at_top:
            reason = f"They fit better than 1/x or 1/x² weights, but the scatter may fall with y{_ALLOWED}"
            noise = averaged if at_zero > _FALL * at_top else AveragedNoise.of(design, ones, sd)
            return Curve(fit, design, ones, EVEN, reason, noise, noise, _basis(design, noise))
        if at_top > _RISE * sd:
            reason += f" The top standards may still scatter more{_ALLOWED}"
            wider = AveragedNoise.of(design, ones, sd)
            return Curve(fit, design, ones, EVEN, reason, wider, textbook, f"The first two {basis}")
    return Curve(fit, design, ones, EVEN, reason, textbook, textbook, f"They {basis}")


def _basis(design: Design, noise: Noise) -> str:
    source, sd = "the blanks" if has_blanks(design) else "the lowest standard", noise.reading_sd(0.0)
    return f"Near 0 the standard deviation of y is {sd:.3g}, judged from {source} and the trend of the others."


def _by_rule(sample: Sample, axis: str, power: int) -> Floats:
    levels = getattr(sample.scales, axis).back(sample.columns[axis])
    return (levels.min() / levels) ** power  # type: ignore[no-any-return]


def _of_method(fit: Fit, design: Design) -> FittedNoise:
    """With the method's own model of a reading or, if it has none, the residuals' root mean square."""
    if fit._reading_sd is None:
        sd = math.sqrt(((design.y - fit._line.y_at(design.x)) ** 2).sum() / design.df)
        return FittedNoise(fit, lambda _: sd, design.df)
    sd_at, lowest = partial(fit._reading_sd, fit._line), design.x.min()
    return FittedNoise(fit, lambda x: sd_at(np.maximum(x, lowest)), design.df)


def _other(sample: Sample, design: Design, fit: Fit, method: Method) -> Curve:
    noise = _of_method(fit, design)
    basis = "The scatter near 0 is that which the method gives the lowest standard."
    reason = f"Those of {method.name}."
    return Curve(fit, design, _inverse_squares(noise.reading_sd(sample.x)), "method", reason, noise, noise, basis)


def _stated(sample: Sample, design: Design, fit: Fit, method: Method) -> Curve:
    """For a method that was told the errors, and so has an MSWD."""
    x_sd, y_sd, corr = (each + np.zeros(fit.n) for each in method.scaled_errors(sample))
    levels, codes = design.levels()
    sds, factor, df, notes = np.sqrt(np.bincount(codes, y_sd**2) / np.bincount(codes)), 1.0, math.inf, []
    mswd, p_value = fit.mswd or 0.0, fit.mswd_p_value or 0.0
    if fit.interval == "scaled" or (fit.interval != "analytic" and p_value < OVERDISPERSED):
        factor, df = math.sqrt(mswd), design.df
        notes.append(f"The stated error of each reading is multiplied by √MSWD, {factor:.3g}.")
    if len(levels) < len(np.unique(codes[x_sd == 0])) + np.count_nonzero(x_sd) and "x_sd" in method.declared():
        notes.append(_SHARED_ERROR)
    noise = FittedNoise(fit, lambda x: factor * np.interp(x, levels, sds), df)
    across = np.sqrt(y_sd**2 + fit.slope * x_sd * (fit.slope * x_sd - 2 * corr * y_sd))
    basis = "The scatter near 0 is the stated error of the lowest standard's reading."
    reason = "They come from the errors of the standards."
    weights = _inverse_squares(across)
    return Curve(fit, design, weights, "errors", reason, noise, noise, basis, not x_sd.any(), tuple(notes), factor)


def _inverse_squares(sds: Floats) -> Floats:
    return (sds.min() / sds) ** 2 if sds.min() > 0 else np.ones(len(sds))
