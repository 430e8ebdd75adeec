"""A study or a panel as one page that prints well, and as a report inside a notebook."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from obliq.show.agreement import conclusions, figures, phrases, tables
from obliq.show.agreement import panel as summary
from obliq.show.equation import equation
from obliq.show.layout import short_labels
from obliq.show.numbers import format_level
from obliq.show.pages import render_page
from obliq.show.report.heading import Heading
from obliq.show.report.rows import Rows
from obliq.studies.agreement.result import Agreement
from obliq.studies.panel.result import AgreementPanel

Fields = Mapping[str, object] | None

_MOST_LISTED, _MOST_PAIRS, _PAIRS_IN_A_TABLE = 100, 2000, 50
_LETTERS_IN_HALF_A_PAGE, _LONGEST_NAME = 40, 80


class _Chapter(NamedTuple):
    study: Agreement
    heading: Heading
    id: str | None = None

    @classmethod
    def of(cls, study: Agreement, analyte: str | None, fields: Fields, id: str | None = None) -> "_Chapter":
        source = study.input
        known = [("Analyte", analyte), ("Unit", study.unit), ("File", source.name), ("Sheet", source.sheet)]
        names = short_labels([study.fit.x_name, study.fit.y_name], _LONGEST_NAME)
        kind, title = f"Method comparison · {study.n:,} samples", "{1} against {0}".format(*names)
        heading = Heading.of(kind, title, source.sha256, known, fields)
        named = next((value for name, value in heading.fields if name.casefold() == "analyte"), "")
        return cls(study, heading._replace(title=f"{named}: {heading.title}") if named else heading, id)

    @property
    def equation(self) -> str:
        return equation(self.study.fit, *short_labels([self.study.fit.x_name, self.study.fit.y_name]))

    @property
    def pair_tables(self) -> list[Rows]:
        """An even number of them, to stand side by side, or one if it is too wide for that."""
        header, *rows = tables.pair_rows(self.study, _MOST_PAIRS)
        if not any(row[-1] for row in rows):
            header, rows = header[:-1], [row[:-1] for row in rows]
        if sum(max(map(len, column)) for column in zip(*rows, strict=True)) > _LETTERS_IN_HALF_A_PAGE:
            return [[header, *rows]]
        count = 2 * -(-len(rows) // (2 * _PAIRS_IN_A_TABLE))
        length = -(-len(rows) // count)
        return [[header, *rows[start : start + length]] for start in range(0, len(rows), length)]


def report_page(study: Agreement, fields: Fields = None) -> str:
    return _render("agreement/page.html", single=_Chapter.of(study, None, fields), panel=None, to_file=True)


def notebook_html(study: Agreement) -> str:
    return _render("agreement/report.html", single=_Chapter.of(study, None, None), panel=None, to_file=False)


def panel_page(panel: AgreementPanel, fields: Fields = None) -> str:
    chapters = {
        each.label: _Chapter.of(panel.studies[each.label], each.analyte, fields, f"study-{number}")
        for number, each in enumerate(panel.entries, 1)
        if each.label in panel.studies
    }
    return _render_panel("agreement/page.html", panel, chapters, fields)


def panel_summary_html(panel: AgreementPanel) -> str:
    return _render_panel("agreement/report.html", panel, {}, None)


def _render_panel(template: str, panel: AgreementPanel, chapters: dict[str, _Chapter], fields: Fields) -> str:
    source = next(iter(panel.studies.values())).input
    known = [("File", source.name), ("Specification", panel.spec_name)]
    sha256 = source.sha256 if source.name else ""
    heading = Heading.of("Method comparison · summary", summary.title(panel), sha256, known, fields)
    return _render(template, panel=panel, heading=heading, chapters=chapters, to_file=bool(chapters))


def _render(template: str, **values: Any) -> str:
    modules = {"conclusions": conclusions, "figures": figures, "phrases": phrases, "tables": tables, "summary": summary}
    return render_page(template, **values, **modules, format_level=format_level, most_listed=_MOST_LISTED)
