"""A condition in SQL chooses among the rows of a file."""

from collections.abc import Mapping

import polars as pl

from obliq.arrays import Mask
from obliq.errors import ObliqError

_EXAMPLE = (
    """Write it as in SQL, with text in single quotes and names in double ones: "serum µg/L" > 5 and site = 'A'."""
)


def columns_in(condition: str) -> list[str]:
    try:
        return list(dict.fromkeys(pl.sql_expr(condition).meta.root_names()))
    except pl.exceptions.PolarsError as error:
        raise _refusal(condition, error) from None


def rows_where(condition: str, columns: Mapping[str, pl.Series]) -> Mask:
    """As in SQL, a row for which the condition has no answer is left out."""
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
