"""What a command prints, and the files that it writes."""

import os
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from obliq.cli.terms import in_flags, with_flags
from obliq.errors import ObliqError
from obliq.show.layout import printable
from obliq.show.strict_json import strict_json

TABLES = (".csv", ".parquet")


def say(message: str) -> None:
    """On standard error, so that standard output holds results alone."""
    print(printable(in_flags(message)), file=sys.stderr)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def print_result(result: Any, as_json: bool) -> None:
    result = with_flags(result)
    print(strict_json(result.to_dict()) if as_json else result)


def check_output(path: Path, source: str, suffixes: tuple[str, ...]) -> None:
    """Refuse a bad destination before any work is done. `source` is the input's path, or - for standard input."""
    for given in _input_files(source):
        with suppress(OSError):  # One of the two does not exist, so they differ.
            if os.path.samestat(path.stat(), os.fstat(0) if given == "-" else os.stat(given)):
                raise ObliqError(f"{str(path)!r} is the input file, which is never overwritten. Choose another name.")
    if path.resolve().is_relative_to(Path(source).expanduser().resolve()) and path.suffix.lower() in TABLES:
        raise ObliqError(
            f"{str(path)!r} is in the input folder, and would be read as data next time. Put it elsewhere."
        )
    if path.suffix.lower() not in suffixes:
        raise ObliqError(f"Cannot tell what to write to {str(path)!r}. End its name in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise ObliqError(f"There is no folder {str(path.parent)!r} to write into. Create it, or choose another.")
    if path.exists() and not path.is_file():
        raise ObliqError(f"{str(path)!r} is not an ordinary file. Choose another name.")


def _input_files(source: str) -> list[str]:
    from obliq.io.listing import list_files, names_several

    return [member.path for member in list_files(source)[0]] if names_several(source) else [source]


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete, and otherwise leaves no trace."""
    target = path.resolve()
    draft = target.with_name(f".obliq-{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
        draft.replace(target)
    except OSError as error:
        cause = error.strerror or error
        raise ObliqError(f"Cannot write {str(path)!r}: {cause}. Nothing was changed; choose another place.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
