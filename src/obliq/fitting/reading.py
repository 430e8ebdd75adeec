"""The rows that a method needs: all in memory, or left in parts where a few passes will do."""

from typing import Any

from obliq.data.gather import gather, is_distributed
from obliq.data.parts import Parts, file_readers, gather_or_stream
from obliq.data.sample import Sample
from obliq.data.tables import as_table
from obliq.errors import ObliqError
from obliq.io.columns import Table
from obliq.methods.base import Method
from obliq.methods.moment_line import MomentLine


def gather_for(method: Method, x: Any, y: Any, *, data: Any, **arguments: Any) -> Sample:
    """All the rows, with the method's errors."""
    if file_readers.get() is not None:
        raise ObliqError(
            f"{method.name} with this interval needs all the rows in one place, so a scheduler cannot help. "
            "Leave it out, or use a moment line such as orthogonal with its default interval."
        )
    errors = method.per_point()
    if errors and data is not None and not is_distributed(data) and not getattr(method, "percent", False):
        data = as_table(data)
        for values, name in ((x, errors.get("x_sd")), (y, errors.get("y_sd"))):
            if _is_percent(data, name) and not _is_percent(data, values):
                raise ObliqError(
                    f"The errors in column {name!r} are written as percentages, and would be taken as absolute. "
                    "For york, add percent=True (--percent). Otherwise give them in the units of the values."
                )
    return gather(x, y, data=data, **arguments, **method.reading())


def _is_percent(table: Table, name: Any) -> bool:
    return isinstance(name, str) and table.is_percent(name)


def find_rows(x: Any, y: Any, method: Method, can_stream: bool, **arguments: Any) -> Sample | Parts:
    if not can_stream:
        return gather_for(method, x, y, **arguments)
    rows = gather_or_stream(x, y, **arguments)
    if isinstance(rows, Parts) and isinstance(method, MomentLine) and not method.needs_ends:
        method.rule(rows.selection.outline())  # A refusal should not wait for a long pass.
    return rows
