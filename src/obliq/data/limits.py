"""Values that are upper or lower limits. A *side* is −1 for an upper limit, 1 for a lower one and 0 for a value."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from obliq.arrays import Floats
from obliq.data.containers import is_a, row_namer, unwrapped
from obliq.data.values import for_kernels
from obliq.data.variables import describe
from obliq.errors import ObliqError
from obliq.io.cells import BELOW, LIMIT_SIGN, MISSING
from obliq.io.columns import Columns, row_name

SIDES = {"x": "x_limit", "y": "y_limit"}
"""The sample's column of sides for each variable. It is absent where the variable was given no limits."""
MARKS = {"x_upper_limit": -1.0, "x_lower_limit": 1.0, "y_upper_limit": -1.0, "y_lower_limit": 1.0}
"""The arguments that mark rows as limits, each with its side."""
BARE = {"x": "x_sd_missing", "y": "y_sd_missing"}
"""The sample's column that is 1 for each limit which was given no error. It is absent where there is none."""

# A limit with no error takes the median one of this many measured values.
_LENDERS = 7
_YES = r"1([.,]0*)?|true|t|yes|y"
_NO = rf"0([.,]0*)?|false|f|no|n|{MISSING}"


def limits_of(columns: Mapping[str, Floats]) -> dict[str, Floats]:
    """The sides of x and of y, or nothing if no row is a limit."""
    if not any(columns[name].any() for name in SIDES.values() if name in columns):
        return {}
    return {axis: columns[name] if name in columns else np.zeros(len(columns[axis])) for axis, name in SIDES.items()}


def split_limits(
    given: Mapping[str, Any], labels: Mapping[str, str], marks: Mapping[str, Any], found: Columns
) -> tuple[dict[str, Any], dict[str, Floats]]:
    """The arguments with numbers in place of cells such as <5, and the columns of sides."""
    values, sides = dict(given), dict[str, Floats]()
    locate = None if found.locate is row_name else found.locate
    for axis, column in SIDES.items():
        values[axis], own = split_cells(given[axis])
        own = found.limits.get(labels.get(axis, ""), own)
        for argument in (argument for argument in marks if argument[0] == axis):
            name = describe(argument, {k: v for k, v in marks.items() if isinstance(v, str)})
            marked, shape = marked_sides(given[argument], argument, name, locate), np.shape(values[axis])
            if marked.shape != shape:
                raise ObliqError(
                    f"{axis} has the shape {shape}, and {argument} {marked.shape}. "
                    "Give true for each row whose value is such a limit, and false for each other."
                )
            own = marked if own is None else joined_sides(own, marked, describe(axis, labels), found.locate)
        sides |= {} if own is None else {column: own}
    return values, sides


def split_cells(values: Any) -> tuple[Any, Floats | None]:
    """Values in memory that hold text such as <5, as numbers and sides. Any others come back as they are."""
    if getattr(getattr(values, "dtype", None), "kind", "O") not in "OUT" or is_a(values, "pint", "Quantity"):
        return values, None
    if is_a(values, "polars", "Series") and values.dtype.is_numeric():
        return values, None
    try:
        cells = np.array(unwrapped(values), dtype=object)
    except (TypeError, ValueError):  # Reading them as numbers will say what is wrong.
        return values, None
    sides, flat = np.zeros(cells.size), cells.reshape(-1)
    for index, cell in enumerate(flat):
        if isinstance(cell, str):
            sign = re.match(LIMIT_SIGN, text := cell.strip())
            try:
                flat[index] = float(text[sign.end() if sign else 0 :].replace("−", "-"))
            except ValueError:
                flat[index] = None if re.fullmatch(MISSING, text) else cell
            sides[index] = 0 if sign is None else -1 if text[0] in BELOW else 1
    return (cells, sides.reshape(cells.shape)) if sides.any() else (values, None)


