"""What a moment line offers to the intervals."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.core.arc import Arc
from obliq.core.solver import SOLVED, Rule, Solution, solve
from obliq.core.spread import Changes, Spread
from obliq.core.stack import solve_each
from obliq.core.summary import Summary
from obliq.core.uncertainty import Uncertainty
from obliq.data.runs import Split
from obliq.data.sample import Sample
from obliq.methods.base import ClusterChanges, Estimate, InfluenceSums, Published, ReadingSd
from obliq.methods.batch import Batch, InMemory
from obliq.methods.moment.clusters import without_clusters
from obliq.methods.moment.exact import exact
from obliq.methods.moment.left_out import left_out_spreads
from obliq.methods.moment.readings import RangeSums, ReadingScatter, ranges_of
from obliq.methods.moment.refits import Solved, leave_one_out, refit_counted
from obliq.methods.moment.scores import (
    Frame,
    Scores,
    influence_sums,
    own_frame,
    plain_spread,
    scores_of_batch,
    sums_of_line,
)

_CERTAIN = Spread(0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False, kw_only=True)
class MomentEstimate(Estimate):
    solved: Solved
    resampled_rules: Callable[[Sample, Floats], list[Rule]]
    points: Summary | None = None
    """About the mean, even if there is an anchor. None if the line has no band for a reading."""
    _passed: list[tuple[Scores, RangeSums]] = field(default_factory=list, init=False)

    @property
    def n(self) -> Any:
        n: Any = self.solved.cloud.n
        return n if type(n) is np.ndarray else int(n)

    @property
    def has_influence(self) -> bool:
        return True

    def without_clusters(self, split: Split, batch: Batch | None, refitted: bool) -> ClusterChanges | None:
        if refitted and self.solved.levers:
            return None
        return without_clusters(batch or self.batch or InMemory(self.spans), split, self.solved)

    def refit(self, counts: Floats) -> Changes:
        sample, solved, changes = self.sample, self.solved, np.empty((2, len(counts)))
        rules = np.array([solved.rule, *self.resampled_rules(sample, counts)], dtype=np.float64)
        refit_counted(sample.x, sample.y, counts, solved.cloud, self.anchor is not None, rules, changes)
        return Changes(*changes)

    def leave_one_out(self) -> Changes:
        return leave_one_out(self.sample, self.solved)

    def left_out_spread(self) -> Spread:
        return left_out_spreads(self.batch or InMemory(self.spans), {0: self.solved})[0]

    def own_interval(self, name: str, level: float) -> Uncertainty:
        return exact(self.solved, level)

    def published(self, level: float) -> Published:
        return Published("exact", partial(exact, self.solved, level))

    def influence_sums(self, level: float) -> InfluenceSums:
        solved = self.solved
        if solved.cloud.residual_ss == 0:
            return InfluenceSums(_CERTAIN, 0.0)
        scores, _ = self._own_sums()
        if not scores.is_reliable:
            return InfluenceSums(self.left_out_spread().as_jackknife(self.n), scores.concentration)
        return influence_sums(solved, scores, self._turned(), self._scores, level)

    def hc3_spread(self, level: float) -> Spread:
        if self.solved.cloud.residual_ss == 0:
            return _CERTAIN
        scores, _ = self._own_sums()
        if scores.is_reliable:
            return plain_spread(self.solved, scores, self._turned())
        return left_out_spreads(self.batch or InMemory(self.spans), {0: self.solved}, about_fit=True)[0]

    def _turned(self) -> list[Solution]:
        return [solve(self.solved.cloud, lever.rule) for lever in self.solved.levers]

    def reading_sd_under(self, interval: str | None, independent_n: float | None) -> ReadingSd | None:
        if self.points is None:
            return None
        cloud, df = self.solved.cloud, self.solved.df
        is_even = interval in (None, "exact") or df < 1 or not (cloud.residual_ss and self.solved.solution.cos)
        sums = None if is_even else self._own_sums()[1]
        return ReadingScatter(self.points, cloud, df, self.solved.solution.tilt, sums, independent_n).sd_at

    def _own_sums(self) -> tuple[Scores, RangeSums]:
        """The sandwich and the band for a reading share this pass."""
        if not self._passed:
            cloud, rows = self.solved.cloud, self.batch or self.sample
            ranges = self.points and ranges_of(self.points, cloud)
            self._passed.append(sums_of_line(rows, cloud, own_frame(self.solved), ranges))
        return self._passed[0]

    def _scores(self, frames: list[Frame]) -> list[Scores]:
        if self.batch is None:
            return [sums_of_line(self.sample, self.solved.cloud, frame)[0] for frame in frames]
        found = scores_of_batch(self.batch, np.array([self.solved.cloud]), frames)
        return [Scores(*(float(sums[0]) for sums in np.array(scores))) for scores in found]


@dataclass(frozen=True, eq=False, kw_only=True)
class MomentEstimates(MomentEstimate):
    """Of a batch. A cloud with no line passes through every formula as NaN."""

    batch: Batch
    stack: Floats
    solve_one: Callable[[int], Solved]

    def influence_sums(self, level: float) -> InfluenceSums:
        solved = self.solved
        (scores,) = self._scores([own_frame(solved)])
        sums = influence_sums(solved, scores, self._turned(), self._scores, level)
        spread, is_certain, is_special = self._mended(sums.spread, scores, about_fit=False)
        if not is_special.any():
            return sums
        return InfluenceSums(
            spread,
            np.where(is_certain, 0.0, sums.concentration),
            np.where(is_special, 1.0, sums.unevenness),
            Arc(*(np.where(is_special, straight, own) for straight, own in zip(Arc(), sums.arc, strict=True))),
            {note: applies & ~is_special for note, applies in sums.unbounded.items()},
        )

    def hc3_spread(self, level: float) -> Spread:
        (scores,) = self._scores([own_frame(self.solved)])
        return self._mended(plain_spread(self.solved, scores, self._turned()), scores, about_fit=True)[0]

    def _mended(self, spread: Spread, scores: Scores, *, about_fit: bool) -> tuple[Spread, Any, Any]:
        """Where the scores will not do. Also which clouds lie on their line, and which were mended."""
        is_regular = (self.status == SOLVED) & (self.df >= 1) & np.isfinite(self.line.slope)
        is_certain = is_regular & (self.solved.cloud.residual_ss == 0)
        is_refitted = is_regular & ~is_certain & ~scores.is_reliable
        if not (is_special := is_certain | is_refitted).any():
            return spread, is_certain, is_special
        spreads = np.array(np.broadcast_arrays(*spread))
        spreads.T[is_certain] = _CERTAIN
        if lines := {index: self.solve_one(index) for index in np.flatnonzero(is_refitted).tolist()}:
            for index, refits in left_out_spreads(self.batch, lines, about_fit=about_fit).items():
                spreads[:, index] = refits if about_fit else refits.as_jackknife(self.n[index])
        return Spread(*spreads), is_certain, is_special

    def _turned(self) -> list[Solution]:
        return [solve_each(self.stack, lever.rule, 0) for lever in self.solved.levers]

    def _scores(self, frames: list[Frame]) -> list[Scores]:
        return scores_of_batch(self.batch, self.stack, frames)
