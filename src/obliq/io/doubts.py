"""Values that can be read, but may not mean what they say. Each check follows a column through its batches."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from obliq.arrays import Floats
from obliq.io.options import OVERNIGHT

Locate = Callable[[int], str]
_COMPACT_DATE = r"(19|20)[0-9]{2}(0[1-9]|1[0-2])((0[1-9]|[12][0-9]|3[01])([0-2][0-9]([0-5][0-9]){1,2})?)?(\.0)?"
_LONGEST_STEP = 2 / 3


def compact_date_format(cells: Sequence[str]) -> str | None:
    """If a column's numbers could all be dates such as 20240131."""
    if not all(re.fullmatch(_COMPACT_DATE, cell.strip().removesuffix(".0")) for cell in cells):
        return None
    digits = {cell.strip().removesuffix(".0") for cell in cells}
    lengths = set(map(len, digits))
    return "%Y%m%d%H%M%S"[: lengths.pop() - 2] if len(lengths) == 1 and len(digits) >= 3 else None


def _as_code(value: float) -> str | None:
    """Three or more nines, or -7999, also as float32 stores them."""
    is_narrow = abs(value) < 1e38 and float(np.float32(value)) == value
    for text in (f"{value:.15g}", str(np.float32(value)) if is_narrow else ""):
        if re.fullmatch(r"-7999|-?(0\.)?(9\.?){3,}(e\+[0-9]+)?", text):
            return text
    return None


class Extremes:
    """The range of a column, with the codes that loggers write for a missing value kept apart."""

    def __init__(self) -> None:
        self.low, self.high = math.inf, -math.inf
        self.codes: dict[float, str] = {}
        """Where each was first seen."""

    def see(self, values: Floats, locate: Locate) -> None:
        while True:
            ends = float(np.fmin.reduce(values, initial=np.inf)), float(np.fmax.reduce(values, initial=-np.inf))
            if not (codes := [end for end in ends if _as_code(end)]):
                break
            self.codes = {code: locate(int((values == code).argmax())) for code in codes} | self.codes
            values = np.where(np.isin(values, codes), np.nan, values)
        self.low, self.high = min(self.low, ends[0]), max(self.high, ends[1])

    def join(self, other: "Extremes") -> None:
        self.low, self.high, self.codes = min(self.low, other.low), max(self.high, other.high), other.codes | self.codes

    def doubt(self) -> str | None:
        """Of a code that is further from the other values than their range."""
        for code, place in self.codes.items():
            if max(self.low - code, code - self.high) > self.high - self.low >= 0:
                return (
                    f"{place}: {_as_code(code)} looks like a code for a missing value, as the other values run from "
                    f"{self.low:g} to {self.high:g}. If it is one, give `na={_as_code(code)!r}`. "
                    "If not, give `keep_all=True`."
                )
        return None


class Midnight:
    """Times of day that jump, as 22:40, 04:05 do, may run on into the next day, or may be durations."""

    def __init__(self, runs_on: bool) -> None:
        self._runs_on, self._last = runs_on, np.empty(0)
        self._rises = self._falls = self._leaves_day = False
        self._jump: str | None = None

    def see(self, days: Floats, locate: Locate) -> Floats:
        present = np.flatnonzero(~np.isnan(days))
        times = np.concatenate([self._last, days[present]])
        if self._runs_on:
            times, days = np.unwrap(times, period=1), days.copy()
            days[present] = times[len(self._last) :]
        steps = np.diff(times)
        self._rises |= bool((steps > 0).any())
        self._falls |= bool((steps < 0).any())
        self._leaves_day |= bool(((times < 0) | (times >= 1)).any())
        if (jumps := abs(steps) > _LONGEST_STEP).any():
            self._jump = self._jump or locate(present[jumps.argmax() + 1 - len(self._last)])
        self._last = times[-1:]
        return days

    def doubt(self) -> str | None:
        if not (self._jump and self._rises and self._falls) or self._leaves_day:
            return None
        return (
            f"{self._jump}: the times can be read two ways, as they may run through midnight here. If they do, give "
            f"`date_format={OVERNIGHT!r}`. To read them as written, give `keep_all=True`."
        )
