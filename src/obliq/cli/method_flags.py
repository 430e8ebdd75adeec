"""The flags that choose a method. They come from what the methods declare."""

import re
from collections import defaultdict
from dataclasses import asdict, dataclass, make_dataclass, replace
from types import GenericAlias
from typing import TYPE_CHECKING, Annotated, Any, Self

from obliq.cli.options import option
from obliq.cli.terms import flag_name
from obliq.data.plane_columns import LISTED
from obliq.errors import ObliqError
from obliq.methods import METHODS, method_class, method_named
from obliq.methods.base import Method, Parameter

_PANEL = "The method and its errors"


def _declarations() -> dict[str, dict[str, Parameter]]:
    """For each parameter, how each method that has it declares it."""
    found = defaultdict[str, dict[str, Parameter]](dict)
    for method in METHODS.values():
        for name, declared in method.declared().items():
            found[name][method.name] = declared
    return found


_DECLARED = _declarations()
_PER_POINT = [name for name, takers in _DECLARED.items() if any(each.per_point for each in takers.values())]


def _flag(name: str) -> tuple[str, Any, None]:
    first = next(iter((takers := _DECLARED[name]).values()))
    choices = list(dict.fromkeys(choice for each in takers.values() for choice in each.choices))
    help = " ".join([first.help, *[f"One of {', '.join(choices)}."] * bool(choices), f"For {', '.join(takers)}."])
    kind: Any = str if name in _PER_POINT else first.kind
    metavar = f"{'NAME' if choices else 'NUMBER'}|COL" if name in _PER_POINT else "NAME" if choices else None
    metavar = metavar or ("FILE" if kind is str else None)
    if name in LISTED:
        kind, help = GenericAlias(list, kind), f"{help} Repeat it for a plane."
    flag = option(help, flag_name(name), panel=_PANEL, metavar=metavar, choices=choices)
    return name, Annotated[kind | None, flag], None


@dataclass(frozen=True)
class _Choice:
    method: Annotated[str | None, option(f"{', '.join(METHODS)}.", panel=_PANEL, metavar="NAME", choices=METHODS)] = (
        None
    )

    @property
    def given(self) -> dict[str, Any]:
        flags = {name: value for name, value in asdict(self).items() if value is not None and name != "method"}
        return {name: _parsed(name, value) for name, value in flags.items()}

    @property
    def columns(self) -> list[str]:
        """The parameters that are columns' names."""
        method = self.build()
        values = method.per_point.values() if method else ()
        items = (item for value in values for item in (value if isinstance(value, list) else [value]))
        return [item for item in items if isinstance(item, str) and item]

    def of_any_line(self) -> Self:
        """For setting all the method's lines side by side, which needs no --line."""
        line = method_class(self.method).declared().get("line") if self.method else None
        return self if line is None or "line" in self.given else replace(self, line=line.choices[0])  # type: ignore[call-arg]

    def build(self) -> Method | None:
        if self.method is not None:
            return method_named(self.method, **self.given)
        for name in self.given:
            raise ObliqError(f"{flag_name(name)} belongs to a method. Add --method {' or '.join(_DECLARED[name])}.")
        return None


if TYPE_CHECKING:
    MethodChoice = _Choice
else:
    MethodChoice = make_dataclass("MethodChoice", map(_flag, _DECLARED), bases=(_Choice,), frozen=True)


def _parsed(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return _parsed(name, value[0]) if len(value) == 1 else [_parsed(name, item) for item in value]
    return _number_or_name(value) if name in _PER_POINT else value


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        if re.fullmatch(r"[+-]?\d*,\d+([eE][+-]?\d+)?", text):
            raise ObliqError(
                f"{text} has a decimal comma. Whatever the file has, flags take a point: {text.replace(',', '.')}."
            ) from None
        return text
