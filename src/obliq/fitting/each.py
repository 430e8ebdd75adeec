"""Fit every cloud of a layout: moment lines a block at a time, and anything else one by one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from obliq.core import solver
from obliq.core.ends import ranges
from obliq.core.line import Line
from obliq.core.stack import anchor_each, solve_each
from obliq.core.summary import Summary
from obliq.core.tally import Tally, tally_spans
from obliq.data.sample import Sample
from obliq.errors import NoLine
from obliq.fitting.collector import Collector
from obliq.fitting.fits import NUMBERS
from obliq.fitting.layouts import Layout
from obliq.fitting.verbs import VERTICAL_NOTE, as_anchor, report
from obliq.intervals import Request
from obliq.intervals.folded import measure_each
from obliq.intervals.passes import InMemory, Passes
from obliq.memory import reuse_freed_memory
from obliq.methods.base import Anchor, Method, degrees_of_freedom
from obliq.methods.moment_line import MomentEstimate, MomentLine
from obliq.progress import counter, report_progress
from obliq.threads import map_chunks


@dataclass(frozen=True)
class Job:
    """What is asked of every cloud."""

    method: Method
    request: Request
    through: Any

    @property
    def is_vectorised(self) -> bool:
        return isinstance(self.method, MomentLine) and self.request.interval in (None, "auto", "robust", "exact")

    @property
    def needs_second_pass(self) -> bool:
        return self.request.interval in ("auto", "robust")

    @property
    def needs_ends(self) -> bool:
        return isinstance(self.method, MomentLine) and self.method.needs_ends

    def run(self, layout: Layout, outline: Sample, found: Collector) -> None:
        if layout.count:
            fit_all = self._fit_blocks if self.is_vectorised else self._fit_singly
            fit_all(layout, outline, found, counter("Fitting", layout.count))

    def _fit_singly(self, layout: Layout, outline: Sample, found: Collector, advance: Callable[[int], None]) -> None:
        anchor = as_anchor(self.through, outline.scales)
        with report_progress(None):
            for start in range(0, layout.count, layout.block):
                spans = layout.spans(slice(start, min(start + layout.block, layout.count)))
                for span in range(len(spans.starts)):
                    self._fit_one(spans.sample_at(span), anchor, start + span, found)
                    advance(1)

    def _fit_one(self, sample: Sample, anchor: Anchor, index: int, found: Collector) -> None:
        try:
            used, estimate = self.method.estimate_for(sample, anchor, self.request.interval, self.request.level)
            fit = report(self.method, estimate, used, self.request, self.through)
        except NoLine as failure:
            n = len(sample.x) if sample.counts is None else sample.counts.sum()
            found.put(index, found.code_of(failure.status), {"n": n, "n_dropped": sample.n_dropped})
            return
        found.put(index, solver.SOLVED, {name: value for name in NUMBERS if (value := getattr(fit, name)) is not None})
        found.intervals.add(fit.interval)
        for note in fit.notes:
            found.note(note, index)

    def _fit_blocks(self, layout: Layout, outline: Sample, found: Collector, advance: Callable[[int], None]) -> None:
        def fit_block(some: slice) -> None:
            if self.needs_second_pass:
                spans = layout.spans(some)
                self.fit_tally(tally_spans(spans, self.needs_ends), InMemory(spans), outline, some, found)
            else:
                self.fit_tally(layout.tally(some, self.needs_ends), None, outline, some, found)
            advance(some.stop - some.start)

        reuse_freed_memory()
        map_chunks(fit_block, layout.count, layout.block)

    def fit_tally(self, tally: Tally, passes: Passes | None, outline: Sample, some: slice, found: Collector) -> None:
        """Moment lines. A cloud with no line passes through every formula as NaN."""
        method, (stack, n_dropped, ends) = self.method, tally
        assert isinstance(method, MomentLine)
        stack = np.asfortranarray(stack)
        anchor, scales = as_anchor(self.through, outline.scales), outline.scales
        if anchor is not None:
            anchor_each(stack, *anchor)

        def one(k: int) -> MomentEstimate:
            own_ends = None if ends is None else ends[k]
            return method.estimate_from(Summary._make(stack[k].tolist()), anchor, outline, own_ends)

        with np.errstate(all="ignore"):
            rule, levers = method.rules(outline, ends)
            cloud, solution = Summary(*stack.T), solve_each(stack, rule, -degrees_of_freedom(0, anchor))
            status: Any = solution.status
            if ends is not None and anchor is not None:  # A range of 0 no longer means a spread of 0.
                for size, outcome in zip(ranges(ends), (solver.CONSTANT_X, solver.CONSTANT_Y), strict=True):
                    status[(size == 0) & (status == solver.SOLVED)] = outcome
                solution.slope[status != solver.SOLVED] = math.nan  # type: ignore[index]
            line = Line(*cloud[1:5], solution.slope)
            center = map(np.asarray, line.center)
            values = {
                "slope": line.slope,
                "intercept": line.intercept,
                "center": tuple(scale.back(values) for scale, values in zip(scales, center, strict=True))
                if anchor is None
                else tuple(np.full(len(stack), value) for value in scales.point(self.through) or ()),
                "n": cloud.n,
            }
            if rule.kind != solver.BISECTING:
                values["direction"] = solution.direction
            if n_dropped.any():
                values["n_dropped"] = n_dropped
            if status.any():
                for coordinate in values["center"]:
                    coordinate[status != solver.SOLVED] = math.nan
            cautions = {VERTICAL_NOTE: np.isinf(line.slope)}
            if self.request.interval is not None:
                parts: dict[str, Any] = {"cloud": cloud, "rule": rule, "solution": solution, "levers": levers}
                estimates = MomentEstimate(line=line, n=cloud.n, anchor=anchor, method=method, **parts)  # type: ignore[arg-type]
                uncertainty = measure_each(estimates, stack, one, passes, self.request.level)
                values |= uncertainty.coefficients(line)
                cautions |= uncertainty.cautions
        found.put(some, status, values)
        for note, applies in cautions.items():
            if applies.any():
                found.note(note, some.start + int(applies.argmax()), int(np.count_nonzero(applies)))
