"""Astronomers' tables, read by astropy."""

import re
import warnings
from typing import Any

import numpy as np
import polars as pl

from obliq.errors import require_extra
from obliq.io.options import Options
from obliq.io.source import Source
from obliq.io.typed import Typed

_FORMATS = {
    "fits": rb"\ASIMPLE  =",
    "ascii.ecsv": rb"\A# %ECSV",
    "votable": rb"(?s)\A\s*<.*<(\w+:)?VOTABLE|\A\s*<VOTABLE",
    "ascii.mrt": rb"(?m)^Byte-by-byte Description of file",
    "ascii.ipac": rb"\A(\\.*\n|\s*\n)*(\|.*\|\s*\n){2,4}[^|\n]+(\n|\Z)",
    "ascii.sextractor": rb"\A# +1 [A-Z][A-Z_0-9]+\b.*\n# +[0-9]+ [A-Z][A-Z_0-9]+\b",
}


def astro_format(start: bytes) -> str | None:
    return next((name for name, pattern in _FORMATS.items() if re.search(pattern, start)), None)


def open_astro(source: Source, options: Options, format: str) -> Typed:
    with require_extra("astro"):
        from astropy.table import Table

    keywords: dict[str, Any] = {"use_names_over_ids": True} if format == "votable" else {}
    if (sheet := options.sheet) is not None and format in ("fits", "votable"):
        sheet = int(sheet) - (format == "votable") if str(sheet).isdigit() else sheet
        keywords["hdu" if format == "fits" else "table_id"] = sheet
    with warnings.catch_warnings(record=True) as caught, open(source.path, "rb") as file:
        warnings.simplefilter("always")
        try:
            table = Table.read(file, format=format, **keywords)
        except Exception as error:  # Astropy's readers raise errors of many kinds.
            way_out = "`sheet` chooses among several tables" if format in ("fits", "votable") else "Check the file"
            raise source.refusal(f"as {format.removeprefix('ascii.')}, {error!s:.300}. {way_out}.") from None
    frame = pl.DataFrame([_series(name, table[name]) for name in table.colnames])
    body = Typed(source, options, frame.lazy(), {name: getattr(table[name], "unit", None) for name in table.colnames})
    if any("multiple tables" in str(warning.message) for warning in caught):
        body.notes += ("Read the first of several tables. Choose another with `sheet`.",)
    return body


def _series(name: str, column: Any) -> pl.Series:
    if hasattr(column, "jd"):
        column = column.utc.datetime64
    mask = np.ma.getmaskarray(column) if isinstance(column, np.ma.MaskedArray) else getattr(column, "mask", False)
    values = np.asarray(getattr(column, "unmasked", column))
    if values.ndim > 1 or values.dtype.kind not in "fiubM":
        texts = (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in values.tolist())
        series = pl.Series(name, [text.strip() for text in texts], pl.String)
    else:
        series = pl.Series(name, values.astype(values.dtype.newbyteorder("=")))
    return series.scatter(np.flatnonzero(mask), None) if values.ndim == 1 and np.any(mask) else series
