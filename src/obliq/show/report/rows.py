"""Tables as the reports of studies write them. A table's first row is its header."""

from obliq.show.layout import table_lines

Rows = list[list[str]]
Facts = list[tuple[str, str]]


def with_rest(rows: Rows, total: int) -> Rows:
    """A last row says how many of the `total` are not listed."""
    rest = total - (len(rows) - 1)
    return [*rows, [f"and {rest:,} more", *[""] * (len(rows[0]) - 1)]] if rest > 0 else rows


def headed(heading: str, rows: Rows) -> list[str]:
    """As lines of text, or none if the table is empty."""
    return [heading, *table_lines(rows)] if rows[1:] else []
