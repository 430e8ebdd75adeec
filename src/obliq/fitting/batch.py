"""The route from rows to many fits: a block of clouds at a time where the method can, and otherwise singly."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from obliq.core.solver import SOLVED
from obliq.data.sample import Sample
from obliq.errors import NoLine, ObliqError
from obliq.fitting.answers import Answers, Questions
from obliq.fitting.assembly import as_anchor, as_fit, findings
from obliq.fitting.collector import Collector
from obliq.fitting.layouts import Layout
from obliq.memory import reuse_freed_memory
from obliq.methods.base import DEFERRED, Anchor, Method
from obliq.methods.batch import Batch
from obliq.methods.request import RESAMPLING, Request
from obliq.progress import counter, report_progress
from obliq.threads import map_chunks

_MOST_TO_ASK = 100_000


@dataclass(frozen=True)
class Job:
    """What is asked of every cloud."""

    method: Method
    request: Request
    through: Any
    questions: Questions | None = None

    @property
    def fits_singly(self) -> bool:
        """A cloud that is resampled is work enough for all the threads, and questions are put to a whole `Fit`."""
        return self.request.first_of(self.method.intervals) in RESAMPLING or self.questions is not None

    @property
    def needs_rows(self) -> bool:
        return self.fits_singly or self.method.needs_rows(self.request)

    def run(self, layout: Layout, found: Collector) -> None:
        anchor = as_anchor(self.through, layout.variables.scales)
        self.method.check(layout.variables, anchor)
        self.request.check(layout.variables)
        if self.questions is not None and layout.count > _MOST_TO_ASK:
            raise ObliqError(
                f"Questions are put to each line in turn, which is refused past {_MOST_TO_ASK:,} lines; there are "
                f"{layout.count:,}. Ask of fewer, or work from the slopes, intercepts and their errors."
            )
        refusals: list[str] = []
        advance, left = counter("Fitting", layout.count), dict[int, tuple[slice, list[int]]]()

        def fit_block(some: slice) -> None:
            every = range(some.stop - some.start)
            deferred = every if self.fits_singly else self._fit_batch(layout.batch(some), anchor, some, found)
            left[some.start] = some, list(deferred)
            advance(len(every) - len(deferred))

        reuse_freed_memory()
        if layout.count:
            map_chunks(fit_block, layout.count, layout.block)
        with report_progress(None):
            for some, deferred in (left[start] for start in sorted(left) if left[start][1]):
                spans = layout.batch(some).spans
                for index in deferred:
                    self._fit_one(spans.sample_at(index), anchor, some.start + index, found, refusals)
                    advance(1)
        if refusals and "r" not in found.values:  # No line could answer, so the fault is in the question.
            raise ObliqError(refusals[0])

    def _fit_batch(self, batch: Batch, anchor: Anchor, some: slice, found: Collector) -> range | list[int]:
        """Returns the clouds that it leaves to be fitted singly."""
        with np.errstate(all="ignore"):
            estimate = self.method.estimate_batch(batch, anchor, self.request)
            if estimate is None:
                return range(some.stop - some.start)
            numbers, notes, intervals, _ = findings(estimate, self.request, self.through)
        numbers |= {"n_dropped": batch.n_dropped} if batch.n_dropped.any() else {}  # Zeros are there already.
        found.put(some, estimate.status, numbers, intervals)
        for note, applies in notes.items():
            if (applies := applies & (estimate.status == SOLVED)).any():
                found.note(note, some.start + int(applies.argmax()), int(np.count_nonzero(applies)))
        return np.flatnonzero(estimate.status == DEFERRED).tolist()

    def _fit_one(self, sample: Sample, anchor: Anchor, index: int, found: Collector, refusals: list[str]) -> None:
        counts = {"n": sample.n, "n_dropped": sample.provenance.n_dropped}
        try:
            estimate = self.method.estimate_rows(sample, anchor, self.request)
            numbers, notes, intervals, uncertainty = own = findings(estimate, self.request, self.through)
        except NoLine as failure:
            found.put(index, found.code_of(failure.status), counts, [])
            return
        if self.questions is not None:
            fit = as_fit(estimate, own._replace(numbers=dict(numbers)), self.request, self.through)
            try:
                answers = Answers.of(self.questions, fit, estimate)
                numbers, notes = numbers | answers.columns(), notes | dict.fromkeys(answers.notes, True)
            except ObliqError as refusal:
                refusals.append(str(refusal))
                notes = notes | {str(refusal): True}
        found.put(index, SOLVED, numbers | counts | {"failed_resamples": uncertainty.failed_resamples}, intervals)
        for note in (note for note, applies in notes.items() if applies):
            found.note(note, index)
