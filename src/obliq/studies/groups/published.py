"""The tests of Warton and others (2006) for SMA and the major axis, as smatr gives them."""

from typing import Any, NamedTuple

from obliq.arrays import Floats
from obliq.core.summary import Summary
from obliq.studies.groups.outcomes import Outcome
from obliq.studies.groups.positions import elevation_and_shift
from obliq.studies.groups.slopes import Slopes


class PublishedTests(NamedTuple):
    """Of slope, elevation and shift, for each comparison."""

    by_chi_square: list[Outcome]
    for_small_groups: list[Outcome]


def published_tests(slopes: Slopes, clouds: Summary, common: Floats) -> PublishedTests:
    df = slopes.own.shape[-1] - 1
    likelihood, walds = Outcome.of(slopes.statistic(common), df), elevation_and_shift(clouds, common, slopes.is_sma)
    return PublishedTests(
        [likelihood, *(Outcome.of(wald.statistic, df) for wald in walds)],
        [likelihood, *(Outcome(wald.statistic, df, wald.small_sample_p_value) for wald in walds)],
    )


def published_against(slopes: Slopes, value: Any) -> tuple[Outcome, Outcome]:
    """The test that all groups have this slope, and the F test of each."""
    from scipy.special import fdtrc

    each, df = (slopes.n - 2) * slopes.misfits(value), slopes.n - 2
    return Outcome.of(slopes.statistic(value), slopes.own.shape[-1]), Outcome(each, df, fdtrc(1, df, each))
