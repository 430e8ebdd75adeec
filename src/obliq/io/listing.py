"""Which files a folder or a pattern stands for."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import PurePath
from urllib.parse import unquote

from obliq.errors import ObliqError
from obliq.io.columns import list_names
from obliq.io.pieces import Member
from obliq.io.source import unreadable

_WILDCARD = re.compile(r"[*?[]")
_HIDDEN = re.compile(r"(?s)(\.|~\$).*")
_BACKUP = re.compile(r"(?is).*(~|\.(bak|orig|old|xlk))")
_MARKER = re.compile(
    r"(?is)_(success|(common_)?metadata|(committed|started)_.*|temporary|_macosx)|.*(\.crc|_\$folder\$)"
    r"|thumbs\.db|desktop\.ini|\.ds_store|~\$.*|\._.*|\.~lock\..*"
)
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"


def names_several(source: str) -> bool:
    path = os.path.expanduser(source)
    return source != "-" and (os.path.isdir(path) or (not os.path.lexists(path) and bool(_WILDCARD.search(path))))


def list_files(source: str) -> tuple[list[Member], tuple[str, ...]]:
    """Each file once and in order, with notes on those that were passed over and might have been meant."""
    root, pattern = _split(os.path.expanduser(source))
    found = glob.glob(pattern, root_dir=root or None, recursive=True) if pattern else ["" if root else os.curdir]
    hidden: list[str] = []
    files: dict[tuple[int, int], str] = {}
    repeats = []
    try:
        paths = {
            os.path.normpath(path)
            for start in found
            if not any(map(_MARKER.fullmatch, PurePath(start).parts))
            for path in _walk(os.path.join(root, start), hidden, ())
        }
        backups = sorted(path for path in paths if _BACKUP.fullmatch(path) and not _BACKUP.fullmatch(pattern))
        for path in sorted(paths.difference(backups), key=_natural_order):
            if files.setdefault(_identity(path), path) != path:
                repeats.append(path)
    except OSError as error:
        raise unreadable(repr(error.filename), error) from None
    if not files:
        raise ObliqError(
            f"Cannot read {source!r}: {'no file matches it' if pattern else 'it holds no files'}. Check the path."
        )
    passed = {
        "as hidden": sorted(set(hidden)),
        "as backup copies": backups,
        "as links to files that were read": repeats,
    }
    notes = tuple(f"Passed over, {reason}: {list_names(names)}." for reason, names in passed.items() if names)
    return [Member(os.path.abspath(path), repr(path), keys=_keys(path)) for path in files.values()], notes


def _split(path: str) -> tuple[str, str]:
    """The folder that exists as it is written, even if its name has brackets, and the pattern under it."""
    parts = PurePath(path).parts
    length = next((n for n in range(len(parts), 0, -1) if os.path.isdir(PurePath(*parts[:n]))), 0)
    return (str(PurePath(*parts[:length])) if length else ""), os.path.join("", *parts[length:])


def _walk(path: str, hidden: list[str], above: tuple[tuple[int, int], ...]) -> Iterator[str]:
    if not os.path.isdir(path):
        if os.path.exists(path) and not os.path.isfile(path):
            raise ObliqError(f"Cannot read {path!r}: it is a pipe or a device. Give a pattern such as '*.csv'.")
        yield path
    elif _identity(path) not in above:
        names = os.listdir(path)
        if "_delta_log" in names:
            raise ObliqError(
                f"Cannot read {path!r}: it is a Delta table, whose folder also keeps deleted rows. "
                "Export it as Parquet, or give polars.scan_delta(...) as data=."
            )
        for name in (name for name in names if not _MARKER.fullmatch(name)):
            if _HIDDEN.fullmatch(name):
                hidden.append(os.path.normpath(os.path.join(path, name)))
            else:
                yield from _walk(os.path.join(path, name), hidden, (*above, _identity(path)))


def _identity(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino or hash(os.path.realpath(path))  # Some network drives number no files.


def _natural_order(path: str) -> tuple[list[list[str | int]], str]:
    """So that part-2 comes before part-10."""
    parts = (re.split("([0-9]+)", part) for part in PurePath(path).parts)
    return [[int(run) if index % 2 else run for index, run in enumerate(runs)] for runs in parts], path


def _keys(path: str) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in PurePath(path).parts[:-1] if "=" in part[1:])
    return {unquote(name): None if value in ("", _NULL_KEY) else unquote(value) for name, value in pairs}
