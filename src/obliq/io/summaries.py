"""Which rows sum up the others. A label can say so, or the numbers can, and a weak sign of one needs the other."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from obliq.io.arithmetic import Arithmetic, Match
from obliq.io.cells import Row, quoted
from obliq.io.labels import (
    Labels,
    Likeness,
    is_abbreviation,
    is_among_grades,
    is_control,
    is_summary,
    may_be_category,
    mentions_summary,
    words_of,
)
from obliq.io.layout import count_values, filled_width, kinds_at

_BLOCK_ROWS = 8
"""The most rows of unknown meaning that a block of summaries is taken to have."""
_OCCURRENCES_TRIED = 12
_NO_CHANCE, _UNLIKELY = 1e-4, 0.05


class DoubtfulRow(Exception):
    def __init__(self, index: int, reason: str) -> None:
        self.index, self.reason = index, reason


class Summaries:
    """Judges the rows of a short table, or the two ends of a long one.

    For a long one, `tail_start` is where its last rows begin in `rows`, and `match_above` tests one of those against
    all the rows of the file that lie above it.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        numeric: Sequence[int],
        tail_start: int = 0,
        match_above: Callable[[Arithmetic, int, bool], Match | None] | None = None,
    ) -> None:
        self._rows, self._numeric, self._tail_start, self._match_above = rows, numeric, tail_start, match_above
        self._arithmetic = Arithmetic(rows, numeric)
        self._words = [words_of(row) for row in rows]
        self._valued = [index for index, row in enumerate(rows) if count_values(kinds_at(row, numeric))]
        self.found: dict[int, str] = {}
        """Each summary's label."""
        self.verdicts: dict[tuple[int, str], bool] = {}
        """Whether a word in a column marks a summary, for the rows that were not seen."""
        self.notes: list[str] = []
        self._judge_labels()
        self._judge_numbers()
        self._complete_blocks()

    def _label(self, index: int) -> str:
        return self._words[index][0][1] if self._words[index] else ""

    @cached_property
    def _named(self) -> dict[tuple[int, str], list[int]]:
        """The rows of each word that could name a summary."""
        rows = defaultdict(list)
        for index, words in enumerate(self._words):
            for word in words:
                rows[word].append(index)
        signs = (is_summary, is_abbreviation, mentions_summary)
        return {word: indexes for word, indexes in rows.items() if any(sign(word[1]) for sign in signs)}

    @cached_property
    def _plain(self) -> list[int]:
        """The rows with numbers that no word casts doubt on, unless most rows have that word."""
        named = {index for rows in self._named.values() if 2 * len(rows) <= len(self._valued) for index in rows}
        return [index for index in self._valued if index not in named]

    def _labels_above(self, index: int) -> Labels:
        above = [other for other in self._plain if other < index and other not in self.found]
        return Labels(
            [self._rows[other] for other in (above[-100:] if len(above) > 1 else self._plain[:100])], self._numeric
        )

    def _judge_labels(self) -> None:
        # Plain names first, since one of them beside an abbreviation is a sign.
        for word, indexes in sorted(self._named.items(), key=lambda item: not is_summary(item[0][1])):
            self.verdicts[word] = self._names_summary(*word, indexes)
            if self.verdicts[word]:
                self.found = dict.fromkeys(indexes, word[1]) | self.found

    def _names_summary(self, column: int, label: str, indexes: list[int]) -> bool:
        if len(indexes) > max(2, len(self._valued) / 2) or set(self._valued) <= set(indexes):
            return False
        tried, first = indexes[:_OCCURRENCES_TRIED], indexes[0]
        is_certain = is_summary(label) and not may_be_category(label)
        is_leading = all(self._words[index][0][0] == column for index in tried)
        if (is_certain and is_leading) or 2 * sum(self._agrees(index, label) for index in tried) > len(tried):
            return True
        likeness = self._labels_above(first).likeness(self._rows[first])
        if not is_summary(label):
            is_beside = likeness is not Likeness.LIKE and (first + 1 in self.found or first - 1 in self.found)
            is_last = first > max(self._plain, default=first) and len(indexes) == 1
            is_marked = likeness is Likeness.UNLIKE or (likeness is Likeness.UNSURE and self._is_set_apart(first))
            if is_abbreviation(label):
                return is_leading and ((is_last and is_marked) or (is_beside and likeness is Likeness.UNLIKE))
            return is_leading and is_last and is_marked and is_summary(label.split()[-1])
        others = [word for index in self._plain for at, word in self._words[index] if at == column]
        if is_leading:
            is_like_others = label.islower() and bool(others) and all(map(str.islower, others))
            is_category = is_among_grades(label, others) or (
                likeness is not Likeness.UNLIKE and (len(indexes) > 1 or is_like_others)
            )
        else:
            is_category = not is_certain and (len(indexes) > 1 or likeness is not Likeness.UNLIKE)
        if is_category:
            self.notes.append(f"Rows marked {quoted(label)} are read as points, as they do not sum up the others.")
        return not is_category

    def _agrees(self, index: int, label: str) -> bool:
        """With its group, which may lie above or below it, or with the whole table."""
        above, below = ([other for other in self._plain if (other < index) == side] for side in (True, False))
        groups = [self._run(above[::-1]), self._run(below), above, self._plain]
        is_average = bool(re.search("(?i)total|sum|mean|av", label))
        matches = (self._arithmetic.match(index, group, any_statistic=not is_average) for group in groups)
        return any(match and (is_summary(label) or match.chance < _UNLIKELY) for match in matches)

    def _run(self, indexes: Sequence[int]) -> Sequence[int]:
        """Up to the first gap."""
        return indexes[: next((n for n in range(1, len(indexes)) if abs(indexes[n] - indexes[n - 1]) > 1), None)]

    def _is_set_apart(self, index: int) -> bool:
        """By a blank row, in a table that does not have one after every row."""
        return index > 2 and not filled_width(self._rows[index - 1]) and bool(filled_width(self._rows[index - 3]))

    def _judge_numbers(self) -> None:
        """Finds the rows that no known word marks: the last few, and subtotals that lack a label."""
        points = [index for index in self._valued if index not in self.found]
        start = 0
        for position, index in enumerate(points):
            is_near_end = position >= len(points) - _BLOCK_ROWS and index >= self._tail_start
            above = points[start:position]
            if len(above) < 3 - (start > 0) or not (is_near_end or self._lacks_label(index, above)):
                continue
            labels = Labels([self._rows[other] for other in above[-50:]], self._numeric)
            is_marked = self._is_set_apart(index) or self._lacks_label(index, above)
            is_marked |= labels.likeness(self._rows[index]) is Likeness.UNLIKE and not is_control(self._label(index))
            earlier = [other for other in points[:position] if other not in self.found]
            if self._match_above and index >= self._tail_start:
                is_marked |= index not in self._plain and labels.likeness(self._rows[index]) is Likeness.UNSURE
                match, above = self._match_above(self._arithmetic, index, is_marked), earlier
            else:
                match = self._arithmetic.match(index, above) or self._arithmetic.match(index, earlier)
            if match and self._is_convincing(match, index, above, is_marked, points[position + 1 :]):
                self.found[index], start = self._label(index), position + 1
            elif match and match.is_complete and index == points[-1] and (match.is_sum or match.chance < _UNLIKELY):
                figures = "sums" if match.is_sum else "means"
                self.notes.append(
                    f"The last row is read as a point, though it equals the {figures} of the rows above. "
                    "If it is a summary, remove it or label it Total."
                )
            if index in self.found and not is_marked:
                self._take_statistics(index, earlier, points[position + 1 :])
                return

    def _lacks_label(self, index: int, above: Sequence[int]) -> bool:
        def has_first(other: int) -> bool:
            return bool(self._rows[other][0].strip())

        return not has_first(index) and all(map(has_first, above[-50:]))

    def _is_convincing(self, match: Match, index: int, above: list[int], is_marked: bool, below: list[int]) -> bool:
        if is_marked:
            return match.chance < (_UNLIKELY if not below or match.is_sum else _NO_CHANCE * 10)
        # In the series 1, 1, 2, 4, 8 every row is the sum of those above.
        previous = self._arithmetic.match(above[-1], above[:-1])
        if not match.is_complete or (previous and previous.is_sum and previous.is_complete):
            return False
        if below and not self._words[index] and not self._are_statistics(below, above):
            return False
        is_long = len(above) >= (6 if self._arithmetic.are_proportional(above) else 4)
        return match.chance < _NO_CHANCE or (match.is_sum and is_long and not below and match.chance < _UNLIKELY)

    def _are_statistics(self, indexes: Sequence[int], above: Sequence[int]) -> bool:
        if self._match_above:  # The sum of a long table is no chance, and nothing but summaries would follow it.
            return True
        return all(self._arithmetic.match(index, above, any_statistic=True) for index in indexes)

    def _take_statistics(self, index: int, above: Sequence[int], below: Sequence[int]) -> None:
        if self._are_statistics(below, above):
            self.found |= {other: self._label(other) for other in below}

    def _complete_blocks(self) -> None:
        """Rows such as "Bias" or "+2 SD" are known only by standing under a summary."""
        if not self.found:
            return
        labels, done = self._labels_above(min(self.found)), -1
        opening = max((index for index in range(min(self.found)) if self._is_set_apart(index)), default=-1)
        if opening > 0 and len(lead := range(opening, min(self.found))) <= _BLOCK_ROWS:
            points = self._labels_above(opening)
            if all(points.likeness(self._rows[index]) is Likeness.UNLIKE for index in lead if index in self._valued):
                self._take([index for index in lead if index in self._valued])
                labels = points
        for start in sorted(self.found):
            if start > done:
                done = self._complete_block(start, labels)

    def _complete_block(self, start: int, labels: Labels) -> int:
        """Returns the last row that it took."""
        names, done = {self.found[start]}, start
        waiting: list[tuple[int, Likeness]] = []
        for index in (index for index in self._valued if index > start):
            label, likeness = self._label(index), labels.likeness(self._rows[index])
            is_known = index in self.found or (likeness is not Likeness.LIKE and is_abbreviation(label))
            if not is_known:
                waiting.append((index, likeness))
                if likeness is Likeness.LIKE or len(waiting) > _BLOCK_ROWS * (1 + 2 * (likeness is Likeness.UNLIKE)):
                    return done
                continue
            is_next_group = label in names or any(re.search("(?i)tot|sum", name) for name in (label, *names))
            if is_next_group and any(likeness is Likeness.UNSURE for _, likeness in waiting):
                return done
            self._take([*(other for other, _ in waiting), index])
            names.add(label)
            waiting, done = [], index
        unsure = [index for index, likeness in waiting if likeness is Likeness.UNSURE]
        if not unsure:
            self._take([index for index, _ in waiting])
        elif start > min(self._plain, default=start) and not re.match("(?i)sub|zwischen|sous", self.found[start]):
            raise DoubtfulRow(
                unsure[0],
                f"{quoted(self._label(unsure[0]))}, stands under the summary {quoted(self.found[done])}, so it may "
                "be a summary too, or a point. Remove the summary rows, or move the points above them.",
            )
        return done

    def _take(self, indexes: Sequence[int]) -> None:
        for index in indexes:
            if index not in self.found:
                self.found[index] = self._label(index)
                if self._words[index]:
                    self.verdicts[self._words[index][0]] = True
