"""Which axes are to be labelled as dates."""

from obliq.data.sample import Sample
from obliq.times import DATE_UNIT


def date_axes(sample: Sample) -> str:
    """Which of "xy" hold dates. They are plain days here, so only the note on how they were counted shows it."""

    def holds_dates(axis: str) -> bool:
        subjects = sample.describe(axis), f"Column {sample.variables.labels.get(axis)!r}"
        return any(note.startswith(f"{subject} {DATE_UNIT}") for note in sample.variables.notes for subject in subjects)

    return "".join(
        axis for axis, scale in zip("xy", sample.scales, strict=True) if holds_dates(axis) and not scale.is_log
    )
