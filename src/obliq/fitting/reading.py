"""The rows that a method needs: all in memory, or left in parts where a few passes will do."""

from typing import Any

from obliq.data.gather import gather
from obliq.data.parts import Parts, file_readers, gather_or_stream
from obliq.data.sample import Sample
from obliq.errors import ObliqError
from obliq.methods.base import Method
from obliq.methods.moment_line import MomentLine


def gather_for(method: Method, x: Any, y: Any, *, data: Any, **arguments: Any) -> Sample:
    """All the rows, with the method's errors."""
    if file_readers.get() is not None:
        raise ObliqError(
            f"{method.name} with this interval needs all the rows in one place, so a scheduler cannot help. "
            "Leave it out, or use a moment line such as orthogonal with its default interval."
        )
    return gather(x, y, data=data, **arguments, **method.reading())


def find_rows(x: Any, y: Any, method: Method, can_stream: bool, **arguments: Any) -> Sample | Parts:
    if not can_stream:
        return gather_for(method, x, y, **arguments)
    rows = gather_or_stream(x, y, **arguments)
    if isinstance(rows, Parts) and isinstance(method, MomentLine) and not method.needs_ends:
        method.rule(rows.selection.outline())  # A refusal should not wait for a long pass.
    return rows
