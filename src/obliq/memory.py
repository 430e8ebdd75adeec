"""How much memory there is, and how it is reused."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from obliq.errors import ObliqError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_UNCHECKED_BYTES = 1e8


def available_bytes() -> int:
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # There is no such file, or it says "max".
            room.append(int(Path(path).read_text()) - used.rss)
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        room.append(limit - used.vms)
    return max(int(min(room)), 0)


def require_room(rows: int, bytes_per_row: int) -> None:
    """Refuse a job whose rows would not fit in the free memory, before the system kills it."""
    if (needed := rows * bytes_per_row) > _UNCHECKED_BYTES and needed > (room := available_bytes()):
        raise ObliqError(
            f"This job needs all the rows in memory: about {needed / 1e9:.1f} GB for {rows:,} rows, where "
            f"{room / 1e9:.1f} GB is free. Use fewer rows, or a moment line such as orthogonal or deming with its "
            "default interval, which reads any number of rows in pieces."
        )


def reuse_freed_memory() -> None:
    """Allocate and free one large block, to speed up a loop that will allocate and free many.

    glibc maps each large block anew, which costs more than filling it, until it has once freed a larger one.
    """
    np.empty(1 << 21)
