"""Compiled kernels on disk.

Numba's own cache knows only the file that defines a kernel, although its callees and constants are compiled into it.
It also hands damaged machine code to LLVM, which aborts, and processes that save at once share an index.
Here each compiled kernel is one file with a checksum, named after all the package's source and moved into place whole.
"""

import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

PACKAGE = Path(__file__).parent
COMPILER = f"{sys.version} {numba.__version__} {llvmlite.__version__} {np.__version__}"


def keep_on_disk(dispatcher: Any, name: str, imported_at: float) -> None:
    """Give a cache, if there can be one, to the kernel that `name` tells from all others."""
    function = dispatcher.py_func
    if function.__closure__:
        # Numba names machine code by this and a count, so closures from different processes could share a symbol.
        function.__qualname__ = f"{function.__code__.co_qualname}_{_digest(name)}"
    with suppress(OSError, RuntimeError):  # Numba raises the second if none of its folders can be written to.
        stamp, changed_at = _source()
        # After an upgrade under a running program, the code in memory is not the code that the stamp stands for.
        if changed_at <= imported_at:
            dispatcher._cache = _Cache(function, name, stamp)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@cache
def _source() -> tuple[str, float]:
    """A digest of every module, since a kernel may take a constant from any, and the time of the last change."""
    digest, times = hashlib.sha256(), []
    for path in sorted(PACKAGE.rglob("*.py")):
        digest.update(path.read_bytes())
        times.append(path.stat().st_ctime)
    return digest.hexdigest()[:16], max(times, default=float("inf"))


@cache
def _folder() -> Path:
    """Where Numba would keep this file's kernels. Each installation has a folder of its own."""
    return Path(CompileResultCacheImpl(keep_on_disk).locator.get_cache_path())


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(f"{COMPILER} {path.name}".encode() + content).digest()


class _Cache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], name: str, stamp: str) -> None:
        self.name, self.stamp, self.folder = name, stamp, _folder()
        self.codec = CompileResultCacheImpl(function)

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = repr((self.name, signature, codegen.magic_tuple(), sys.implementation.cache_tag))
        return self.folder / f"{self.stamp}-{_digest(key)}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        path = self._path(signature, context.codegen())
        try:
            saved = path.read_bytes()
        except OSError:
            return None
        checksum, content = saved[:32], saved[32:]
        if checksum != _checksum(path, content):
            return None
        saved_signature, code = pickle.loads(content)
        # Two named tuples can differ and yet print alike.
        return self.codec.rebuild(context, code) if saved_signature == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A function given as an argument is known by its address, which no other process would find again.
        if any(isinstance(kind, numba.types.Dispatcher) for kind in signature):
            return
        if not self.codec.check_cachable(compiled):
            return
        path = self._path(signature, compiled.codegen)
        content = dumps((signature, self.codec.reduce(compiled)))
        with suppress(OSError):
            for old in self.folder.glob("*.kernel"):
                if not old.name.startswith(self.stamp):
                    old.unlink(missing_ok=True)
        draft = path.with_name(f"{self.stamp}-{uuid.uuid4().hex}.kernel")
        try:
            draft.write_bytes(_checksum(path, content) + content)
            draft.replace(path)
        except OSError:
            with suppress(OSError):
                draft.unlink()
