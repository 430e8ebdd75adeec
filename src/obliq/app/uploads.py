"""The tables that the app may read: the FILE it was given, its examples, and what browsers have sent."""

import asyncio
import hashlib
import os
import re
import secrets
import sys
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, field

from obliq.app.examples import EXAMPLES
from obliq.errors import ObliqError

MOST_BYTES = 200_000_000
TOO_LARGE = (
    f"That file is over the limit of {MOST_BYTES // 10**6} MB. Start the app on it instead, with obliq app FILE, "
    "which has no such limit."
)
# An upload outlasts its page by this long, so that a reload finds it.
KEPT_SECONDS = 600


@dataclass(frozen=True)
class Upload:
    name: str
    digest: str
    """It changes with the content, so that omissions are never carried over to other data."""
    content: bytes | None = field(default=None, repr=False, compare=False)
    """None for the FILE, which is read where it lies."""

    @classmethod
    def of(cls, name: str, content: bytes) -> "Upload":
        """The name must be fit for a command, and lead to no other folder."""
        name = re.sub(r'[\x00-\x1f\x7f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1])[-60:].lstrip(".~-")
        return cls(name or "table.csv", hashlib.sha256(content).hexdigest(), content)


class Uploads:
    """Each upload has an id that cannot be guessed, which only the browser that sent it is told."""

    def __init__(self, file: str | None) -> None:
        self.given_id = secrets.token_hex(16)
        """That of the FILE. Only the terminal, and the browser that the app opens, are told it."""
        self._piped = Upload.of("piped.csv", sys.stdin.buffer.read()) if file == "-" else None
        self._path = file and os.path.expanduser(file)
        if self._path is not None and self.given is None:
            raise ObliqError(f"There is no file {file!r}. Give one file, or none and choose it in the browser.")
        self._sent: dict[str, Upload] = {}
        self._pages = Counter[str]()
        self._timers: dict[str, asyncio.TimerHandle] = {}

    @property
    def given(self) -> Upload | None:
        if self._path is None or self._piped or not os.path.isfile(self._path):
            return self._piped
        found = os.stat(self._path)
        return Upload(self._path, f"{found.st_ino}-{found.st_size}-{found.st_mtime_ns}")

    def get(self, id: str) -> Upload | None:
        if id in EXAMPLES:
            return Upload.of(f"{id}_simulated.csv", EXAMPLES[id].simulate())
        return self.given if id == self.given_id else self._sent.get(id)

    def add(self, name: str, content: bytes) -> dict[str, str]:
        self._sent[id := secrets.token_hex(16)] = upload = Upload.of(name, content)
        self._forget_after(id, KEPT_SECONDS)
        return {"id": id, "name": upload.name, "digest": upload.digest}

    def exchange(self, old: Set[str], new: Set[str], seconds: float = 0) -> None:
        """A page that used the `old` ids uses the `new`. What no page uses is forgotten after so many seconds."""
        self._pages += Counter(new)
        self._pages -= Counter(old)
        for id in (old - new) & self._sent.keys():
            self._forget_after(id, seconds)

    def _forget_after(self, id: str, seconds: float) -> None:
        def forget() -> None:
            del self._timers[id]
            if not self._pages[id]:
                del self._sent[id]

        if id in self._timers:
            self._timers[id].cancel()
        self._timers[id] = asyncio.get_running_loop().call_later(seconds, forget)
