"""Rows of measurements become samples."""

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from obliq.arrays import Floats, Indexes, Mask
from obliq.errors import ObliqError
from obliq.studies.agreement.analytes import refuse_several_analytes
from obliq.studies.agreement.findings import Status
from obliq.studies.agreement.listing import Exclusions, exclusion
from obliq.studies.agreement.readings import PairedReadings
from obliq.studies.agreement.samples import FEWEST_SAMPLES, Means, Samples

MOST_COUNTED = 5_000_000
# Beyond this t statistic, the correlation between the methods within an id is taken to be real.
_PAIRED_T = 4.0


def collect(readings: PairedReadings, exclusions: Exclusions, same_analyte: bool) -> Samples:
    codes, firsts = _number_samples(readings)
    if not same_analyte:
        refuse_several_analytes(readings, codes, np.fmax(*(_by_row(values) for values in (readings.x, readings.y))))
    readings = _shared_within_samples(readings, codes, firsts)
    x, y = (_means(values, codes, len(firsts)) for values in (readings.x, readings.y))
    of_x, of_y = readings.arguments
    others = [key for key in readings.rows.columns if key not in (*of_x, *of_y)]
    is_whole = (x.repeats > 0) & (y.repeats > 0)
    for key in others:
        is_whole &= ~np.isnan(readings.rows.columns[key][firsts])
    is_empty = np.isnan(readings.x).all(axis=0) & np.isnan(readings.y).all(axis=0)
    is_excluded = ~is_whole[codes] | is_empty
    reasons = _reasons_to_omit(readings)
    asked = exclusions.reasons(readings.ids, firsts, x.mean)
    reasons |= {
        row: asked[codes[row]] for row in np.flatnonzero(np.isin(codes, list(asked))).tolist() if row not in reasons
    }
    lacking = [row for row in np.flatnonzero(is_excluded).tolist() if row not in reasons]
    excluded = tuple(exclusion(readings, row, k) for k, row in enumerate(lacking))
    omitted = tuple(exclusion(readings, row, k, reasons[row]) for k, row in enumerate(sorted(reasons)))
    is_whole[list(asked)] = False
    apart = _apart(readings, firsts[~is_whole], x.mean[~is_whole], y.mean[~is_whole], set(reasons))

    kept = np.flatnonzero(is_whole)
    if readings.counts is not None:
        if x.df or y.df:
            raise ObliqError("`counts` stands for several samples with one result, not replicates. Leave out one.")
        repeats = readings.counts[firsts[kept]]
        if repeats.sum() > MOST_COUNTED:
            raise ObliqError(f"counts add up to more than {MOST_COUNTED:,} samples. Use fit, and its bias.")
        kept = np.repeat(kept, repeats.astype(np.int64))
    if len(kept) < FEWEST_SAMPLES:
        why = f" {len(excluded):,} rows lack one." if excluded else ""
        why += f" {len(omitted):,} rows are omitted." if omitted else ""
        why += " Rows with one id count as one sample." if len(firsts) < len(codes) else ""
        raise ObliqError(
            f"A study needs at least {FEWEST_SAMPLES} samples with a result by both methods, "
            f"and has {len(kept)}.{why} Check the columns, or add samples."
        )
    clusters = readings.rows.columns.get("cluster")
    if clusters is not None and (count := len(np.unique(clusters[firsts[kept]]))) < FEWEST_SAMPLES:
        raise ObliqError(
            f"A study needs at least {FEWEST_SAMPLES} clusters, and has {count}. "
            "Leave out `cluster` to draw conclusions about these subjects or sites alone."
        )
    paired = _paired_differences(readings, codes, is_whole, x, y) if len(firsts) < len(codes) else None
    notes = _notes(readings, codes, ~is_excluded & is_whole[codes], paired is not None)
    places = np.full(len(firsts), -1)
    places[kept] = np.arange(len(kept))
    paired = paired and paired.select(kept)
    return Samples(
        x.select(kept), y.select(kept), paired, firsts[kept], places[codes], readings, excluded, omitted, notes, apart
    )


def _shared_within_samples(readings: PairedReadings, codes: Indexes, firsts: Indexes) -> PairedReadings:
    """A sample has one cluster and one time, which are the first that its rows give."""
    columns = dict(readings.rows.columns)
    for key in columns.keys() & {"cluster", "time"}:
        given, of_sample = columns[key], np.full(len(firsts), np.nan)
        present = np.flatnonzero(~np.isnan(given))
        owners, places = np.unique(codes[present], return_index=True)
        of_sample[owners] = given[present[places]]
        columns[key] = of_sample[codes]
        if key == "cluster" and readings.ids and len(others := present[(columns[key] != given)[present]]):
            raise ObliqError(
                f"The sample {readings.ids[others[0]]!r} is in more than one cluster. Rows with one id are replicates: "
                "give each sample an id of its own, or leave the ids out."
            )
    return readings._replace(rows=replace(readings.rows, columns=columns))


def _reasons_to_omit(readings: PairedReadings) -> dict[int, str]:
    omitted = readings.omitted
    return {} if omitted is None else dict(zip(omitted.rows.tolist(), omitted.reasons, strict=True))


