"""A progress bar that appears only on a terminal, and only once a job has proved slow."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from obliq.progress import report_progress

_DELAY_SECONDS = 1.0


class _Bar:
    def __init__(self) -> None:
        self.started = time.monotonic()
        self.display: Any = None

    def update(self, label: str, done: int, total: int) -> None:
        if done >= total:
            self.close()
        elif self.display is not None:
            self.display.update(self.display.task_ids[0], description=label, completed=done, total=total)
        elif time.monotonic() - self.started > _DELAY_SECONDS:
            from rich.console import Console
            from rich.progress import Progress

            self.display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self.display.add_task(label, completed=done, total=total)
            self.display.start()

    def close(self) -> None:
        if self.display is not None:
            self.display.stop()
            self.display = None


@contextmanager
def progress_bar() -> Iterator[None]:
    """Within a ``with`` block, show a progress bar for long jobs such as the bootstrap.

    The bar appears on standard error, only if that is a terminal, and only once the block has run for a second.

    See Also
    --------
    report_progress : Send the progress to a function of your own.

    Examples
    --------
    >>> from obliq import fit
    >>> with progress_bar():
    ...     line = fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.1], "sma", interval="bootstrap")
    """
    bar = _Bar()
    try:
        with report_progress(bar.update if sys.stderr.isatty() else None):
            yield
    finally:
        bar.close()
