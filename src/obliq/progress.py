"""Progress reports from long jobs, sent to whichever listener the caller has set."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# A listener takes the job's name, the amount done and the total. Any thread may call it.
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("obliq_progress", default=None)


@contextmanager
def report_progress(listener: Listener | None) -> Iterator[None]:
    """Within a ``with`` block, have long jobs such as the bootstrap report their progress.

    Parameters
    ----------
    listener : callable or None
        It is called as ``listener(label, done, total)``, with the job's name and two whole numbers, possibly from
        another thread. None turns reports off.

    See Also
    --------
    progress_bar : A listener for the terminal.

    Examples
    --------
    >>> from obliq import fit
    >>> shares = []
    >>> with report_progress(lambda label, done, total: shares.append(done / total)):
    ...     line = fit([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 7.8, 10.1], "sma", interval="bootstrap")
    >>> shares[-1]
    1.0
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def counter(label: str, total: int) -> Callable[[int], None]:
    """Return a function that a job calls with each amount it finishes, and that tells the listener the sum."""
    listener, lock, done = _listener.get(), threading.Lock(), 0

    def advance(amount: int) -> None:
        nonlocal done
        if listener is not None:
            with lock:
                done += amount
                listener(label, done, total)

    return advance