def _apart(
    readings: PairedReadings, firsts: Indexes, x: Floats, y: Floats, asked: set[int]
) -> dict[int, tuple[float, float, Status]]:
    """For the samples that are not used. The rows that `omit` marks are blank by now, so are read again."""
    found = {row: (float(x[k]), float(y[k])) for k, row in enumerate(firsts.tolist())}
    if omitted := readings.omitted:
        with np.errstate(invalid="ignore"):
            x, y = (_by_row(np.array([omitted.columns[key] for key in keys])) for keys in readings.arguments)
        found |= {row: (float(x[k]), float(y[k])) for k, row in enumerate(omitted.rows.tolist())}
    return {
        row: (*point, "excluded" if row in asked else "censored" if row in readings.limits else "incomplete")
        for row, point in found.items()
    }


def _by_row(values: Floats) -> Floats:
    """The mean of each row's replicates."""
    return _means(values, np.arange(values.shape[1]), values.shape[1]).mean


def _number_samples(readings: PairedReadings) -> tuple[Indexes, Indexes]:
    """Each row's sample, in order of appearance, and each sample's first row. A row with no id stands alone,
    and so does an omitted one."""
    if readings.ids is None:
        return (np.arange(readings.input.rows),) * 2
    seen: dict[str | int, int] = {}
    omitted = _reasons_to_omit(readings)
    first_rows = [row if row in omitted else seen.setdefault(name or row, row) for row, name in enumerate(readings.ids)]
    firsts, codes = np.unique(np.array(first_rows, dtype=np.int64), return_inverse=True)
    return codes, firsts


def _means(values: Floats, codes: Indexes, n: int) -> Means:
    present = ~np.isnan(values)
    owners, found = np.broadcast_to(codes, values.shape)[present], values[present]
    count, origin = np.bincount(owners, minlength=n).astype(np.float64), np.full(n, np.nan)
    origin[owners] = found  # So that equal replicates have just that mean, and no scatter.
    mean = origin + np.bincount(owners, found - origin[owners], n) / np.maximum(count, 1)
    with np.errstate(over="ignore"):  # Such values are refused with the line.
        return Means(mean, count, np.bincount(owners, (found - mean[owners]) ** 2, n).astype(np.float64))


def _notes(readings: PairedReadings, codes: Indexes, used: Mask, is_paired: bool) -> tuple[str, ...]:
    notes = list(readings.rows.variables.notes)
    if repeated := int(np.count_nonzero(np.bincount(codes[used]) > 1)):
        ids = "1 id is" if repeated == 1 else f"{repeated:,} ids are"
        notes.append(f"{ids} on several rows, which are taken as replicates of one sample.")
    if readings.ids and (unnamed := sum(not name for name in compress(readings.ids, used))):
        rows = "1 row has no id, and is" if unnamed == 1 else f"{unnamed:,} rows have no id, and each is"
        notes.append(f"{rows} taken as a sample of its own. A replicate needs its sample's id on its own row.")
    if is_paired:
        notes.append(
            "Within an id the two methods rise and fall together, as in different specimens from one patient. So the "
            "limits of agreement take each row as a pair, and the replicates' SD is more than the methods' error."
        )
    # A row that has no result at all by one method is a further replicate of the other, as in a long export.
    blanks = [np.isnan(values[:, used]) for values in (readings.x, readings.y)]
    if lopsided := np.count_nonzero(np.bincount(codes[used], 1.0 * blanks[0].all(axis=0) - blanks[1].all(axis=0))):
        samples = "1 sample has" if lopsided == 1 else f"{lopsided:,} samples have"
        notes.append(f"{samples} more results by one method than by the other. Each mean rests on those there are.")
    if gaps := sum(int((blank & ~blank.all(axis=0)).sum()) for blank in blanks):
        missing = "1 replicate is" if gaps == 1 else f"{gaps:,} replicates are"
        notes.append(f"{missing} missing from samples that are used. Each mean rests on the others.")
    return tuple(notes)


def _paired_differences(readings: PairedReadings, codes: Indexes, is_used: Mask, x: Means, y: Means) -> Means | None:
    """Each sample's differences, row by row, if its true value seems to change from row to row."""
    row_x, row_y = (np.where(is_used[codes], _by_row(values), np.nan) for values in (readings.x, readings.y))
    paired = _means((row_y - row_x)[None], codes, len(x.mean))
    paired = paired._replace(repeats=np.maximum(paired.repeats, 1))
    both = ~np.isnan(row_x + row_y)
    along_x, along_y = (row_x - x.mean[codes])[both], (row_y - y.mean[codes])[both]
    r = float(along_x @ along_y) / (float(np.linalg.norm(along_x) * np.linalg.norm(along_y)) or math.inf)
    if r < 0.5 or paired.df < 2 or r * r * (paired.df - 1) < _PAIRED_T**2 * (1 - r * r):
        return None
    if len(readings.x) + len(readings.y) > 2:
        raise ObliqError(
            "Within an id, the two methods rise and fall together, so its rows are different specimens and not "
            "replicates. Give each specimen an id of its own, or leave the ids out."
        )
    return paired