def marked_sides(values: Any, argument: str, name: str, locate: Callable[[int], str] | None = None) -> Floats:
    """Of any shape. True or 1 gives the argument's own side, and the cells < and > give theirs."""
    cells = np.ma.filled(values, 0) if isinstance(values, np.ma.MaskedArray) else np.asarray(unwrapped(values))
    if cells.dtype.kind in "biuf" and ((cells == 0) | (cells == 1) | (cells != cells)).all():
        return np.where(cells == 1, MARKS[argument], 0.0)
    words, places = np.unique(cells.astype(str), return_inverse=True)
    sides = np.array([_side_of(word.strip().casefold(), MARKS[argument]) for word in words])[places]
    if (is_unknown := np.isnan(sides)).any():
        index = int(is_unknown.argmax())
        raise ObliqError(
            f"{name} holds {str(cells.flat[index])!r:.60} in {(locate or row_namer([values]))(index)}. "
            "Give true or 1 for each row whose value is a limit, and false, 0 or nothing for the others."
        )
    return sides.reshape(cells.shape)


def _side_of(word: str, side: float) -> float:
    if re.fullmatch(LIMIT_SIGN, word):
        return -1.0 if word[0] in BELOW else 1.0
    return side if re.fullmatch(_YES, word) else 0.0 if re.fullmatch(_NO, word) else np.nan


def joined_sides(first: Floats, second: Floats, name: str, locate: Callable[[int], str]) -> Floats:
    if (is_both := first * second < 0).any():
        raise ObliqError(
            f"{name} is both an upper and a lower limit in {locate(int(is_both.argmax()))}. Mark it as one of them."
        )
    return np.sign(first + second)


def fill_errors(columns: dict[str, Floats]) -> tuple[str, ...]:
    """Tables seldom give a limit an error, and dropping those rows would bias the line. Returns a note if any.

    They are only marked here, since `borrowed_errors` needs the rows of one fit, in its units.
    """
    notes = []
    for axis in (axis for axis, name in SIDES.items() if name in columns):
        is_limit, sd = columns[SIDES[axis]] != 0, columns[f"{axis}_sd"]
        if (zeros := np.count_nonzero(is_limit & (sd == 0))) and (~is_limit & (sd > 0)).any():
            notes.append(
                f"`{axis}_sd` is 0 for {zeros:,} of the limits, though values have errors, which can inflate the "
                "scatter. If that 0 stands for unknown, leave it empty."
            )
        if (is_bare := is_limit & np.isnan(sd)).any():
            columns[f"{axis}_sd"] = sd = for_kernels(np.where(is_bare, 0.0, sd))
            columns[BARE[axis]] = for_kernels(is_bare.astype(np.float64))
            notes.append(
                f"`{axis}_sd` is missing for {is_bare.sum():,} of the limits. "
                "Each takes the median error of the measured values nearest to it."
            )
        is_idle = is_limit & (sd == 0) & np.isnan(columns["corr"])
        columns["corr"] = for_kernels(np.where(is_idle, 0.0, columns["corr"]))
    return tuple(notes)


def borrowed_errors(columns: Mapping[str, Floats], axis: str, sd: Floats) -> Floats:
    """`sd`, in the units of the fit, with an error for each limit that was given none.

    A limit bounds a measurement, error and all. With an error of 0, the scatter would have to stand in for it.
    """
    if BARE[axis] not in columns or not len(lenders := np.flatnonzero(columns[SIDES[axis]] == 0)):
        return sd
    values, bare, sd = columns[axis], np.flatnonzero(columns[BARE[axis]]), sd.copy()
    lenders = lenders[np.lexsort((sd[lenders], values[lenders]))]
    ranks = np.append(0, np.cumsum(columns["counts"][lenders] if "counts" in columns else np.ones(len(lenders))))
    size = min(_LENDERS, ranks[-1])
    first = np.clip(ranks[np.searchsorted(values[lenders], values[bare])] - size // 2, 0, ranks[-1] - size)
    nearest = np.searchsorted(ranks, first[:, None] + np.arange(size), side="right") - 1
    sd[bare] = np.median(sd[lenders[nearest]], axis=1)
    return sd
