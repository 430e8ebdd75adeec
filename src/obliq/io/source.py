"""A path, a pipe or standard input becomes a file that can be read more than once."""

import hashlib
import io
import os
import shutil
import stat
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from obliq.errors import ObliqError

LONGEST_LINE = 1_000_000
ENCODING_WAY_OUT = "Name the encoding with --encoding (encoding= in open_table), such as cp1250 or utf-16-le."
WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET_MARK = b"PAR1"
_COMPRESSED_MARKS = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91AY")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODING_BYTES = 1 << 16


def unreadable(name: str, error: OSError) -> ObliqError:
    return ObliqError(f"Cannot read {name}: {error.strerror or error}. Check the path.")


class Source:
    """`path` is the user's file until something rewrites it, and then a temporary copy."""

    def __init__(self, source: str | os.PathLike[str], name: str | None = None) -> None:
        self.path = os.path.abspath(os.path.expanduser(source))
        self.name = name or ("standard input" if source == "-" else repr(os.fspath(source)))
        self.origin: str | None = self.path
        """Where another process can open it, which a pipe does not allow."""
        if source == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise ObliqError("Nothing is piped to standard input. Pipe a table in, or give a file's path.")
            self._spool(sys.stdin.buffer)
        else:
            with open(self.path, "rb") as file:
                if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    self._spool(file)
        self._as_given = os.path.basename(source) if source != "-" else self.name, self.path
        with open(self.path, "rb") as file:
            self.start = file.read(_ENCODING_BYTES)
        if not self.start:
            raise self.refusal("it is empty. Give a table with a column for x and one for y.")
        if self.start.startswith(_COMPRESSED_MARKS):
            raise self.refusal("it is compressed. Unpack it first, or pipe it in unpacked.")

    def fingerprint(self) -> tuple[str, str]:
        """Its name without the folder, and the SHA-256 of its bytes as they came."""
        name, path = self._as_given
        try:
            with open(path, "rb") as file:
                return name, hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise unreadable(self.name, error) from None

    def refusal(self, cause: str) -> ObliqError:
        return ObliqError(f"Cannot read {self.name}: {cause}")

    def damaged(self, error: Exception) -> ObliqError:
        return self.refusal(f"{str(error).splitlines()[0]:.200}. Save it again as CSV, xlsx or Parquet.")

    @contextmanager
    def rewritten(self, mode: str, **options: Any) -> Iterator[IO[Any]]:
        handle, path = tempfile.mkstemp(prefix="obliq-")
        weakref.finalize(self, os.unlink, path)
        with open(handle, mode, **options) as file:
            yield file
        self.path = path

    def lines(self) -> IO[str]:
        return open(self.path, encoding="utf-8-sig", errors="replace", newline="\n")

    def _spool(self, stream: IO[bytes]) -> None:
        self.origin = None
        block = stream.read(4 * LONGEST_LINE)
        is_text = not block.startswith((*WORKBOOK_MARKS, PARQUET_MARK))
        if is_text and len(block) > LONGEST_LINE and b"\n" not in block and b"\r" not in block:
            raise self._long_line(1)
        with self.rewritten("wb") as copy:
            copy.write(block)
            shutil.copyfileobj(stream, copy)

    def to_utf8(self, encoding: str | None) -> None:
        """Leave UTF-8 with line feeds, which is what Polars reads. A file that is so already is not copied."""
        encoding = encoding or self._detect_encoding()
        try:
            start = io.TextIOWrapper(io.BytesIO(self.start), encoding, errors="replace", newline="").read()
        except (LookupError, UnicodeError):
            raise self.refusal(f"{encoding!r} is not its encoding, or not a known one. {ENCODING_WAY_OUT}") from None
        if "\0" in start.rstrip("\0") or not start.strip("\0\ufeff"):
            found = "NUL characters, so it is not" if start.strip("\0\ufeff") else "no"
            raise self.refusal(
                f"it holds {found} text in {encoding}. Save it as CSV, xlsx or Parquet. {ENCODING_WAY_OUT}"
            )
        if encoding != "utf_8" or "\r" in start[:-1].replace("\r\n", ""):
            with (
                open(self.path, encoding=encoding, errors="replace") as text,
                self.rewritten("w", encoding="utf-8", newline="\n") as copy,
            ):
                shutil.copyfileobj(text, copy)
        self._refuse_long_lines()

    def _detect_encoding(self) -> str:
        from charset_normalizer import from_bytes

        head = self.start
        if len(head) == _ENCODING_BYTES and (end := max(head.rfind(b"\n"), head.rfind(b"\r"))) > 0:
            head = head[: end + end % 2]  # Splits no character of UTF-8, nor of UTF-16 in either byte order.
        matches = from_bytes(head, cp_isolation=_ENCODINGS, threshold=1.0)
        if not matches:
            raise self.refusal(f"it is not text in UTF-8, UTF-16 or Windows-1252. {ENCODING_WAY_OUT}")
        # Its own ranking takes the UTF-8 of a Greek capital for Windows-1252.
        return min((name for match in matches for name in match.could_be_from_charset), key=_ENCODINGS.index)

    def _refuse_long_lines(self) -> None:
        """Hops to the last line end within the limit, and so reads one page in each megabyte."""
        start, size = 0, os.path.getsize(self.path)
        with open(self.path, "rb") as file:
            while size - start > LONGEST_LINE:
                for span in (io.DEFAULT_BUFFER_SIZE, LONGEST_LINE + 1):
                    offset = file.seek(start + LONGEST_LINE + 1 - span)
                    if (end := file.read(span).rfind(b"\n")) >= 0:
                        start = offset + end + 1
                        break
                else:
                    raise self._long_line(self.lines_before(start) + 1)

    def lines_before(self, offset: int) -> int:
        with open(self.path, "rb") as file:
            sizes = (min(LONGEST_LINE, offset - start) for start in range(0, offset, LONGEST_LINE))
            return sum(file.read(size).count(b"\n") for size in sizes)

    def _long_line(self, line: int) -> ObliqError:
        return self.refusal(f"line {line} is longer than the limit of {LONGEST_LINE:,} bytes. Put each row on a line.")
