"""What a row's label says: that it names a statistic, or that it belongs with the rows around it."""

import re
from collections.abc import Iterable
from functools import lru_cache

_TOTAL = "totals?|sums?|means?|average|summe|gesamt|ergebnis|insgesamt|mittelwert|durchschnitt|moyenne|somme|totale"
_TOTAL += "|totaal|totalt|promedio|gemiddelde|итого|всего|среднее|合计|合計|平均"
_TOTAL += "|all (?:[0-9]+ )?(?:[a-z]+s|data)"
_DEVIATION = "st(?:d|andard)?[. _]*dev(?:iation)?|standardabweichung"
_IN_FULL = f"{_TOTAL}|{_DEVIATION}|median|minimum|maximum|variance|standard error"
_WORDS = {
    "total": f"{_TOTAL}|averages|avg|ave?|aver|tot|mw|mittel|moy|m[eé]dia|s[uo]mm?a|[σ∑ø⌀]|x̄"
    "|all|overall|combined|pooled",
    "sd": f"{_DEVIATION}|s\\.?d|std|stabw|σ",
    "se": "sem?|standard error",
    "variance": "var(?:iance)?",
    "cv": "%? ?(?:cv|rsd)",
    "count": "n|count|anzahl",
    "median": "median",
    "min": "min(?:imum)?",
    "max": "max(?:imum)?",
    "range": "range",
    "other": "bias|slope|intercept|l?lo[dq]|mode|geomean|iqr|summary|[+±-] ?[0-9.]+ ?sd|[0-9]+ ?% ?ci",
}
"""By the statistic that they name. Many are also names of things: SD is a state, and N an element."""
_SCOPE = "grand|overall|column|group|batch|sample|sub|arithmetic|weighted|zwischen|gesamt|sous|sum"


def _label(words: str) -> str:
    detail = r"(?:[ _](?:values?|row|general|général))?\.?(?: ?[(\[][^)\]]*[)\]]|[ ,;:]+n ?= ?[0-9]+)?"
    return rf"[ *=-]*(?:(?:{_SCOPE})[ _-]?)?(?:{words}){detail}[ :*=%-]*"


_OF_A_GROUP = ".+ (total|average|mean|ergebnis)|(?:sub)?(total):? .+"
"""As subtotals are labelled: Site A Total, or Total A."""
SUMMARY = f"{_label('|'.join(_WORDS.values()))}|{_OF_A_GROUP}"
"""For a label in lower case."""


@lru_cache(maxsize=1024)
def summary_word(label: str) -> tuple[str, tuple[str, ...]] | None:
    """The word by which a label's rows are judged together, and the statistics that it can name."""
    label = label.strip().lower()
    if not label or not re.fullmatch(SUMMARY, label):
        return None
    if named := tuple(name for name, words in _WORDS.items() if re.fullmatch(_label(words), label)):
        return label, named
    group = re.fullmatch(_OF_A_GROUP, label)
    return group and (f"… {group[1] or group[2]}", ("total",))


def is_in_full(label: str) -> bool:
    """Whether it is spelled out, as Total is and SD is not."""
    return bool(label and re.fullmatch(_label(_IN_FULL), label.strip().lower()))


def is_footer_word(label: str) -> bool:
    """Q1 and R2 are common ids, so they count only under a summary."""
    return bool(summary_word(label) or re.fullmatch(r"(?i)\s*(q[13]|r[2²]?|[0-9]+ ?%)?\s*", label))


def is_like(label: str, others: Iterable[str]) -> bool:
    """Whether it is among them, but for its numbers: S7 is like S1."""
    return _stem(label) in map(_stem, others)


def is_unlike(label: str, others: Iterable[str]) -> bool:
    """Whether they follow one pattern, and it does not."""
    stems = set(map(_stem, others))
    return len(stems) == 1 and _stem(label) not in stems


def _stem(label: str) -> str:
    return re.sub("[0-9]+", "9", label.strip())
