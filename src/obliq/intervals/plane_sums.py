"""A plane's sandwich, jackknife and bootstrap, from its rows' pulls and refits, for rows or for clusters of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.factor import triangular
from obliq.core.plane import lengths, root_of
from obliq.core.plane_uncertainty import PlaneUncertainty
from obliq.core.solver import ROUNDING
from obliq.core.spread import Changes, leverage_df
from obliq.core.uncertainty import ON_ONE_CLUSTER, ON_SINGLE_POINTS, tail_quantile
from obliq.data.plane_rows import blocks_of
from obliq.data.runs import Clusters, Split
from obliq.data.sample import Sample
from obliq.data.spans import Spans, rows_within
from obliq.intervals.bootstrap import Resampled, Skew, judge_failures
from obliq.intervals.resampling import left_out, resampled
from obliq.methods.batch import Batch
from obliq.methods.plane.base import PlaneEstimate, Pulls
from obliq.methods.request import Request

# A pass takes so many numbers at a time, which keeps its arrays in the cache.
_CELLS = 1 << 16
# Where a leverage is within this of 1, the residuals there are only rounding error.
_LEAST_REMAINDER = 1e-10


def rests_on(estimate: PlaneEstimate, has_clusters: bool) -> PlaneUncertainty:
    note = (ON_ONE_CLUSTER if has_clusters else ON_SINGLE_POINTS).format("plane")
    return PlaneUncertainty.unbounded(len(estimate.direction), note)


def _total(batch: Batch, work: Callable[[Sample], tuple[Any, ...]], length: int) -> tuple[Any, ...]:
    return batch.fold(partial(_on_blocks, work, length), _added)


def _on_blocks(work: Callable[[Sample], tuple[Any, ...]], length: int, spans: Spans, _: Indexes) -> tuple[Any, ...]:
    with np.errstate(all="ignore"):
        return _added([work(block) for block in blocks_of(spans.sample, length)])


def _added(parts: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    return tuple(map(sum, zip(*parts, strict=True)))


def _unit_basis(estimate: PlaneEstimate) -> Floats:
    """Times the design and squared, it gives each row's share of the information on each coefficient."""
    basis = estimate.basis
    return basis / np.where((sizes := lengths(basis)) > 0, sizes, 1.0)


def _sandwich_sums(pulls: Callable[[Sample], Pulls], unit_basis: Floats, sample: Sample) -> tuple[Any, ...]:
    (design, scores, residuals), counts = pulls(sample), sample.repeats
    remainder = 1 - np.einsum("ij,ij->j", design, design)
    inflation = np.where(remainder > _LEAST_REMAINDER, 1 / remainder, math.nan)
    scores, shares = scores * inflation, np.square(unit_basis.T @ design)
    uneven, even = shares @ (counts * np.square(residuals * inflation)), shares @ (counts * inflation)
    return (scores * counts) @ scores.T, np.square(shares) @ counts, uneven, even, np.square(residuals) @ counts


