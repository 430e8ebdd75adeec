"""A condition in SQL chooses among the rows of a file."""

import re
from collections.abc import Mapping

import polars as pl

from obliq.arrays import Mask
from obliq.errors import ObliqError

_EXAMPLE = (
    """Write it as in SQL, with text in single quotes and names in double ones: "serum µg/L" > 5 and site = 'A'."""
)
# Text in quotes is passed over only in this plain form, in which nothing can hide where it ends.
_QUOTED = r"""(?<![\w&])('[^'\\]*'|"[^"\\]*")(?!['"])"""
_INNOCENT = r"\bis\s+(not\s+)?distinct\s+from\b|\bextract\s*\(\s*(?!select\b)[a-z]+\s+from\b"
# A number, such as 1.e5, needs no space after it.
_FROM = r"(?a:(\b\d\w*|\.\w*|\b)from\b)"


def _refuse_other_tables(condition: str) -> None:
    """After FROM, Polars opens any path, even while it only parses."""
    bare = re.sub(_INNOCENT, " ", re.sub(_QUOTED, " ? ", text := condition.lower()))
    if re.search(_FROM, text) and re.search(rf"""{_FROM}|--|/[*/]|['"`$\[#]""", bare):
        raise ObliqError(
            "`where` cannot use FROM, which would read another table. If that is a column's name, put it in double "
            "quotes."
        )


def columns_in(condition: str) -> list[str]:
    _refuse_other_tables(condition)
    try:
        return list(dict.fromkeys(pl.sql_expr(condition).meta.root_names()))
    except pl.exceptions.PolarsError as error:
        raise _refusal(condition, error) from None


def rows_where(condition: str, columns: Mapping[str, pl.Series]) -> Mask:
    """As in SQL, a row for which the condition has no answer is left out. It has been through `columns_in`."""
    frame = pl.DataFrame(dict(columns))
    try:
        met = frame.sql(f"select ({condition}\n) as met from self").to_series()
    except pl.exceptions.PolarsError as error:
        raise _refusal(condition, error) from None
    if met.dtype != pl.Boolean or not columns:
        raise ObliqError(f"`where` {condition!r} is not true or false for each row. {_EXAMPLE}")
    return met.fill_null(False).to_numpy()


def _refusal(condition: str, error: Exception) -> ObliqError:
    return ObliqError(f"Cannot apply `where` {condition!r}: {str(error).splitlines()[0]:.200}. {_EXAMPLE}")
