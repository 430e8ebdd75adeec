"""The result of a fit or a comparison as the parts of a page, from the same tables as its printout."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from obliq.app.analysis import Analysis
from obliq.app.words import method_in_words
from obliq.show import groups, plane, text
from obliq.show.answers import TEST, TitledTable, answer_tables
from obliq.show.equation import equation


class PageParts(NamedTuple):
    title: str
    lead: str
    tables: list[TitledTable]
    facts: Sequence[tuple[str, str]]
    notes: Sequence[str]
    choices: Sequence[str] = ()
    """The methods that it sets side by side."""


def parts_of(analysis: Analysis, result: Any) -> PageParts:
    parts = _parts_as_printed(analysis, result)
    method = method_in_words(analysis.method or "", analysis.parameters)
    return parts._replace(facts=[(name, method if name == "Method" else fact) for name, fact in parts.facts])


def _parts_as_printed(analysis: Analysis, result: Any) -> PageParts:
    if analysis.verb == "groups":
        title = f"{result.y_name} against {result.x_name}, by {result.by_name}"
        return PageParts(title, result.verdict, groups.group_tables(result), groups.group_facts(result), result.notes)
    if analysis.method is None:
        first = next(iter(result.fits.values()))
        names = [("x", ", ".join(analysis.x) if analysis.is_plane else first.x_name), ("y", first.y_name)]
        facts = [*names, ("Points", text.points_used(first)), *result.assumptions.items()]
        if analysis.is_plane:
            title, rows, verdicts = "The planes side by side", plane.planes_rows(result), plane.planes_verdicts(result)
        else:
            title, rows = "The lines side by side", text.comparison_rows(result)
            verdicts = [text.slope_range_sentence(result), result.verdict]
        return PageParts(title, " ".join(verdicts), [("", rows)], facts, result.notes, list(result.fits))
    fit = result.fit if analysis.asked else result
    if analysis.is_plane:
        tables = [
            ("", plane.plane_rows(fit)),
            *_with_headers(plane.plane_answer_tables(result) if analysis.asked else []),
        ]
        return PageParts(plane.plane_equation(fit), "", tables, plane.plane_facts(fit), fit.notes)
    tables = [("", text.coefficient_rows(fit)), *_with_headers(answer_tables(result) if analysis.asked else [])]
    notes = dict.fromkeys([*fit.notes, *result.notes])
    return PageParts(equation(fit, fit.x_name, fit.y_name), "", tables, text.fit_facts(fit), list(notes))


def _with_headers(tables: list[TitledTable]) -> list[TitledTable]:
    return [(title, [["that", ""], *rows] if title == TEST else rows) for title, rows in tables]
