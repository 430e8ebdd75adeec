"""The text in a study's table: ids, analytes and units, and the name and checksum that a report gives the table."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.errors import ObliqError
from obliq.io.columns import Table


def label_column(given: Any, table: Table | None, argument: str) -> str | None:
    """The column that an argument names, as the table spells it. It is None if the argument holds values."""
    if not isinstance(given, str):
        return None
    if table is None:
        raise ObliqError(f"`{argument}` is the column name {given!r}, but there is no table. Give one as `data`.")
    return table.find(given)


def as_labels(values: Any, name: str, length: int | None = None, *, are_ids: bool = True) -> list[str | None]:
    """A column as text. A placeholder such as "-" or "NA" is no id, or else all such rows would be replicates."""
    import polars as pl

    from obliq.data.key_columns import as_keys
    from obliq.io.cells import MISSING, whole

    keys = as_keys(values, name)
    if length not in (None, len(keys)):
        raise ObliqError(f"x and `{name}` differ in length: {length} and {len(keys)} values. Give one for each row.")
    text = keys.cast(pl.String).str.strip_chars().replace("", None)
    text = text.str.strip_suffix(".0") if keys.dtype.is_float() else text
    return (text.set(text.str.contains(whole(MISSING)).fill_null(True), None) if are_ids else text).to_list()


def folded(text: str) -> str:
    """Without what does not tell two units or labels apart: case, spaces, and the spelling of micro."""
    return re.sub(r"^mc(?=g|mol)|μ", "u", "".join(unicodedata.normalize("NFKC", text).casefold().split()))


def analytes_in(values: Any, name: str, most: float = math.inf) -> list[str | None]:
    """Each row's label as it is first spelled, since capitals and stray spaces do not make another analyte.

    It is empty if there are more than `most` spellings.
    """
    from obliq.data.key_columns import as_keys

    if (keys := as_keys(values, name)).n_unique() > most:
        return []
    labels, firsts = as_labels(keys, name, are_ids=False), dict[str, str]()
    spellings = {label: label and firsts.setdefault(folded(label), label) for label in dict.fromkeys(labels)}
    return [spellings[label] for label in labels]


def fingerprint(table: Table | None, columns: Iterable[Floats]) -> tuple[str | None, str]:
    """The file's name and the SHA-256 of its bytes or, without a file, that of the values."""
    if table is not None and hasattr(table, "fingerprint"):
        name, sha256 = table.fingerprint()
        return name, sha256
    values = (np.where(np.isnan(column), np.nan, column).astype("<f8") for column in columns)
    return None, hashlib.sha256(b"".join(column.tobytes() for column in values)).hexdigest()
