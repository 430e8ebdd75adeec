"""A condition in SQL chooses among the rows of a file."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from obliq.arrays import Mask
from obliq.errors import ObliqError
from obliq.io.cells import MISSING, quoted, whole

_EXAMPLE = (
    """Write it as in SQL, with text in single quotes and names in double ones: "serum µg/L" > 5 and site = 'A'."""
)
# Text in quotes is passed over only in this plain form, in which nothing can hide where it ends.
_QUOTED = r"""(?<![\w&])('[^'\\]*'|"[^"\\]*")(?!['"])"""
_INNOCENT = r"\bis\s+(not\s+)?distinct\s+from\b|\bextract\s*\(\s*(?!select\b)[a-z]+\s+from\b"
# A number, such as 1.e5, needs no space after it.
_FROM = r"(?a:(\b\d\w*|\.\w*|\b)from\b)"
_TRUTH = "(?i:true|false)"
_TEXT = "'[^']*'|\"[^\"]*\""
_COMPARISON = "[<>=]+"


def _refuse_other_tables(condition: str) -> None:
    """After FROM, Polars opens any path, even while it only parses."""
    bare = re.sub(_INNOCENT, " ", re.sub(_QUOTED, " ? ", text := condition.lower()))
    if re.search(_FROM, text) and re.search(rf"""{_FROM}|--|/[*/]|['"`$\[#]""", bare):
        raise ObliqError(
            "`where` cannot use FROM, which would read another table. If that is a column's name, put it in double "
            "quotes."
        )


def _refuse_chains(condition: str) -> None:
    """SQL takes 10 < x < 20 for (10 < x) < 20, which always holds."""
    rest, parts = f"({re.sub(_TEXT, ' ', condition)})", []
    while inner := re.search(r"\(([^()]*)\)", rest):
        parts += re.split(r"(?i),|\b(?:and|x?or|when|then|else)\b", inner[1])
        rest = rest.replace(inner[0], " ")
    if any(len(re.findall(_COMPARISON, part)) > 1 for part in parts):
        raise ObliqError(
            f"`where` {condition!r} has two comparisons in a row. Join them with AND or OR, as in 10 < x and x < 20."
        )


def columns_in(condition: str) -> list[str]:
    _refuse_other_tables(condition)
    _refuse_chains(condition)
    try:
        return list(dict.fromkeys(pl.sql_expr(condition).meta.root_names()))
    except pl.exceptions.PolarsError as error:
        raise _refusal(condition, error) from None


def are_truths(cells: Sequence[str]) -> bool:
    filled = {cell for cell in cells if not re.fullmatch(MISSING, cell)}
    return bool(filled) and all(re.fullmatch(_TRUTH, cell) for cell in filled)


def as_truths(cells: pl.Series) -> pl.Series:
    """Text such as TRUE and False as what it means, unless other words are among it."""
    if cells.dtype != pl.String or not cells.str.contains(whole(f"{_TRUTH}|{MISSING}")).all():
        return cells
    return cells.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)


def _in_one_case(frame: pl.DataFrame, condition: str) -> tuple[pl.DataFrame, str]:
    """Polars compares a truth with text as true or false, in lower case. Text that meets no truth stays as it is."""
    if pl.Boolean not in frame.dtypes and not re.search(rf"\b{_TRUTH}\b", re.sub(_TEXT, " ", condition)):
        return frame, condition
    words = pl.col(pl.String)
    lowered = pl.when(words.str.contains(whole(_TRUTH))).then(words.str.to_lowercase()).otherwise(words)
    query = re.sub(_TEXT, lambda text: text[0].lower() if re.fullmatch(f"'{_TRUTH}'", text[0]) else text[0], condition)
    return frame.with_columns(lowered), query


def rows_where(condition: str, columns: Mapping[str, pl.Series], odd: Mapping[str, str | None]) -> Mask:
    """As in SQL, a row for which the condition has no answer is left out. It has been through `columns_in`.

    `odd` has, for a column of numbers that is taken as text, the cell that made it so.
    """
    frame, query = _in_one_case(pl.DataFrame(dict(columns)), condition)
    try:
        met = frame.sql(f"select ({query}\n) as met from self").to_series()
    except pl.exceptions.PolarsError as error:
        causes = (
            f"Column {name!r} is taken as text, since it holds {quoted(cell)}. Correct that, or mark it with `na`. "
            for name, cell in odd.items()
            if cell
        )
        raise _refusal(condition, error, "".join(causes)) from None
    if met.dtype != pl.Boolean or not columns:
        raise ObliqError(f"`where` {condition!r} is not true or false for each row. {_EXAMPLE}")
    return met.fill_null(False).to_numpy()


def _refusal(condition: str, error: Exception, cause: str = "") -> ObliqError:
    return ObliqError(f"Cannot apply `where` {condition!r}: {str(error).splitlines()[0]:.200}. {cause}{_EXAMPLE}")
