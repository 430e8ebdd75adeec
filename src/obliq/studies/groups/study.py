"""The comparison of groups, from the arguments to the result."""

import math
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.core.summary import Summary
from obliq.data.gather import gather
from obliq.data.provenance import Missing
from obliq.data.sample import Sample
from obliq.data.values import as_number
from obliq.errors import ObliqError
from obliq.forks import survives_fork
from obliq.methods import as_method
from obliq.methods.base import Method
from obliq.methods.request import Interval, Rng
from obliq.studies.groups import words
from obliq.studies.groups.members import FittedGroup, fit_member, split
from obliq.studies.groups.positions import Wald, elevation_and_shift
from obliq.studies.groups.result import ChiSquare, Group, GroupComparison, Pair, PairTest, SlopeTest, WaldTest
from obliq.studies.groups.slopes import Slopes

MOST_PAIRED = 100


class GroupStudy(NamedTuple):
    """The result, and the points that a figure needs."""

    comparison: GroupComparison
    sample: Sample
    members: dict[str, FittedGroup]


@survives_fork(groups=True)
def compare_groups(
    x: Any,
    y: Any,
    method: Method | str,
    *,
    by: Any,
    test_slope: float | None = None,
    data: Any = None,
    counts: Any = None,
    omit: Any = None,
    through: None = None,
    log: str | None = None,
    interval: Interval | None = "auto",
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    missing: Missing = "drop",
) -> GroupComparison:
    """Test whether groups share a slope, an elevation and a place along their line.

    Parameters
    ----------
    x, y : array_like or str
        The values, or names of columns in `data`.
    method : Method or str
        ``"sma"`` or ``"orthogonal"``.
    by : array_like or str, or a list of those
        Each point's group, or the name of a column. Several make a group of each combination.
    test_slope : float, optional
        A slope to test the groups against, such as 1 for isometry. Under `log` it is in log units.
    data, counts, omit, log, missing
        As for `fit`.
    through : None
        Any point is refused, since each group's line passes through its own centroid.
    interval, resamples, rng
        As for `fit`, for each group's own line. The tests do not depend on them.
    level : float
        The confidence level of the intervals and of the verdict.

    Returns
    -------
    GroupComparison
        Each group's line, the common slope, the tests and a verdict. Print it for the tables.

    Raises
    ------
    ObliqError
        If fewer than two groups have three points with scatter about a line, or there are over 10,000 groups.

    Notes
    -----
    The slopes are compared by a likelihood ratio, and elevation and shift by Wald tests. These assume independent
    points, with normal scatter that is even along each line; its size may differ between groups. The tests of
    elevation and shift also assume one slope. Pairs of groups are tested too, with Holm's adjustment.

    References
    ----------
    Warton, D. I., Wright, I. J., Falster, D. S. and Westoby, M. (2006). Bivariate line-fitting methods for allometry.
    Biological Reviews 81, 259-291.

    Examples
    --------
    >>> x, y = [1, 2, 3, 4, 1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8, 5.0, 7.1, 8.8, 11.1]
    >>> both = compare_groups(x, y, "sma", by=list("aaaabbbb"))
    >>> round(both.common_slope, 2), both.slopes_differ, both.elevation.p_value < 0.001
    (1.98, False, True)
    """
    settings: dict[str, Any] = {
        "interval": interval,
        "level": level,
        "resamples": resamples,
        "rng": rng,
        "missing": missing,
    }
    return study_groups(
        x, y, method, by, test_slope, data=data, counts=counts, omit=omit, through=through, log=log, **settings
    ).comparison


def study_groups(
    x: Any,
    y: Any,
    method: Any,
    by: Any,
    test_slope: Any = None,
    *,
    through: Any = None,
    interval: Any = "auto",
    level: Any = 0.95,
    resamples: Any = 1999,
    rng: Any = 0,
    **reading: Any,
) -> GroupStudy:
    if through is not None:
        raise ObliqError(
            "A comparison of groups takes no `through`: each group's line passes through its own centroid. "
            "Leave it out."
        )
    method = as_method(method)
    if method.principal_axis is None:
        raise ObliqError(
            f"The tests between groups are for sma and orthogonal, not {method.name}. "
            "Choose one of those, or use fit_groups for a line in each group and no tests."
        )
    is_sma = method.principal_axis == "standardised"
    if by is None:
        raise ObliqError("`by` is None. Give each point's group, or the name of that column.")
    if test_slope is not None:
        test_slope = as_number(test_slope, "test_slope")
        if test_slope == 0 and is_sma:
            raise ObliqError("`test_slope` is 0, which an sma slope cannot be. To test for any trend, fit y-on-x.")
    request = method.request(interval, level, resamples, rng)
    sample = gather(x, y, by=by, **reading)
    samples, n_dropped = split(sample)
    members = {label: fit_member(part, method, request) for label, part in samples.items()}
    with np.errstate(over="ignore", invalid="ignore"):  # A search may step to where a misfit is infinite.
        return GroupStudy(_compare(members, is_sma, sample, n_dropped, test_slope), sample, members)


