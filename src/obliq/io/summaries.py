"""Which rows sum up the others. It takes two signs together: a mark, and the arithmetic.

The rows are gone through from the top, in every format alike. Plain points pass in bulk, and only marked rows and
the last few are looked at singly.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import polars as pl

from obliq.arrays import Floats
from obliq.io.arithmetic import STATISTICS, Arithmetic, Totals
from obliq.io.body import Batch, Body
from obliq.io.cells import Row, quoted, whole
from obliq.io.labels import SUMMARY, is_footer_word, is_in_full, is_like, summary_word
from obliq.io.numbers import lenient_reader

MOST_SEARCHED = 100_000
"""A longer table is searched only if one of its ends has a marked row, or one that is far from the others."""
_FOOTER_ROWS = 12
_MOST_NUMBERS, _MOST_LABELS = 20, 10
_MOST_FAILURES = 20
_NO_LABEL = "no label in column "


@dataclass(frozen=True)
class _Row:
    line: int
    values: Floats
    label: str
    """Its first."""
    mark: str
    """The cell with a summary word, or the column in which it has no label, or nothing."""

    @property
    def word(self) -> str:
        return (summary_word(self.mark) or (self.mark,))[0]

    @property
    def statistics(self) -> Sequence[str]:
        return (summary_word(self.mark) or ("", ["total"]))[1]

    @property
    def name(self) -> str:
        return self.mark if summary_word(self.mark) else self.label


def leave_out_summaries(body: Body) -> None:
    if body.options.keep_all or not (numbers := [c for c in body.numeric if c not in body.dated][:_MOST_NUMBERS]):
        return
    reader = _Reader(body, numbers)
    expected = set[str]()
    if body.estimated_rows > MOST_SEARCHED:
        values, rows = reader.of_rows([*body.head[:100], *body.head[-100:]])
        is_far = abs(values[-_FOOTER_ROWS:]) / 5 > np.fmax.reduce(abs(values[:-_FOOTER_ROWS]), initial=0)
        if not is_far.any() and not (expected := {row.word for row in rows[:1] + rows[-_FOOTER_ROWS:] if row.mark}):
            return
    _Search(body, reader).run(expected)


class _Reader:
    """Gives rows as their line, first label and mark, and their numbers."""

    def __init__(self, body: Body, numbers: Sequence[int]) -> None:
        self.numbers, self._read = numbers, lenient_reader(body.head[-50:], numbers, body.options)
        self._labels = [column for column in body.written if column not in body.numeric][:_MOST_LABELS]
        self.columns = sorted({0, *self._labels, *numbers})
        rows = [row for row in body.head[:100] if any(row)]
        self._filled = [
            column
            for column in dict.fromkeys([0, *self._labels])
            if 2 * sum(column < len(row) and bool(row[column].strip()) for row in rows) > len(rows)
        ]

    def __call__(self, batch: Batch) -> pl.DataFrame:
        frame = batch.frame
        values = {f"value {column}": self._read(frame[str(column)]) for column in self.numbers}
        texts = {
            column: pl.col(str(column)).str.strip_chars().replace("", None)
            for column in self.columns
            if frame.schema[str(column)] == pl.String
            and (column not in self.numbers or values[f"value {column}"].has_nulls())
        }
        labels = [pl.when(pl.col(f"value {c}").is_null()).then(t) if c in self.numbers else t for c, t in texts.items()]
        marks = [pl.when(label.str.to_lowercase().str.contains(whole(SUMMARY))).then(label) for label in labels]
        marks += [pl.when(texts.get(c, pl.col(str(c))).is_null()).then(pl.lit(f"{_NO_LABEL}{c}")) for c in self._filled]
        rows = frame.lazy().with_columns(line=pl.Series(np.asarray(batch.lines), dtype=pl.Int64), **values)
        rows = rows.select(
            "line", *values, label=pl.coalesce(*labels, pl.lit("")), mark=pl.coalesce(*marks, pl.lit(""))
        )
        return rows.filter(pl.any_horizontal(pl.col(list(values)).is_not_null())).collect()

    def of_rows(self, rows: Sequence[Row]) -> tuple[Floats, list[_Row]]:
        cells = {str(column): [row[column] if column < len(row) else "" for row in rows] for column in self.columns}
        frame = self(Batch(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)), range(len(rows))))
        return _values(frame), _rows(frame)


def _values(frame: pl.DataFrame) -> Floats:
    return np.array([column.to_numpy() for column in frame if column.name.startswith("value")]).T


def _rows(frame: pl.DataFrame) -> list[_Row]:
    return list(map(_Row, frame["line"], _values(frame), frame["label"], frame["mark"]))


class _Search:
    def __init__(self, body: Body, reader: _Reader) -> None:
        self._body, self._reader = body, reader
        self._nothing = Totals.of(np.empty((0, len(reader.numbers))))
        self._above = [self._nothing] * 3
        """The points since the last marked row, since the last summary, and since the top."""
        self._block: list[_Row] = []
        """Marked rows that follow one another."""
        self._on_top: list[_Row] = []
        self._found: list[tuple[_Row, _Row, Totals]] = []
        """Each summary, with the row whose arithmetic showed it to be one, and the points that were summed up."""
        self._adjoining: list[_Row] = []
        """Marked rows that did not agree, but stand directly under one that did."""
        self._agreed, self._failed = Counter[str](), Counter[str]()
        self._in_full: dict[str, _Row] = {}

    def run(self, expected: set[str]) -> None:
        """It gives up once all the `expected` marks have turned out to be labels of points."""
        last = None
        for batch in self._body.batches(self._reader.columns, self._reader.numbers, checked=False):
            frame = self._reader(batch) if last is None else pl.concat([last, self._reader(batch)])
            if not self._above[-1].count.any() and not self._block:
                self._arithmetic, self._labels = Arithmetic(_values(frame[:100])), set(frame[:1000]["label"][:-1])
            self._pass_over(frame.head(-_FOOTER_ROWS))
            last = frame.tail(_FOOTER_ROWS)
            if expected and all(map(self._is_dismissed, expected)):
                return
        if last is not None and len(last):
            self._finish(_rows(last))

    def _pass_over(self, frame: pl.DataFrame) -> None:
        values, start = _values(frame), 0
        marked = frame.with_row_index().filter(pl.col("mark") != "")
        live = [mark for mark in marked["mark"].unique() if not self._is_dismissed(_Row(0, values, "", mark).word)]
        rows = marked.filter(pl.col("mark").is_in(live)).select("index", "line", "label", "mark")
        for index, line, label, mark in rows.iter_rows():
            if not self._is_dismissed((row := _Row(line, values[index], label, mark)).word):
                self._add_points(values[start:index])
                self._add_marked(row)
                start = index + 1
        self._add_points(values[start:])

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

    def _add_marked(self, row: _Row) -> None:
        if len(self._block) >= 2 * _FOOTER_ROWS:
            self._judge_block()
        self._block.append(row)

    def _agrees(self, row: _Row, points: Totals) -> bool:
        fewest = 2 if row.mark.startswith(_NO_LABEL) else 1
        return bool(self._arithmetic.agreeing(row.values, points, row.statistics).sum() >= fewest)

    def _with(self, rows: Sequence[_Row]) -> list[Totals]:
        return self._plus(Totals.of(np.array([row.values for row in rows]))) if rows else self._above

    def _judge_block(self) -> None:
        """Its first rows may be points, as the state SD is above a total."""
        block, self._block = self._block, []
        if not block:
            return
        if not self._above[-1].count.any() and not self._found:
            self._on_top = block
        opens_footer = is_in_full(block[0].mark) and not self._failed[block[0].word]
        tries = ((at, n) for at in range(len(block)) for n in dict.fromkeys([0, at] if opens_footer else [at, 0]))
        found = ((at, n, above) for at, n in tries for above in self._with(block[:n]) if self._agrees(block[at], above))
        first, start, summed = next(found, (len(block), len(block), self._nothing))
        self._above, end = self._with(block[:start]), start
        for at in range(first, len(block)):
            if self._agrees(block[at], summed) or self._agrees(block[at], self._above[-1]):
                self._found += [(row, block[at], summed) for row in block[end : at + 1]]
                # One point, or equal ones, agree with their mean whatever the row is.
                self._agreed[block[at].word] += bool((summed.high > summed.low).any())
                end = at + 1
        if end > start:
            self._above = [self._nothing, self._nothing, self._above[-1]]
            self._adjoining += block[end:]
        self._above = [self._nothing, *self._with(block[end:])[1:]]
        self._failed.update(row.word for row in block[:start] + block[end:])
        self._in_full |= {row.word: row for row in block[:start] + block[end:] if is_in_full(row.mark)}

    def _is_mark(self, word: str) -> bool:
        """A word must agree in most of its rows, and a missing label in all that are not in a footer."""
        failed = self._failed[word] - sum(row.word == word for row in self._adjoining)
        return self._agreed[word] > failed and not (failed and word.startswith(_NO_LABEL))

    def _finish(self, last: list[_Row]) -> None:
        before = []
        for row in last:
            before.append(self._above[-1])
            if row.mark and not self._is_dismissed(row.word):
                self._add_marked(row)
            else:
                self._add_points(row.values[None])
        self._judge_block()
        found = [(row, summed) for row, witness, summed in self._found if self._is_mark(witness.word)]
        rows = {row.line: row for row, _ in found} | {row.line: row for row in self._totals_on_top()}
        under = [row for row in last if row.line > max(rows, default=0)]
        if found and len(under) < len(last):
            footer = self._footer(*found[-1], under, {row.label for row in last if row.line not in rows})
            words = {row.word for row in footer}
            rows |= {row.line: row for row in [*footer, *(row for row in self._adjoining if row.word in words)]}
            under = [] if footer else under
        self._doubt_last_rows(under, before[len(last) - len(under) :])
        self._body.leave_out({line: row.name for line, row in rows.items()}, "as a summary")
        if kept := [row for row in self._in_full.values() if row.line not in rows and not self._body.doubt]:
            self._body.notes += (
                f"Rows labelled {quoted(kept[0].mark)}, as in {self._body.place(kept[0].line)}, are read as points "
                "where they do not sum up the others.",
            )

    def _totals_on_top(self) -> Iterator[_Row]:
        """Each is among the points so far, so it is half their sum, or else equals their mean."""
        points = self._above[-1]
        for row in takewhile(lambda row: is_in_full(row.mark), self._on_top[:1]):
            count, total = points.count - np.isfinite(row.values), points.total - np.nan_to_num(row.values)
            rest = Totals(count, total, points.squares, points.low, points.high, ())
            if (
                self._failed[row.word] == 1
                and count.max() > 2
                and "total" in row.statistics
                and self._agrees(row, rest)
            ):
                yield row

    def _footer(self, summary: _Row, summed: Totals, under: list[_Row], nearby: set[str]) -> list[_Row]:
        """Of the rows under the last summary, all or none."""
        if not under:
            return []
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

    def _doubt_last_rows(self, last: list[_Row], before: Sequence[Totals]) -> None:
        """One sign alone removes nothing, but in two cases it is worth a question."""
        for at, (row, above) in enumerate(zip(last, before, strict=True)):
            under = last[at + 1 :]
            is_category = self._failed[row.word] > 1 + 3 * self._agreed[row.word]
            is_labelled = is_in_full(row.mark) and not is_category and not self._is_remark(row)
            if is_labelled and all(other.name and is_footer_word(other.name) for other in under):
                self._doubt(row, "is labelled as a summary, but does not sum up the rows above", row)
            elif self._arithmetic.is_beyond_chance(row.values, above) and (
                (at > 0 and row.line > last[at - 1].line + 1)
                or all(self._arithmetic.agreeing(other.values, above, STATISTICS).any() for other in under)
            ):
                self._doubt(row, "holds the sums or means of the rows above, but is not labelled as a summary", row)
            elif (
                not under
                and above.count.min() > 2
                and np.allclose(row.values, above.total, 1e-9, 0)
                and above.total.all()
            ):
                self._body.notes += (
                    f"The last row is read as a point, though it equals the sums of the rows above. If it is a total, "
                    f"give --rows :{row.line - 1}.",
                )

    def _is_remark(self, row: _Row) -> bool:
        """Whether the word stands beside an id of the row's own."""
        return row.label not in self._labels | {row.mark} and is_like(row.label, self._labels)

    def _doubt(self, row: _Row, reason: str, first: _Row) -> None:
        name = f", {quoted(row.name)}," if row.name else ""
        self._body.doubt = self._body.doubt or self._body.source.refusal(
            f"{self._body.place(row.line)}{name} {reason}. If it is no point, end the table above it with "
            f"--rows :{first.line - 1}. If it is one, give --keep-all."
        )
