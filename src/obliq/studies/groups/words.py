"""What a comparison of groups comes to, and what its reader should know."""

import math
from collections.abc import Iterable, Mapping, Sequence

from obliq.studies.groups.basis import MOST_PAIRED
from obliq.studies.groups.comparison import Comparison
from obliq.studies.groups.members import FEWEST_POINTS, FittedGroup
from obliq.studies.groups.result import Pair

UNTESTED = "Fewer than two groups have limits for their slope, so the data cannot say whether they share a line."

_MOST_NAMED = 5
_REASONS = {
    "too few points": f"fewer than {FEWEST_POINTS} complete points",
    "no scatter": "points exactly on a line",
    "one place": "all points in one place",
    "uncorrelated": "a correlation of exactly 0",
    "round cloud": "a perfectly round cloud",
    "out of range": "values too large or small for float64",
}


def verdict(slopes_differ: bool, elevations_differ: bool, is_shifted: bool) -> str:
    if slopes_differ:
        return (
            "The slopes differ, so the groups do not share a line. The common slope and the tests of elevation and "
            "shift assume one slope, and have no meaning here."
        )
    if elevations_differ:
        return (
            "The data show no difference in slope, but the elevations differ: the groups lie on parallel lines. "
            "With no one line to lie along, the test of shift says little."
        )
    shared = "The data show no difference in slope or elevation, so the groups may share a line"
    return f"{shared}, but they lie at different places along it." if is_shifted else f"{shared} and a place on it."


def left_out(members: Mapping[str, FittedGroup]) -> list[str]:
    by_status = _gathered((member.status, label) for label, member in members.items() if member.status != "ok")
    return [
        f"Left out of the tests for {_REASONS.get(status, status)}: {named(labels)}."
        for status, labels in by_status.items()
    ]


def notes_of_fits(members: Mapping[str, FittedGroup], is_in_smatr: bool) -> list[str]:
    notes = ((note, label) for label, m in members.items() if m.fit and m.status == "ok" for note in m.fit.notes)
    found = [f"{named(labels)}: {note}" for note, labels in _gathered(notes).items()]
    fits = [member.fit for member in members.values() if member.fit and member.status == "ok"]
    if is_in_smatr and any(fit._published and not fit.n_clusters and math.isinf(fit.slope_ci[0]) for fit in fits):
        found.append('`interval="exact"` is smatr\'s. It assumes even, normal scatter, and is more often bounded.')
    return found


def notes_of_tests(found: Comparison, limits: tuple[float, float]) -> list[str]:
    notes, slopes = [], found.basis.weighing.likelihood
    if slopes and (weak := [label for label, clear in zip(found.labels, slopes.is_clear, strict=True) if not clear]):
        notes.append(
            f"The trend is weak in {named(weak)}. The tests take its direction to be that of the slope under test."
        )
    if found.without_limits:
        notes.append(
            "Left out of the tests of slope and elevation, for limits that are unbounded or have no width: "
            f"{named(found.without_limits)}."
        )
    if math.isinf(limits[0]):
        notes.append("The data do not settle the common line's direction, so its slope's interval is unbounded.")
    if count := found.basis.n_shared:
        notes.append(
            f"{count:,} of the labels of `cluster` {'is' if count == 1 else 'are'} in several groups. The tests take "
            "each as one cluster, measured in each of them. If it is not, give its parts labels of their own."
        )
    if len(found.labels) > MOST_PAIRED:
        notes.append(f"Pairs are compared for up to {MOST_PAIRED} groups. Select the groups of interest to see them.")
    return notes


def dissenting_pairs(pairs: Sequence[Pair], slopes_differ: bool, elevations_differ: bool, level: float) -> list[str]:
    """Where the pairs seem to contradict the verdict."""
    if slopes_differ:
        doubt = "A pair's tests of elevation and shift assume that the two share a slope, which is now in doubt."
        return [doubt] if len(pairs) > 1 else []
    tests = {"slope": [pair.slopes_equal for pair in pairs]}
    tests |= {} if elevations_differ else {"elevation": [pair.elevation for pair in pairs]}
    return [
        f"The test of all groups finds no difference in {kind}, but that of a pair does: see the pairs."
        for kind, each in tests.items()
        if any(test.verdict_p_value < 1 - level for test in each)
    ]


def named(labels: list[str]) -> str:
    more = f" and {len(labels) - _MOST_NAMED:,} more" if len(labels) > _MOST_NAMED else ""
    return ", ".join(map(repr, labels[:_MOST_NAMED])) + more


def _gathered(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    gathered: dict[str, list[str]] = {}
    for key, label in pairs:
        gathered.setdefault(key, []).append(label)
    return gathered
