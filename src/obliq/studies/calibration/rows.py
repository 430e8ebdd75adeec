"""One table becomes the standards and the unknowns of each calibration."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes, Mask
from obliq.data.alignment import refuse_unaligned
from obliq.data.gather import Selection, refuse_distributed
from obliq.data.omit import OmitMarks
from obliq.data.provenance import Provenance
from obliq.data.sample import Sample
from obliq.data.scales import Scales
from obliq.data.tables import as_table
from obliq.data.units import unit_of
from obliq.data.values import as_column, for_kernels, is_many
from obliq.errors import ObliqError
from obliq.io.columns import Columns, Table, list_names, matching_names
from obliq.methods.base import Method
from obliq.studies.calibration.findings import UnusedReading
from obliq.studies.labels import analytes_in, as_labels, fingerprint, label_column

MOST_READINGS = 100_000
_ANALYTES = re.compile(r"(?i)\s*(analyte|measurand|compound|component|element)s?([ _]?(name|code))?\s*")


class Run(NamedTuple):
    """The readings of one calibration. A row with several columns of y has become several readings."""

    readings: Sample
    """As they were given, whether complete or not."""
    scales: Scales
    is_standard: Mask
    rows: Indexes
    """The row of the input that each came from."""
    ids: list[str | None]
    reasons: list[str | None]
    """Why each is omitted, if it is."""

    @property
    def omits(self) -> Mask:
        return np.array([reason is not None for reason in self.reasons], bool)

    def name(self, index: int) -> str:
        return self.ids[index] or self.place(index)

    def place(self, index: int) -> str:
        return self.readings.provenance.place(index).partition(" (index")[0]

    def only(self, chosen: Indexes) -> "Run":
        ids, reasons = ([each[k] for k in chosen] for each in (self.ids, self.reasons))
        return Run(self.readings.taken(chosen), self.scales, self.is_standard[chosen], self.rows[chosen], ids, reasons)

    def standards(self) -> Sample:
        """Complete, and in the units of the line."""
        own = self.only(np.flatnonzero(self.is_standard))
        return own.readings.without(OmitMarks(own.omits)).prepared(self.scales).complete()

    def left_out(self) -> Iterator[UnusedReading]:
        x, y = self.readings.x, self.readings.y
        is_incomplete = self.is_standard & np.isnan(list(self.readings.columns.values())).any(axis=0)
        for index in np.flatnonzero(self.omits | is_incomplete).tolist():
            reason = self.reasons[index] or "a value is missing"
            yield UnusedReading(self.place(index), self.ids[index], float(x[index]), float(y[index]), reason)


@dataclass(frozen=True)
class Worksheet:
    """The whole table."""

    whole: Run
    groups: dict[Any, Indexes] | None
    """With `by`, the readings under each label, in the order of their first rows."""
    notes: tuple[str, ...]
    """About the groups."""
    by_name: str
    file_name: str | None
    sha256: str


class _WithLabels(Selection):
    """It keeps every row, and reads further columns of labels in the same pass."""

    extra: dict[str, Any]
    all_rows: Sample

    @property
    def wanted(self) -> tuple[list[str], list[str]]:
        numbers, texts = super().wanted
        return numbers, texts + [value for value in self.extra.values() if isinstance(value, str)]

    def sample(self, found: Columns) -> Sample:
        named = [argument for argument, value in self.extra.items() if isinstance(value, str)]
        self.extra = self.extra | dict(zip(reversed(named), reversed(found.values), strict=False))
        return super().sample(found)

    def as_read(self, sample: Sample, given: dict[str, Any]) -> Sample:
        self.all_rows = sample
        return sample

    def texts(self, argument: str) -> list[str | None]:
        values, length = self.extra[argument], len(self.all_rows.x)
        return [None] * length if values is None else as_labels(values, argument, length)


def read_worksheet(
    x: Any, y: Any, method: Method, data: Any, *, sample: Any, kind: Any, standard: Any, log: Any, **arguments: Any
) -> Worksheet:
    refuse_distributed(x, y, data, sample, kind, *arguments.values())
    refuse_unaligned([x, y, sample, kind])
    table, (y, *more) = None if data is None else as_table(data), _replicates(y)
    others = {f"replicate {number} of y": column for number, column in enumerate(more, 2)}
    if others and "y_cov" in method.per_point:
        raise ObliqError("With `y_cov`, give each reading a row of its own, in the table and in the matrix.")

    def read(**per_point: Any) -> tuple[_WithLabels, Sample, Mask]:
        # The logarithms are taken later, of the standards alone, since that step drops the rows that have no x.
        found = _WithLabels(x, y, table, None, None, **arguments, **others, **per_point)
        found.extra = {
            name: label_column(value, table, name) or value for name, value in (("sample", sample), ("kind", kind))
        }
        kept = found.read(table)
        if kind is None and standard is None:
            return found, kept, ~np.isnan(found.all_rows.x)
        return found, kept, _are_standards(found.texts("kind"), standard)

    if (parameters := dict(method.reading())).pop("limits", None):
        raise ObliqError("A calibration takes no upper or lower limits. Give the readings, or `omit` those rows.")
    if arrays := {name: each for name, each in parameters.items() if not isinstance(each, str) and is_many(each)}:
        is_standard = read()[2]
        parameters = parameters | {name: _for_all_rows(each, name, is_standard) for name, each in arrays.items()}
    selection, kept, is_standard = read(**parameters)
    given, omitted = selection.all_rows, kept.provenance.omitted
    length, width = len(given.x), 1 + len(others)
    if length * width > MOST_READINGS:
        raise ObliqError(f"There are {length * width:,} readings. Calibrate at most {MOST_READINGS:,} at a time.")
    if table is not None and not selection.keys:
        _refuse_several_analytes(table, given.x, is_standard)
    ids = selection.texts("sample")
    reasons = {} if omitted is None else dict(zip(omitted.rows.tolist(), omitted.reasons, strict=True))

    rows = np.repeat(np.arange(length), width)
    columns = {name: column[rows] for name, column in given.columns.items() if name not in (*others, "time")}
    columns["y"] = np.column_stack([given.columns[name] for name in ("y", *others)]).ravel()
    labels = dict(given.variables.labels)
    if others and "y" in labels:
        labels["y"] = ", ".join(labels.pop(name) for name in ("y", *others))
    locate, variables = given.provenance.locate, given.variables._replace(labels=labels, time=None)
    provenance = Provenance(lambda index: locate(int(rows[index])), given.provenance.missing)
    readings = Sample({name: for_kernels(column) for name, column in columns.items()}, variables, provenance)
    scales = Scales.from_log(log).with_units(kept.scales.x.unit, kept.scales.y.unit)
    whole = Run(readings, scales, is_standard[rows], rows, [ids[row] for row in rows], [*map(reasons.get, rows)])
    by_name = ", ".join(name for name, _ in selection.keys)
    return Worksheet(whole, *_groups(kept, rows, columns["y"]), by_name, *fingerprint(table, columns.values()))


def _refuse_several_analytes(table: Table, x: Floats, is_standard: Mask) -> None:
    """Standards may each be another compound, so only labels with a series of their own count."""
    for name in filter(_ANALYTES.fullmatch, map(str, table.names)):
        if len(labels := analytes_in(table.read([], [name]).values[0], name)) != len(x):
            continue
        levels = set(compress(zip(labels, x.tolist(), strict=True), is_standard))
        series = [label for label, count in Counter(label for label, _ in levels).items() if label and count > 1]
        if len(series) > 1:
            raise ObliqError(
                f"The column {name!r} has a series of standards for each of {list_names(sorted(series))}. Calibrate "
                f"each on its own, with `by={name!r}`. If they do share one line, give that column another heading."
            )


def _for_all_rows(values: Any, name: str, is_standard: Mask) -> Any:
    """Errors, weights or a matrix may be given for the standards alone."""
    count = np.count_nonzero(is_standard)
    if len(values) == len(is_standard):
        return values
    if len(values) != count:
        raise ObliqError(
            f"`{name}` is for {len(values):,} rows, but there are {count:,} standards in {len(is_standard):,} rows. "
            "Give it for each standard, or for each row."
        )
    spread = np.full(len(is_standard), np.nan)
    spread[is_standard] = as_column(values, name)
    return spread if (unit := unit_of(values)) is None else spread * unit


def _replicates(y: Any) -> list[Any]:
    if isinstance(y, list | tuple) and y and all(isinstance(name, str) for name in y):
        return list(y)
    return list(y.T) if isinstance(y, np.ndarray) and y.ndim == 2 and y.size else [y]


def _are_standards(kinds: list[str | None], standard: Any) -> Mask:
    present = [kind for kind in dict.fromkeys(kinds) if kind is not None]
    if standard is None or not present:
        found = f" The kinds are {list_names(present)}." if present else ""
        raise ObliqError(f"Give both `kind`, a column, and `standard`, the words in it that mark standards.{found}")
    chosen: set[str | None] = set()
    for word in map(str, [standard] if isinstance(standard, str) or not is_many(standard) else standard):
        if not (matches := [kind for kind in present if matching_names(word, [kind])]):
            raise ObliqError(f"No row is of the kind {word!r} that `standard` names. They are {list_names(present)}.")
        chosen.update(matches)
    return np.array([kind in chosen for kind in kinds])


def _groups(sample: Sample, rows: Indexes, y: Floats) -> tuple[dict[Any, Indexes] | None, tuple[str, ...]]:
    if (grouping := sample.grouping) is None:
        return None, ()
    from obliq.data.frames import plain_keys
    from obliq.data.keys import doubts_about

    codes, keys = grouping.codes[rows], plain_keys(grouping.keys)
    if (keyless := np.flatnonzero((codes == len(keys)) & ~np.isnan(y))).size:
        count = "1 reading has" if keyless.size == 1 else f"{keyless.size:,} readings have"
        place = sample.provenance.locate(int(rows[keyless[0]]))
        lost: tuple[str, ...] = (f"{count} no label under `by`, the first in {place}. Such rows are not used.",)
    else:
        lost = ()
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes, minlength=len(keys))))
    labels = [tuple(key) if isinstance(key, list) else key for key in keys]
    groups = sorted(zip(labels, members, strict=False), key=lambda group: group[1][0])
    return dict(groups), lost + doubts_about(grouping.keys)


def with_weights(sample: Sample, weights: Floats) -> Sample:
    return replace(sample, columns=sample.columns | {"weights": for_kernels(weights)})