def sandwich(estimate: PlaneEstimate, batch: Batch, *, is_plain: bool) -> PlaneUncertainty:
    """HC3. Unless it `is_plain`, each coefficient has fewer degrees of freedom where a few points carry it."""
    work, df = partial(_sandwich_sums, estimate.pulls, _unit_basis(estimate)), estimate.df
    sums, concentration, uneven, even, squares = _total(batch, work, _CELLS // len(estimate.direction))
    if not np.isfinite(sums).all():
        return rests_on(estimate, False)
    if is_plain:
        return PlaneUncertainty.of(root_of(sums) @ estimate.basis, df)
    unevenness = np.divide(uneven, even * squares / df, out=np.ones(len(even)), where=even * squares > 0)
    # In rounded data all the scatter may sit where it cannot affect a coefficient. Even errors then serve.
    if (unevenness < ROUNDING).any():
        sums = sums + np.eye(len(sums)) * squares / df
    dfs = leverage_df(estimate.share_of_leverage * concentration, unevenness, df)
    # With even errors HC3 is too large by the factor `even`, which grows with each further x. The limits keep the part
    # that a line would have, and the root of the rest. With all of it, few points and many x cover over 98 %, and with
    # none, uneven errors cover under 92 % (benchmarks/planes.py).
    alone = 1 / np.maximum(1 - concentration - estimate.cloud.is_free / estimate.n, 1e-3)
    root, excess = root_of(sums) @ estimate.basis, max(float(np.mean((even / alone)[:-1])), 1.0)
    return replace(PlaneUncertainty.of(root / excess**0.25, dfs, estimate.bending), root=root)


def _left_out_sums(refits: Callable[[Sample], Floats], units: Floats, sample: Sample) -> tuple[Any, ...]:
    changes, counts = refits(sample) / units, sample.repeats
    return counts @ changes, (changes.T * counts) @ changes


def jackknife(estimate: PlaneEstimate, batch: Batch, labels: Indexes | None = None) -> PlaneUncertainty:
    """estimate ± t·se, with no bias correction. Whole clusters are left out if `labels` numbers each row's."""
    units = np.where((sizes := lengths(estimate.basis)) > 0, sizes, 1.0)
    count, df = (estimate.n, estimate.df) if labels is None else (int(labels.max()) + 1, int(labels.max()))
    if labels is None and estimate.left_out is not None:
        sums, squares = _total(batch, partial(_left_out_sums, estimate.left_out, units), _CELLS // len(units) ** 2)
    else:
        changes = np.column_stack(left_out(estimate, "jackknife", labels)) / units
        counts = estimate.sample.repeats if labels is None else np.ones(count)
        sums, squares = counts @ changes, (changes.T * counts) @ changes
    if not (np.isfinite(squares).all() and df):
        return rests_on(estimate, labels is not None)
    return PlaneUncertainty.of(root_of((squares - np.outer(sums, sums) / count) * (1 - 1 / count)) * units, df)


def _cluster_sums(
    pulls: Callable[[Sample], Pulls], split: Split, spans: Spans, which: Indexes
) -> tuple[Floats, Floats]:
    """The key of each cluster, and its sum of the design's outer products, with that of the scores beneath."""
    starts, stops, cloud, key = split(spans, which)
    clusters, rows = Clusters.of(cloud, key), rows_within(starts, stops)
    codes = np.repeat(clusters.of_runs, stops - starts)
    rows, codes = rows[order := np.argsort(codes, kind="stable")], codes[order]
    sums, step = None, _CELLS * 4 // len(spans.sample.variables.axes) ** 2
    for start in range(0, len(rows) or 1, step):
        block, own = spans.sample.taken(rows[start : start + step]), codes[start : start + step]
        design, scores, _ = pulls(block)
        terms = np.concatenate([design[:, None] * design, scores[None]]) * block.repeats
        sums = np.zeros((len(clusters.key), *terms.shape[:2])) if sums is None else sums
        if len(firsts := np.flatnonzero(np.diff(own, prepend=-1))):
            sums[own[firsts]] += np.moveaxis(np.add.reduceat(terms, firsts, axis=2), 2, 0)
    assert sums is not None
    return clusters.key, sums


def _merge_clusters(parts: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    keys, sums = map(np.concatenate, zip(*parts, strict=True))
    keys, codes = np.unique(keys, return_inverse=True)
    np.add.at(total := np.zeros((len(keys), *sums.shape[1:])), codes, sums)
    return keys, total


def of_clusters(estimate: PlaneEstimate, batch: Batch, split: Split) -> tuple[PlaneUncertainty, int]:
    """The sandwich CV3 of MacKinnon, Nielsen and Webb (2023), and the number of clusters."""
    _, sums = batch.fold(partial(_cluster_sums, estimate.pulls, split), _merge_clusters)
    count, hats, scores = len(sums), sums[:, :-1], sums[:, -1]
    remainders = np.eye(scores.shape[1]) - hats
    if count < 2 or not np.linalg.eigvalsh(remainders).min() > _LEAST_REMAINDER:
        return rests_on(estimate, True), count
    changes, unit_basis = np.linalg.solve(remainders, scores[..., None])[..., 0], _unit_basis(estimate)
    changes -= changes.mean(axis=0)
    concentration = np.square((unit_basis * (hats @ unit_basis)).sum(axis=1)).sum(axis=0)
    root = root_of(changes.T @ changes * (1 - 1 / count)) @ estimate.basis
    return PlaneUncertainty.of(root, leverage_df(concentration, 1.0, count - 1), estimate.bending), count


def bootstrap(estimate: PlaneEstimate, request: Request, labels: Indexes | None = None) -> PlaneUncertainty:
    """Whole clusters are resampled if `labels` numbers the cluster of each row."""
    without, size = None, len(estimate.direction)
    if labels is not None and not labels.any():
        return rests_on(estimate, True)
    if request.interval == "bca":
        without = np.column_stack(left_out(estimate, "bca", labels))
        if not np.isfinite(without).all():
            return rests_on(estimate, labels is not None)
    changes = np.column_stack(resampled(estimate, request.resamples, request.seed, labels))
    changes = changes[np.isfinite(changes).all(axis=1)]
    failed = request.resamples - len(changes)
    notes, is_hopeless = judge_failures("plane", failed, request.resamples, len(changes))
    if is_hopeless:
        return PlaneUncertainty.unbounded(size, *notes, failed=failed)
    root = triangular((changes - changes.mean(axis=0)) / math.sqrt(len(changes) - 1))
    is_past, vertical = estimate.bending.has_turned_over(changes), estimate.bending.vertical
    counts = estimate.sample.counts if labels is None else None
    df = estimate.df if labels is None else int(labels.max())
    return PlaneUncertainty(root, _Percentiles(changes, is_past, vertical, without, counts), df, notes, failed)


@dataclass(frozen=True, eq=False)
class _Percentiles:
    changes: Floats
    is_past_vertical: Any
    vertical: float
    """As `Bending` has it."""
    left_out: Floats | None
    counts: Floats | None

    def __call__(self, mixes: Floats, tail: float) -> Floats:
        is_unsettled = 2 * self.is_past_vertical.mean() >= tail or tail_quantile(tail, math.inf) >= self.vertical
        if is_unsettled or tail * (len(self.changes) + 1) < 2 - 1e-6:
            return np.full((2, mixes.shape[1]), math.inf)
        return np.array([self._of_mix(mix, tail) for mix in mixes.T]).reshape(-1, 2).T

    def _of_mix(self, mix: Floats, tail: float) -> tuple[float, float]:
        """The mix is taken as the slope of a line. A plane that has turned through the vertical is at the far end."""
        values = self.changes @ mix
        values = np.where(self.is_past_vertical, -np.sign(values) * np.abs(values).max(), values)
        without = None if self.left_out is None else Changes(self.left_out @ mix, np.zeros(len(self.left_out)))
        line = Resampled(changes=Changes(values, 0 * values), level=1 - tail, skew=None)
        line = line if without is None else replace(line, skew=Skew.of(without, self.counts))
        return line.at_level(1 - tail).slope_margins
