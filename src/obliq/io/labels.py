"""What a row's label says: that it is a summary, that it may be, or that it belongs with the rows around it."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto

from obliq.io.cells import Kind, Row, kind_of

_WORDS = (
    "totals?|sums?|means?|averages?|avg|median|summe|gesamt|gesamtergebnis|insgesamt|mittelwert|durchschnitt|moyenne"
    "|somme|totale|totaal|totalt|suma|soma|somma|promedio|média|gemiddelde|summa|σ|∑|итого|всего|среднее|合计|合計|平均"
    r"|st(?:d|andard)?[. _]*dev(?:iation)?|standard error|standardabweichung|variance|minimum|maximum"
)
_SCOPE = "grand|overall|column|group|batch|sample|sub|arithmetic|geometric|weighted|zwischen|gesamt|sous"
_SHORT = (
    "n|count|anzahl|sd|std|stabw|se|sem|%? ?cv|%? ?rsd|min|max|range|all|all samples|overall|summary|pooled|var|media"
    "|mode|geomean|iqr|q[13]|slope|intercept|r2?|r²|ave?|aver|tot|mw|mittel|moy|ø|⌀|x̄"
)


def _label(words: str) -> str:
    before = rf"(?:(?:{_SCOPE})[ _-]?)?"
    after = rf"(?:[ _/](?:{_WORDS}|values?|results?|row|of .+|all.*|general|général))?\.?"
    detail = r"(?: ?[(\[].*[)\]]|[ ,;:]+n ?= ?[0-9]+| ?(?:±|\+/-) ?s[de]m?)*"
    return rf"(?i:[\s*=#-]*{before}(?:{words}){after}{detail}[\s:*=%-]*)"


SUMMARY = _label(_WORDS)
_IS_SUMMARY = re.compile(SUMMARY)
_IS_SHORT = re.compile(_label(_SHORT))
_MENTIONS = re.compile(rf"(?i)(?<![^\W_])(?:{_WORDS})(?![^\W_])")
_EVERYDAY = re.compile("(?i)total|average|mean|median|minimum|maximum")
_GRADE = re.compile(r"(?i)(very |above |below )?(poor|bad|fair|good|excellent|low|high|small|large|(?<= )average)")
_LONGEST = 80
_MOST_SHAPES = 4


def is_summary(label: str) -> bool:
    return len(label) < _LONGEST and bool(_IS_SUMMARY.fullmatch(label))


def is_abbreviation(label: str) -> bool:
    """SD is also South Dakota, N nitrogen and Max a name, so these need a second sign."""
    return len(label) < _LONGEST and bool(_IS_SHORT.fullmatch(label))


def mentions_summary(label: str) -> bool:
    """As "Site A total" does, but also "Total protein"."""
    return len(label) < _LONGEST and bool(_MENTIONS.search(label))


def is_control(label: str) -> bool:
    """A point, though it is labelled unlike the samples."""
    return bool(re.fullmatch(r"(?i)\s*(standard|blank|control|qc|calibrator|reference)\b.{0,5}", label))


def may_be_category(label: str) -> bool:
    return bool(_EVERYDAY.fullmatch(label))


def is_among_grades(label: str, others: Sequence[str]) -> bool:
    """As "average" is between "poor" and "good"."""
    return label.lower() == "average" and any(map(_GRADE.fullmatch, others))


def words_of(row: Row) -> list[tuple[int, str]]:
    """With their columns. The first is the row's label."""
    return [(column, cell.strip()) for column, cell in enumerate(row) if kind_of(cell) is Kind.WORD]


class Likeness(Enum):
    LIKE = auto()
    UNSURE = auto()
    """A new word, where every label is one."""
    UNLIKE = auto()


class Labels:
    """How the points of a table are labelled."""

    def __init__(self, points: Sequence[Row], numeric: Sequence[int]) -> None:
        self._numeric = set(numeric)
        self._counts = Counter(map(self._key, points))
        self._shapes = {_shape(label) for label in self._counts}
        self._stems = {_stem(label) for label in self._counts}
        worded = sum(count for label, count in self._counts.items() if label and "9" not in _shape(label))
        self.are_words = 3 * worded > len(points)

    def _key(self, row: Row) -> str:
        """The first cell that is not meant for a number."""
        return next((cell.strip() for column, cell in enumerate(row) if column not in self._numeric), "")

    def likeness(self, row: Row) -> Likeness:
        label = self._key(row)
        if any(column in self._numeric for column, _ in words_of(row)):
            return Likeness.UNLIKE
        if label in self._counts or ("9" in _shape(label) and _stem(label) in self._stems):
            return Likeness.LIKE
        if label and self.are_words:
            return Likeness.UNSURE
        # Codes such as 3fa8c1 have a new shape in nearly every row.
        has_known_shape = _shape(label) in self._shapes or len(self._shapes) > _MOST_SHAPES
        is_like = "9" in _shape(label) and has_known_shape and not is_abbreviation(label)
        return Likeness.LIKE if is_like else Likeness.UNLIKE


def _stem(label: str) -> str:
    return re.sub("[0-9]+", "9", label)


def _shape(label: str) -> str:
    return re.sub(r"[^\W\d]+", "a", _stem(label))
