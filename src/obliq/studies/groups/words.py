"""What a comparison of groups comes to, and what its reader should know."""

import math
from collections.abc import Iterable, Mapping, Sequence

from obliq.studies.groups.members import FEWEST_POINTS, FittedGroup
from obliq.studies.groups.result import Pair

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


def notes_of_fits(members: Mapping[str, FittedGroup]) -> list[str]:
    notes = ((note, label) for label, m in members.items() if m.fit and m.status == "ok" for note in m.fit.notes)
    found = [f"{named(labels)}: {note}" for note, labels in _gathered(notes).items()]
    fits = [member.fit for member in members.values() if member.fit and member.status == "ok"]
    if any(fit.interval == "robust" and math.isinf(fit.slope_ci[0]) for fit in fits):
        found.append('`interval="exact"` is smatr\'s. It assumes even, normal scatter, and is more often bounded.')
    return found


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
        if any(test.adjusted_p_value < 1 - level for test in each)
    ]


def named(labels: list[str]) -> str:
    more = f" and {len(labels) - _MOST_NAMED:,} more" if len(labels) > _MOST_NAMED else ""
    return ", ".join(map(repr, labels[:_MOST_NAMED])) + more


def _gathered(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    gathered: dict[str, list[str]] = {}
    for key, label in pairs:
        gathered.setdefault(key, []).append(label)
    return gathered
