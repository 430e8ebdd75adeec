"""The spread of a moment line's refits without each row, in one pass over rows that may come in parts."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.spread import Changes, Spread
from obliq.core.summary import Summary, about, merge_all, summarise_rows
from obliq.data.spans import Spans
from obliq.data.values import for_kernels
from obliq.methods.batch import Batch
from obliq.methods.moment.refits import Solved, downdate, heavy_points, light_counts, refit_heavy


class _LeftOut(NamedTuple):
    """What leaving out each of some rows of one cloud gives. A heavy row has to wait for all the others."""

    changes: Summary
    """Of the changes in slope and height, as x and y."""
    failed: int
    light: Summary
    heavy: list[Summary]


def left_out_spreads(batch: Batch, lines: dict[int, Solved], *, about_fit: bool = False) -> dict[int, Spread]:
    """Of the clouds with these indexes. The jackknife measures the refits from their mean, and HC3 from the fit."""
    found = batch.fold(partial(_leave_out_part, lines), _merge)
    return {index: _spread(solved, found[index], about_fit) for index, solved in lines.items()}


def _units(solved: Solved) -> tuple[float, float]:
    """Of slope and height, in which their changes can be squared."""
    return solved.solution.unit or abs(solved.solution.slope) or 1.0, math.sqrt(solved.cloud.residual_ss) or 1.0


def _summarise_changes(solved: Solved, changes: Changes, counts: Floats) -> tuple[Summary, int]:
    is_found = np.isfinite(changes.slope)
    scaled = (np.where(is_found, values, 0.0) / unit for values, unit in zip(changes, _units(solved), strict=True))
    slopes, heights = map(for_kernels, scaled)
    return summarise_rows(slopes, heights, for_kernels(counts)), int(np.count_nonzero(counts[~is_found]))


def _leave_out_part(lines: dict[int, Solved], spans: Spans, which: Indexes) -> dict[int, _LeftOut]:
    found = {}
    for span in np.flatnonzero(np.isin(which, list(lines))).tolist():
        solved, sample = lines[which[span]], spans.sample_at(span)
        changes, heavy = downdate(sample, solved)
        counts = light_counts(sample, heavy)
        light, points = summarise_rows(sample.x, sample.y, counts), heavy_points(sample, heavy)
        found[int(which[span])] = _LeftOut(*_summarise_changes(solved, changes, counts), light, points)
    return found


def _merge(parts: list[dict[int, _LeftOut]]) -> dict[int, _LeftOut]:
    merged = {}
    for index in {index for part in parts for index in part}:
        changes, failed, light, heavy = zip(*(part[index] for part in parts if index in part), strict=True)
        points = [point for some in heavy for point in some]
        merged[index] = _LeftOut(merge_all(changes), sum(failed), merge_all(light), points)
    return merged


def _spread(solved: Solved, found: _LeftOut, about_fit: bool) -> Spread:
    refits = refit_heavy(found.light, found.heavy, solved)
    heavy, failed = _summarise_changes(solved, refits, np.array([point.n for point in found.heavy]))
    changes = merge_all([found.changes, heavy])
    return Spread.from_summary(
        about(changes, 0.0, 0.0) if about_fit else changes, *_units(solved), failed + found.failed
    )
