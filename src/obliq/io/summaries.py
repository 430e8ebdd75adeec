"""Which rows sum up the others. It takes two signs together: a mark, and the arithmetic.

The rows are gone through from the top, in every format alike. Plain points pass in bulk, and only marked rows and
the last few are looked at singly:

1. Each block of marked rows is compared with the points above it (`_judge_block`).
2. At the end, a word counts as a mark if its rows agreed more often than not, and hardly by chance (`_is_mark`).
3. The rest of a footer goes with the summaries, whole or not at all (`_footer`).
4. A last row with one sign alone may raise a question (`_doubt_last_rows`).
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.io.arithmetic import STATISTICS, Arithmetic, Totals
from obliq.io.body import Body
from obliq.io.cells import quoted
from obliq.io.labels import is_footer_word, is_in_full, is_like, summary_word
from obliq.io.marks import NO_LABEL, MarkedRow, MarkReader, Rows

MOST_SEARCHED = 100_000
"""A longer table is searched only if one of its ends has a marked row, or one that is far from the others."""
_FOOTER_ROWS = 12
_MOST_NUMBERS = 20
_MOST_FAILURES = 20
_MOST_CHANCE = 0.005


class _Summary(NamedTuple):
    row: MarkedRow
    witness: MarkedRow
    """The row whose arithmetic showed it to be one: itself, or one under it in the same block."""
    points: Totals
    """Those that it sums up."""


@dataclass
class FoundSummaries:
    """They are small, so a folder keeps them for its next pass over the file."""

    summaries: dict[int, str] = field(default_factory=dict)
    """Their names, by line."""
    notes: tuple[str, ...] = ()
    doubt: str = ""

    def apply_to(self, body: Body) -> None:
        body.set_aside(self.summaries, "as a summary")
        if body.options.keep_all:
            body.notes += (f"`keep_all=True` reads a doubtful row as a point: {self.doubt}",) * bool(self.doubt)
            return
        body.notes += self.notes
        if self.doubt:
            body.doubt = body.source.refusal(f"{self.doubt} If it is one, give `keep_all=True`.")


def find_summaries(body: Body) -> FoundSummaries:
    if not (numbers := [column for column in body.numeric if column not in body.dated][:_MOST_NUMBERS]):
        return FoundSummaries()
    reader = MarkReader(body, numbers)
    expected = set[str]()
    if body.estimated_rows > MOST_SEARCHED:
        ends = reader.of_rows([*body.head[:100], *body.head[-100:]])
        sizes, rows = abs(ends.values), list(ends)
        is_far = sizes[-_FOOTER_ROWS:] / 5 > np.fmax.reduce(sizes[:-_FOOTER_ROWS], initial=0)
        if not is_far.any() and not (expected := {row.word for row in rows[:1] + rows[-_FOOTER_ROWS:] if row.mark}):
            return FoundSummaries()
    (search := _Search(body, reader)).run(expected)
    return search.findings


class _Search:
    def __init__(self, body: Body, reader: MarkReader) -> None:
        self._body, self._reader, self.findings = body, reader, FoundSummaries()
        self._nothing = Totals.of(np.empty((0, len(reader.numbers))))
        self._above = [self._nothing] * 3
        """The points since the last marked row, since the last summary, and since the top."""
        self._block: list[MarkedRow] = []
        """Marked rows that follow one another."""
        self._first: MarkedRow | None = None
        """The table's first row, if it is marked."""
        self._found: list[_Summary] = []
        self._adjoining: list[MarkedRow] = []
        """Marked rows that did not agree, but stand directly under one that did."""
        self._agreed, self._failed = Counter[str](), Counter[str]()
        """How many rows of each word."""
        self._chance = defaultdict[str, float](lambda: 1)
        """That the blocks in which a word agreed would do so if they were points."""
        self._in_full: dict[str, MarkedRow] = {}

    def run(self, expected: set[str]) -> None:
        """It gives up once all the `expected` marks have turned out to be labels of points."""
        last = None
        for batch in self._body.batches(self._reader.columns, self._reader.plain, checked=False):
            rows = self._reader(batch) if last is None else last + self._reader(batch)
            if not self._above[-1].count.any() and not self._block:
                self._arithmetic, self._labels = Arithmetic(rows.values[:100]), set(rows.labels[:1000].to_list()[:-1])
            self._pass_over(rows[:-_FOOTER_ROWS])
            last = rows[-_FOOTER_ROWS:]
            if expected and all(map(self._is_dismissed, expected)):
                return
        if last is not None and len(last.lines):
            self._finish(list(last), last.values)

    def _pass_over(self, rows: Rows) -> None:
        marks = filter(None, rows.marks.unique())
        live = [mark for mark in marks if not self._is_dismissed(MarkedRow(0, rows.values, "", mark).word)]
        marked = np.flatnonzero(rows.marks.is_in(live).to_numpy() if live else [])
        start = 0
        for index, row in zip(marked.tolist(), rows[marked] if live else (), strict=True):
            if not self._is_dismissed(row.word):
                self._add_points(rows.values[start:index])
                self._add_marked(row)
                start = index + 1
        self._add_points(rows.values[start:])

    def _is_dismissed(self, word: str) -> bool:
        return self._failed[word] > _MOST_FAILURES + 3 * self._agreed[word]

    def _add_points(self, values: Floats) -> None:
        if len(values):
            self._judge_block()
            self._above = self._plus(Totals.of(values))

    def _plus(self, points: Totals) -> list[Totals]:
        distinct = {id(above): above for above in self._above}  # Until there is a marked row, the three are one.
        sums = {key: above + points for key, above in distinct.items()}
        return [sums[id(above)] for above in self._above]

    def _add_marked(self, row: MarkedRow) -> None:
        if len(self._block) >= 2 * _FOOTER_ROWS:
            self._judge_block()
        self._block.append(row)

    def _agrees(self, row: MarkedRow, points: Totals) -> bool:
        return self._chance_of(row, points) is not None

    def _chance_of(self, row: MarkedRow, points: Totals) -> float | None:
        """None if the row does not agree."""
        agreeing = self._arithmetic.agreeing(row.values, points, row.statistics)
        fewest = 2 if row.mark.startswith(NO_LABEL) else 1
        return self._arithmetic.chance(row.values, points, agreeing) if agreeing.sum() >= fewest else None

    def _with(self, rows: Sequence[MarkedRow]) -> list[Totals]:
        return self._plus(Totals.of(np.array([row.values for row in rows]))) if rows else self._above

    def _first_agreement(self, block: list[MarkedRow]) -> tuple[int, int, Totals]:
        """The first row that agrees, how many of the block's rows are points, and the points that it sums up.

        The rows before it are either points, as the state SD is above a total, or the start of the same footer.
        """
        opens_footer = is_in_full(block[0].mark) and not self._failed[block[0].word]
        for at, row in enumerate(block):
            for n_points in dict.fromkeys([0, at] if opens_footer else [at, 0]):
                for points in self._with(block[:n_points]):
                    if self._agrees(row, points):
                        return at, n_points, points
        return len(block), len(block), self._nothing

    def _judge_block(self) -> None:
        """It falls into points, summaries from `start` to `end`, and rows that adjoin those."""
        block, self._block = self._block, []
        if not block:
            return
        if not self._above[-1].count.any() and not self._found:
            self._first = block[0]
        first, start, summed = self._first_agreement(block)
        self._above, end, chances = self._with(block[:start]), start, {}
        for at, row in enumerate(block[first:], first):
            found = (self._chance_of(row, points) for points in (summed, self._above[-1]))
            if (chance := next((each for each in found if each is not None), None)) is not None:
                self._found += [_Summary(each, row, summed) for each in block[end : at + 1]]
                # One point, or equal ones, agree with their mean whatever the row is.
                self._agreed[row.word] += bool((summed.high > summed.low).any())
                chances[row.word], end = chance, at + 1
        for word in chances:
            self._chance[word] *= np.prod(list(chances.values()))
        if end > start:
            self._above = [self._nothing, self._nothing, self._above[-1]]
            self._adjoining += block[end:]
        self._above = [self._nothing, *self._with(block[end:])[1:]]
        self._failed.update(row.word for row in block[:start] + block[end:])
        self._in_full |= {row.word: row for row in block[:start] + block[end:] if is_in_full(row.mark)}

    def _is_mark(self, row: MarkedRow, ends_table: bool) -> bool:
        """A word must agree in most of its rows, and a missing label in all that are not in a footer.

        Among whole numbers a point called Max often does agree. So a mark that is not spelled out must also agree
        beyond chance, the more so the more points have marks, unless it ends a table in which no point has one.
        """
        failed = self._failed[row.word] - sum(other.word == row.word for other in self._adjoining)
        if self._agreed[row.word] <= failed or (failed and row.word.startswith(NO_LABEL)):
            return False
        marked_points = self._failed.total() - len(self._adjoining)
        is_beyond_chance = self._chance[row.word] * (1 + marked_points) ** 2 < _MOST_CHANCE
        return is_in_full(row.mark) or is_beyond_chance or (ends_table and not marked_points)

    def _finish(self, last: list[MarkedRow], values: Floats) -> None:
        before, start = [], 0
        for at, row in enumerate(last):
            before.append((self._above[-1], values[start:at]))
            if row.mark and not self._is_dismissed(row.word):
                self._add_points(values[start:at])
                self._add_marked(row)
                start = at + 1
            else:
                self._judge_block()
        self._add_points(values[start:])
        self._judge_block()
        last_point = max((row.line for row in last if not row.mark), default=0)
        found = [each for each in self._found if self._is_mark(each.witness, each.row.line > last_point > 0)]
        rows = {row.line: row for row in [*(each.row for each in found), *self._total_on_top()]}
        under = [row for row in last if row.line > max(rows, default=0)]
        for summary in found[-_FOOTER_ROWS:]:
            # A footer starts at the last summary, or at an earlier one whose word heads no other group's.
            after = [row for row in last if row.line > summary.row.line]
            may_start = summary is found[-1] or self._agreed[summary.witness.word] == 1
            if may_start and 0 < len(after) < len(last) and after[0].line not in rows:
                footer = self._footer(summary, after, {row.label for row in last if row.line not in rows})
                words = {row.word for row in footer}
                rows |= {row.line: row for row in [*footer, *(row for row in self._adjoining if row.word in words)]}
                under = [] if footer else under
        if under:
            self._doubt_last_rows(under, before[-len(under) :])
        self.findings.summaries = {line: row.name for line, row in rows.items()}
        if kept := [row for row in self._in_full.values() if row.line not in rows and not self.findings.doubt]:
            self.findings.notes += (
                f"Rows labelled {quoted(kept[0].mark)}, as in {self._body.place(kept[0].line)}, are read as points "
                "where they do not sum up the others.",
            )

    def _total_on_top(self) -> list[MarkedRow]:
        """It has been counted among the points, so it is taken out of their totals before it is compared."""
        row, points = self._first, self._above[-1]
        if not (row and is_in_full(row.mark) and self._failed[row.word] == 1 and "total" in row.statistics):
            return []
        count, total = points.count - np.isfinite(row.values), points.total - np.nan_to_num(row.values)
        rest = Totals(count, total, points.squares, points.low, points.high, ())
        return [row] if count.max() > 2 and self._agrees(row, rest) else []

    def _footer(self, found: _Summary, under: list[MarkedRow], nearby: set[str]) -> list[MarkedRow]:
        """Of the rows under a summary, all or none."""
        summary, _, summed = found
        points = (self._labels | nearby) - {row.label for row in under if not row.mark or self._failed[row.word] < 2}
        points -= {summary.label, *(row.label for row in self._adjoining), ""}
        is_category = self._failed[under[0].word] > 1 + sum(row.word == under[0].word for row in self._adjoining[:-1])
        if is_like(under[0].label, points) or is_category:
            return []
        # Rows with other names are inside the footer if a later row still sums up the same points.
        inside = [at + 1 for at, row in enumerate(under) if row.word != summary.word and self._agrees(row, summed)]
        unknown = [row for row in under[max(inside, default=0) :] if not is_footer_word(row.name)]
        if not unknown:
            return under
        if not summary.word.startswith(("sub", "zwischen", "sous", "…")) and len(under) <= _FOOTER_ROWS // 2:
            self._doubt(unknown[0], f"stands under the summary in {self._body.place(summary.line)}", under[0])
        return []

    def _doubt_last_rows(self, last: list[MarkedRow], before: Sequence[tuple[Totals, Floats]]) -> None:
        """One sign alone removes nothing, but in two cases it is worth a question."""
        sums = Totals.stacked(before)
        agreeing = self._arithmetic.agreeing(np.array([row.values for row in last]), sums, ["total"])
        for at, (row, (most, few)) in enumerate(zip(last, before, strict=True)):
            under = last[at + 1 :]
            is_category = self._failed[row.word] > 1 + 3 * self._agreed[row.word]
            is_apart = at > 0 and row.line > last[at - 1].line + 1
            # A short word may name a point, unless it is set apart from the points or comes with a line's intercept.
            is_footer = is_apart or any(other.word == "intercept" for other in last[at : at + 2])
            is_named = is_in_full(row.mark) or (is_footer and bool(summary_word(row.mark)))
            is_labelled = is_named and not is_category and not self._is_remark(row)
            if is_labelled and all(other.name and is_footer_word(other.name) for other in under):
                self._doubt(row, "is labelled as a summary, but does not sum up the rows above", row)
            elif (
                agreeing[at].sum() >= 2
                and self._arithmetic.is_beyond_chance(row.values, above := most + Totals.of(few), agreeing[at])
                and (
                    is_apart or all(self._arithmetic.agreeing(other.values, above, STATISTICS).any() for other in under)
                )
            ):
                self._doubt(row, "holds the sums or means of the rows above, but is not labelled as a summary", row)
            elif (
                not under
                and sums.count[at].min() > 2
                and sums.total[at].all()
                and np.allclose(row.values, sums.total[at], 1e-9, 0)
            ):
                self.findings.notes += (
                    f"The last row is read as a point, though it equals the sums of the rows above. If it is a total, "
                    f"give `rows=':{row.line - 1}'`.",
                )

    def _is_remark(self, row: MarkedRow) -> bool:
        """Whether the word stands beside an id of the row's own."""
        return row.label not in self._labels | {row.mark} and is_like(row.label, self._labels)

    def _doubt(self, row: MarkedRow, reason: str, first: MarkedRow) -> None:
        name = f", {quoted(row.name)}," if row.name else ""
        self.findings.doubt = self.findings.doubt or (
            f"{self._body.place(row.line)}{name} {reason}. If it is no point, end the table above it with "
            f"`rows=':{first.line - 1}'`."
        )
