"""A path, a pattern, bytes or an open file becomes a table."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from obliq.errors import ObliqError
from obliq.forks import require_polars
from obliq.io.folder import Folder
from obliq.io.listing import list_files, names_several
from obliq.io.options import Options
from obliq.io.single import open_file
from obliq.io.source import Readable
from obliq.io.table import FileTable


def open_table(
    source: Readable,
    *,
    sheet: str | int | None = None,
    header: int | Literal["none"] | None = None,
    rows: str | range | tuple[int | None, int | None] | None = None,
    na: str | float | Iterable[str | float] | None = None,
    comment: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    drop_censored: bool = False,
    keep_all: bool = False,
    where: str | None = None,
    reason: Mapping[Any, str] | None = None,
    reason_column: str = "omitted",
) -> FileTable:
    """Open a table of points, to be given to a fit as `data=`.

    Most files need no keyword. Where a file can be read in two ways, the refusal names the one that settles it.

    Parameters
    ----------
    source
        A path, a folder, a pattern such as ``"runs/*.csv"``, ``"-"`` for standard input, bytes, or an open file.
        It may hold text, a workbook or Parquet, packed or not. FITS, ECSV, IPAC, MRT, SExtractor and VOTable need
        the extra ``astro``.
    sheet
        A workbook's sheet, a file in a zip archive or a FITS extension: its name, or its number from 1.
    header
        The line that names the columns, counted from 1, or ``"none"``.
    rows
        The lines to read, counted from 1 in the file. ``"8:40"``, ``(8, 40)`` and ``range(8, 41)`` all mean lines 8
        to 40. Either end may be left out.
    na
        More marks for a missing value, such as ``-9999`` or ``["OVER", "lost"]``.
    comment
        The mark that starts a comment in text, in place of ``#``, or ``"none"``.
    separator
        The mark between cells, or ``"tab"`` or ``"space"``.
    decimal
        The decimal mark, ``"."`` or ``","``.
    encoding
        For text that is not UTF-8, UTF-16 or Windows-1252.
    date_format
        A pattern such as ``"%d/%m/%Y"`` or ``"%M:%S"``, for the columns that are written so. ``"overnight"`` reads
        times of day as running on through midnight.
    drop_censored
        Treat cells such as ``<5`` as missing, which can bias the line. Otherwise `IntrinsicScatter` takes them as
        limits, `agreement` lists them apart, and other fits refuse them.
    keep_all
        Take every row and value as it stands: totals, hidden rows and values that look like codes.
    where
        A condition in SQL that the rows must meet, such as ``"site = 'A' and mass > 2"``.
    reason, reason_column
        Words for some lines of the file, such as ``{12: "haemolysed"}``, to give to `omit` without changing the file.
        They go into the column `reason_column`, which is added if the file has none. ``"Glucose!12"`` is a line of
        one sheet.

    Returns
    -------
    FileTable
        Its `names` are the columns. The rows are read when a fit asks for them.

    Examples
    --------
    >>> import obliq
    >>> table = obliq.open_table(b"dose;signal\\n1;2,1\\n2;3,9\\n3;-999\\n4;8,1\\n", na=-999)
    >>> fit = obliq.fit("dose", "signal", "y-on-x", data=table)
    >>> fit.n, fit.n_dropped
    (3, 1)
    """
    options = Options.checked(
        sheet=sheet,
        header=header,
        rows=rows,
        na=na,
        comment=comment,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        date_format=date_format,
        drop_censored=drop_censored,
        keep_all=keep_all,
        where=where,
        reason=reason,
        reason_column=reason_column,
    )
    return open_with(source, options)


def open_with(source: Readable, options: Options) -> FileTable:
    require_polars()
    if not (isinstance(source, str | os.PathLike) and names_several(os.fspath(source))):
        return open_file(source, options)
    if options.reason:
        raise ObliqError("`reason` names lines of one file. For several files, put the reasons in a column.")
    members, notes = list_files(os.fspath(source))
    return Folder(members, options, notes)