def _compare(
    members: dict[str, FittedGroup], is_sma: bool, sample: Sample, n_dropped: int, test_slope: float | None
) -> GroupComparison:
    from scipy.special import chdtri

    tested = {label: member for label, member in members.items() if member.status == "ok"}
    fits, labels, count = [m.fit for m in tested.values() if m.fit], list(tested), len(tested)
    if count < 2:
        found = f"only {words.named(labels)} has" if tested else "none has"
        reasons = words.left_out(members) or ["Check that `by` is the column of labels."]
        raise ObliqError(
            " ".join([f"The tests need 2 groups with a line and scatter about it, but {found}.", *reasons])
        )
    first, stack = fits[0], np.array([member.cloud for member in tested.values()]).T
    own, roundness = np.array([fit.slope for fit in fits]), np.array([m.roundness for m in tested.values()])
    slopes = Slopes.of(is_sma, stack[0], own, roundness)

    everyone = np.arange(count)[None]
    common, likelihood, walds = _tests(slopes, stack, everyone)
    slope = float(common[0])
    if math.isinf(slope):
        raise ObliqError("The groups' common line is vertical, so it has no elevation. Swap x and y.")
    slopes_equal = _chi_square(likelihood[0], count - 1)
    elevation, shift = (_wald_test(wald, count - 1) for wald in walds)
    differ = [
        p < 1 - first.level for p in (slopes_equal.p_value, *(wald.small_sample_p_value for wald in (elevation, shift)))
    ]
    limits = slopes.among(everyone).limits(common, float(chdtri(1, 1 - first.level)))
    pairs = _pairs(slopes, stack, labels) if count <= MOST_PAIRED else ()

    from obliq.data.keys import doubts_about

    assert sample.grouping is not None
    notes = [
        *sample.variables.notes,
        *words.left_out(members),
        *doubts_about(sample.grouping.keys),
        *words.notes_of_fits(members),
    ]
    notes += words.dissenting_pairs(pairs, differ[0], differ[1], first.level)
    if weak := words.named([labels[k] for k in np.flatnonzero(~slopes.is_clear)]):
        notes.append(f"The trend is weak in {weak}. The tests take its direction to be that of the slope under test.")
    if math.isinf(limits[0]):
        notes.append("The data do not settle the common line's direction, so its slope's interval is unbounded.")
    if count > MOST_PAIRED:
        notes.append(f"Pairs are compared for up to {MOST_PAIRED} groups. Select the groups of interest to see them.")
    intercepts = {label: fit._line._replace(slope=slope).intercept for label, fit in zip(labels, fits, strict=True)}
    return GroupComparison(
        method=first.method,
        groups={k: Group(m.n, m.r, m.status, m.fit, intercepts.get(k, math.nan)) for k, m in members.items()},
        common_slope=slope,
        common_slope_ci=limits,
        slopes_equal=slopes_equal,
        slopes_differ=differ[0],
        elevation=elevation,
        shift=shift,
        test_slope=test_slope,
        all_slopes_equal_value=None if test_slope is None else _chi_square(slopes.statistic(test_slope), count),
        each_slope_equals_value=None if test_slope is None else _each_against(slopes, labels, test_slope),
        pairs=pairs,
        verdict=words.verdict(*differ),
        n=sum(fit.n for fit in fits),
        n_dropped=n_dropped,
        n_omitted=sample.provenance.n_omitted,
        interval=first.interval,
        level=first.level,
        log=first.log,
        x_name=first.x_name,
        y_name=first.y_name,
        **sample.scales.unit_names,
        by_name=", ".join(sample.grouping.keys.columns),
        notes=tuple(notes),
    )


def _tests(slopes: Slopes, stack: Floats, groups: Any) -> tuple[Floats, Floats, tuple[Wald, Wald]]:
    """For each row of `groups`: the common slope, its likelihood ratio statistic, and the Wald tests."""
    slopes = slopes.among(groups)
    common = slopes.common()
    return common, slopes.statistic(common), elevation_and_shift(Summary(*stack[:, groups]), common, slopes.is_sma)


def _chi_square(statistic: Any, df: int) -> ChiSquare:
    from scipy.special import chdtrc

    return ChiSquare(float(statistic), df, float(chdtrc(df, statistic)))


def _wald_test(wald: Wald, df: int) -> WaldTest:
    plain = _chi_square(wald.statistic[0], df)
    return WaldTest(plain.statistic, df, plain.p_value, float(wald.small_sample_p_value[0]))


def _each_against(slopes: Slopes, labels: list[str], value: float) -> dict[str, SlopeTest]:
    from scipy.special import fdtrc

    statistics = (slopes.n - 2) * slopes.misfits(value)
    rows = np.column_stack([slopes.n, slopes.own, statistics, fdtrc(1, slopes.n - 2, statistics)]).tolist()
    return {label: SlopeTest(int(n), own, f, int(n) - 2, p) for label, (n, own, f, p) in zip(labels, rows, strict=True)}


def _pairs(slopes: Slopes, stack: Floats, labels: list[str]) -> tuple[Pair, ...]:
    from scipy.special import chdtrc

    pairs = np.column_stack(np.triu_indices(len(labels), 1))
    _, likelihood, (elevation, shift) = _tests(slopes, stack, pairs)
    tests = zip(_adjusted(likelihood, chdtrc(1, likelihood)), _adjusted(*elevation), _adjusted(*shift), strict=True)
    return tuple(Pair(labels[i], labels[j], *three) for (i, j), three in zip(pairs.tolist(), tests, strict=True))


def _adjusted(statistics: Floats, p_values: Floats) -> list[PairTest]:
    """Holm: the k-th least p-value is multiplied by the number of tests left, and none falls below an earlier one."""
    order, adjusted = p_values.argsort(), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return [PairTest(*row) for row in np.column_stack([statistics, p_values, adjusted]).tolist()]
