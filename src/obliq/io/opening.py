"""A path, a pattern or standard input becomes a table."""

import os

from obliq.errors import ObliqError
from obliq.forks import require_polars
from obliq.io.folder import Folder
from obliq.io.listing import list_files, names_several
from obliq.io.pieces import Options
from obliq.io.single import open_file
from obliq.io.table import FileTable


def open_table(
    source: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    drop_censored: bool = False,
) -> FileTable:
    """Open a CSV, TSV, xlsx or Parquet file, a folder or a pattern of them, or "-" for standard input, for `data=`.

    `sheet` is a workbook sheet's name, or its number from 1. `decimal` ("." or ",") and `encoding` settle what the
    file leaves open. `drop_censored` drops rows with cells such as <5, which are otherwise refused.
    """
    if decimal not in (None, ".", ","):
        raise ObliqError(f"The decimal mark is {decimal!r}. Give '.' or ',' as --decimal (decimal= in open_table).")
    require_polars()
    options = Options(sheet, decimal, encoding, drop_censored)
    if not names_several(os.fspath(source)):
        return open_file(source, options)
    members, notes = list_files(os.fspath(source))
    return Folder(members, options, notes)
