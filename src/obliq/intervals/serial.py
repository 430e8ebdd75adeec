"""The allowance for neighbouring rows that move together: blocks of rows are taken as clusters."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from obliq.arrays import Indexes
from obliq.core.uncertainty import Uncertainty
from obliq.data.runs import Blocks, Split
from obliq.data.spans import Spans
from obliq.intervals.neighbours import AS_GIVEN, Finding, Order
from obliq.methods.base import Estimate
from obliq.methods.batch import Batch, InMemory, joined

if TYPE_CHECKING:
    from obliq.core.plane_uncertainty import PlaneUncertainty

# A block is this many times as long as the run of rows that is worth one independent point.
_BLOCK_LENGTHS = 4
_FEWEST_BLOCKS, _MOST_BLOCKS = 4, 12
# Neighbours matter if allowing for them raises a variance of the line by more than this factor.
_MATTERS = 1.1
_LITTLE_EFFECT = "The interval allows for neighbouring rows that move together, though here they hardly do."

Known = TypeVar("Known", Uncertainty, "PlaneUncertainty")
ByClusters = Callable[[Split, Order], tuple[Known, Any]]


def rows_in(line: Estimate, order: Order = AS_GIVEN) -> Batch:
    return order.batch or line.batch or InMemory(line.spans)


def serial(
    line: Estimate, by_clusters: ByClusters[Known], independent: Known, findings: Sequence[Finding], is_serial: Any
) -> tuple[Known, Any, Any]:
    """The delete-a-block jackknife (Künsch 1989), how many independent points each cloud is worth, and if that matters.

    Its limits also hold those for independent points, since a variance from a few blocks may be small by chance.
    """
    found = independent
    for order, correlation, applies in findings:
        if np.any(applies := applies & is_serial):
            shortest = _blocks(rows_in(line, order), np.atleast_1d(applies))
            of_blocks = _of_blocks(by_clusters, independent, order, shortest, correlation)
            found = found.unless(applies, wider(of_blocks, found))
    effective_n = np.maximum(line.n / (ratio := _variance_ratio(found, independent)), 2.0)
    matters = is_serial & (ratio > _MATTERS)
    n, worth = (np.ravel(each)[np.argmax(matters)] for each in (line.n, effective_n))
    note = (
        f"The interval allows for neighbouring rows that move together: the {n:,.0f} points are worth about "
        f"{worth:,.0f} independent ones. If rows belong together by subject or site, name that as `cluster`."
    )
    found = found.noting(_LITTLE_EFFECT).unless(matters, found.noting(note))
    return (found, effective_n, matters) if line.is_batch else (found, float(effective_n), bool(matters))


def _of_blocks(
    by_clusters: ByClusters[Known], independent: Known, order: Order, shortest: Blocks, correlation: Any
) -> Known:
    """The pulls may have a longer memory than their lag-1 correlation shows.

    So the blocks are sized again, by the variance that the first ones gave. A few long blocks can agree by chance, so
    where they show nothing the shortest are tried.
    """
    found, _ = by_clusters(first := _first_blocks(shortest, correlation), order)
    ratio = _variance_ratio(wider(found, independent), independent)
    counts = np.where(ratio > _MATTERS, _sized_blocks(first, ratio).counts, shortest.counts)
    if (counts == first.counts).all():
        return found
    return wider(by_clusters(replace(first, counts=counts), order)[0], found)


def wider(one: Known, other: Known) -> Known:
    """Limits that hold both, with the standard errors of whichever knows the slopes and height together less well."""
    with np.errstate(all="ignore"):
        is_other = np.nansum(np.log(_ratios(one, other)), axis=0) < 0
    return one.holding(other).unless(is_other, other.holding(one))


def has_larger_errors(found: Known, other: Known) -> Any:
    """In any slope or, where the slope is known, in the height."""
    ratios = _ratios(found, other)
    return (ratios[:-1] > 1).any(axis=0) | ((other.own_se[0] == 0) & (ratios[-1] > 1))


@np.errstate(all="ignore")
def _ratios(found: Known, other: Known) -> Any:
    """Of the standard errors, with a row for each slope and then for the height. NaN where both are 0 or infinite."""
    return np.array(np.broadcast_arrays(*map(np.divide, found.own_se, other.own_se)))


@np.errstate(over="ignore")
def _variance_ratio(found: Known, independent: Known) -> Any:
    return np.fmax.reduce(_ratios(found, independent), initial=1.0) ** 2


def _first_blocks(blocks: Blocks, correlation: Any) -> Blocks:
    """For pulls that are autoregressive, with this lag-1 correlation."""
    # The sample correlation of n values is too low by about (2 + 5ρ)/n.
    correlation = np.minimum(correlation + (2 + 5 * correlation) / np.maximum(blocks.lengths, 1), 0.99)
    return _sized_blocks(blocks, (1 + correlation) / (1 - correlation))


def _sized_blocks(blocks: Blocks, rows_per_point: Any) -> Blocks:
    counts = np.fmax(blocks.lengths / (_BLOCK_LENGTHS * rows_per_point), _FEWEST_BLOCKS).astype(np.int64)
    return replace(blocks, counts=np.minimum(counts, blocks.counts))


def _blocks(batch: Batch, applies: Any) -> Blocks:
    lengths, before = np.zeros(len(applies), np.int64), {}
    for part, which, sizes in batch.fold(partial(_sizes, applies), joined):
        before[part] = which, lengths[which]
        lengths[which] += sizes
    return Blocks(np.where(applies, _MOST_BLOCKS, 0), lengths, before)


def _sizes(applies: Any, spans: Spans, which: Indexes) -> list[Any]:
    return [(spans.sample.provenance.part, which[applies[which]], (spans.stops - spans.starts)[applies[which]])]
