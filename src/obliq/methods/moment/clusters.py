"""Refits of a moment line without each cluster of rows, from the clusters' summaries alone."""

import math
from functools import partial

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.core.arc import Arc
from obliq.core.solver import ERROR_ELLIPSE, Rule, solve
from obliq.core.spread import Changes
from obliq.core.stack import load, merge_coded, new_stack, store
from obliq.core.summary import EMPTY, about, merge, summarise_rows
from obliq.data.runs import Clusters, Split
from obliq.data.spans import Spans
from obliq.data.values import for_kernels
from obliq.kernels import kernel
from obliq.methods.base import ClusterChanges
from obliq.methods.batch import Batch
from obliq.methods.moment.refits import Solved, change

_Summarised = tuple[Clusters, Floats]


def without_clusters(batch: Batch, split: Split, solved: Solved) -> ClusterChanges:
    """A rule that comes from the data's ranges is held as it is."""
    clusters, stack = batch.fold(partial(_summarise, split), _merge)
    rules = np.column_stack(np.broadcast_arrays(*solved.rule, solved.cloud.n)[:4]).astype(np.float64)
    bounds, found = clusters.bounds(len(rules)), np.empty((4, len(stack)))
    _leave_out_each(stack, *bounds, solved.anchor is not None, *(solved.anchor or (0.0, 0.0)), rules, found)
    trend = (solved.cloud.slope, found[3]) if solved.rule.kind != ERROR_ELLIPSE or solved.levers else None
    return ClusterChanges(Changes(found[0], found[1]), found[2], bounds, Arc.of(solved.solution), trend)


def _summarise(split: Split, spans: Spans, which: Indexes) -> _Summarised:
    starts, stops, cloud, key = split(spans, which)
    clusters = Clusters.of(cloud, key)
    _summarise_runs(*spans.rows[:3], starts, stops, clusters.of_runs, stack := new_stack(len(clusters.key)))
    return clusters._replace(of_runs=starts[:0]), stack


def _merge(parts: list[_Summarised]) -> _Summarised:
    _, clouds, keys = zip(*(found for found, _ in parts), strict=True)
    clusters = Clusters.of(np.concatenate(clouds), np.concatenate(keys))
    of_parts, stack = np.concatenate([stack for _, stack in parts]), new_stack(len(clusters.key))
    merge_coded(of_parts, for_kernels(clusters.of_runs), stack)
    return clusters, stack


@kernel
def _summarise_runs(
    x: Floats, y: Floats, counts: Floats | None, starts: Indexes, stops: Indexes, codes: Indexes, stack: Floats
) -> None:
    for run in range(len(starts)):
        rows = slice(starts[run], stops[run])
        if counts is None:
            found = summarise_rows(x[rows], y[rows], None)
        else:
            found = summarise_rows(x[rows], y[rows], counts[rows])
        store(stack, codes[run], merge(load(stack, codes[run]), found))


@kernel
def _leave_out_each(
    stack: Floats, starts: Indexes, stops: Indexes, anchored: bool, x: float, y: float, rules: Floats, found: Floats
) -> None:
    """Each refit merges the clusters before it with those after it, so nothing is subtracted."""
    after = np.empty_like(stack)
    for k in range(len(starts)):
        rule, cloud = Rule(int(rules[k, 0]), rules[k, 1], rules[k, 2], rules[k, 3]), EMPTY
        for g in range(stops[k] - 1, starts[k] - 1, -1):
            store(after, g, cloud)
            cloud = merge(load(stack, g), cloud)
        cloud = about(cloud, x, y) if anchored else cloud
        fit, before = solve(cloud, rule), EMPTY
        per_x = fit.cos / math.sqrt(cloud.x_ss)
        per_residual = fit.sin / math.sqrt(cloud.residual_ss) if cloud.residual_ss else 0.0
        for g in range(starts[k], stops[k]):
            own, rest = load(stack, g), merge(before, load(after, g))
            rest = about(rest, x, y) if anchored else rest
            found[0, g], found[1, g] = change(cloud, fit.tilt, rest, rule)
            found[3, g] = rest.slope - cloud.slope
            # The cluster's leverage is its share of the squared whitened positions along the line.
            run = (own.origin_x - cloud.origin_x) + (own.offset_x - cloud.offset_x)
            rise = (own.origin_y - cloud.origin_y) + (own.offset_y - cloud.offset_y)
            between = own.n * (per_x * run + per_residual * (rise - cloud.slope * run)) ** 2
            within = (per_x + per_residual * (own.slope - cloud.slope)) ** 2 * own.x_ss
            found[2, g] = between + within + per_residual**2 * own.residual_ss
            before = merge(before, own)
