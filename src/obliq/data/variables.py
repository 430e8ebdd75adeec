"""What the columns of a sample stand for."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from obliq.data.scales import LINEAR, Scale, Scales


class Variables(NamedTuple):
    labels: Mapping[str, str] = {}
    """The table's name for each argument that came from one."""
    scales: Scales = LINEAR
    notes: tuple[str, ...] = ()
    """What the reader should know of how they were read."""
    has_clusters: bool = False
    """Whether the column "cluster" numbers the rows that belong together."""
    time: Literal["asked", "found"] | None = None
    """Whether the column "time" was given as such, or holds dates that came with the data."""
    axes: Mapping[str, Scale] = {}
    """For a plane, in place of `scales`: the columns x1, x2, … and y, each with its scale."""

    def name(self, argument: str) -> str:
        return self.labels.get(argument, argument)

    def is_noted_as(self, argument: str, *units: str) -> bool:
        """Dates and durations are plain days here, so only the note on how they were counted shows what they were."""
        if not self.notes:
            return False
        subjects = self.describe(argument), f"Column {self.labels.get(argument)!r}"
        starts = tuple(f"{subject} {unit}" for subject in subjects for unit in units)
        return any(note.startswith(starts) for note in self.notes)

    def describe(self, argument: str) -> str:
        return describe(argument, self.labels)


def describe(argument: str, labels: Mapping[str, str]) -> str:
    return f"{argument} (column {labels[argument]!r})" if argument in labels else argument
