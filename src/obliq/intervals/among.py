"""The uncertainty of a batch in which a few lines were measured apart from the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from obliq.arrays import Mask
from obliq.core.line import Line
from obliq.core.uncertainty import Uncertainty


def with_few(usual: Uncertainty, is_few: Mask, few: Uncertainty) -> Uncertainty:
    """`few` has numbers only for the lines that `is_few` marks."""
    names = "slope_se", "slope_margins", "pivot", "height_se", "height_margin"
    own = {name: filled_in(getattr(usual, name), is_few, getattr(few, name)) for name in names}
    notes = {
        note: filled_in(usual.notes.get(note, False), is_few, few.notes.get(note, False))
        for note in {**usual.notes, **few.notes}
    }
    return _WithFew(**own, notes=notes, usual=usual, is_few=is_few, few=few)


def filled_in(usual: Any, is_few: Mask, few: Any) -> Any:
    if isinstance(usual, tuple):
        return tuple(filled_in(one, is_few, other) for one, other in zip(usual, few, strict=True))
    found = np.full(len(is_few), usual)
    found[is_few] = few
    return found


@dataclass(frozen=True, eq=False, kw_only=True)
class _WithFew(Uncertainty):
    usual: Uncertainty
    is_few: Mask
    few: Uncertainty

    def margins_at(self, run: Any) -> Any:
        return filled_in(self.usual.margins_at(run), self.is_few, self.few.margins_at(self._of_few(run)))

    def coefficients(self, line: Line) -> dict[str, Any]:
        few = self.few.coefficients(Line._make(map(self._of_few, line)))
        return {name: filled_in(each, self.is_few, few[name]) for name, each in self.usual.coefficients(line).items()}

    def _of_few(self, value: Any) -> Any:
        return value[self.is_few] if np.ndim(value) else value
