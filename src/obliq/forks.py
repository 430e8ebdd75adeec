"""Keep working in a forked process.

Polars' threads do not survive a fork, and it waits for them for ever. So where the parent had loaded Polars, the
calls that need those threads, to read files or to group rows, run in a fresh interpreter instead.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from obliq.errors import ObliqError

P = ParamSpec("P")
T = TypeVar("T")


def _is_forked() -> bool:
    """Whether multiprocessing forked this process. If obliq is first imported after the fork, its hook missed it."""
    processes = sys.modules.get("multiprocessing")
    return bool(processes and processes.parent_process() and processes.get_start_method() != "spawn")


_polars_is_stalled = "polars" in sys.modules and _is_forked()
_lock = threading.Lock()


def _after_fork() -> None:
    global _polars_is_stalled, _lock
    _polars_is_stalled, _lock = "polars" in sys.modules, threading.Lock()
    _worker.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def require_polars() -> None:
    if _polars_is_stalled:
        raise ObliqError(
            "Polars cannot run in a process forked from one that had loaded it. Give the file's path as data=, "
            'or start processes with multiprocessing.get_context("spawn").'
        )


def survives_fork(*, groups: bool = False) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Make a function that takes `data` run in the worker process where a fork has stalled Polars.

    With `groups`, or when given `by`, the function needs Polars for rows in memory too, and not only for files.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> T:
            if not (_polars_is_stalled and _can_be_sent(kwargs.get("data"), groups or kwargs.get("by") is not None)):
                return function(*args, **kwargs)
            try:
                call = pickle.dumps((os.getcwd(), run, args, kwargs))
            except (TypeError, AttributeError, pickle.PicklingError):
                # The call cannot be sent, so it runs here, and refuses if it needs Polars.
                return function(*args, **kwargs)
            with _lock:
                result: T = _call_worker(call)
            return result

        return run

    return decorate


def _can_be_sent(data: Any, groups: bool) -> bool:
    """Whether the worker should take these data: a path, or rows in memory that are to be grouped.

    Queries and open files are not sent, because pickling them may itself need Polars.
    """
    return isinstance(data, str | os.PathLike) or (
        groups and not any(hasattr(type(data), name) for name in ("collect", "batches"))
    )


@cache
def _worker() -> Any:
    script = f"import sys; sys.path[:] = {sys.path!r}; from obliq.forks import serve; serve()"
    return subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _call_worker(call: bytes) -> Any:
    process = _worker()
    try:
        process.stdin.write(call)
        process.stdin.flush()
        result = pickle.load(process.stdout)
    except BaseException:  # Stop the worker, or its late answer would be read as the next call's.
        process.kill()
        _worker.cache_clear()
        raise
    if isinstance(result, Exception):
        raise result
    return result


def serve() -> None:
    """Run the calls that arrive on standard input, until the process that started this worker ends."""
    calls, answers = sys.stdin.buffer, sys.stdout.buffer
    while calls.peek(1):  # type: ignore[union-attr]
        folder, function, args, kwargs = pickle.load(calls)
        try:
            os.chdir(folder)
            result = function(*args, **kwargs)
        except Exception as error:
            result = error
        answers.write(pickle.dumps(result))
        answers.flush()
