"""A calibration as plain text."""

from obliq.show.calibration import tables
from obliq.show.layout import labelled, note_lines, paragraphs, table_lines, wrap
from obliq.show.report.rows import Rows, headed
from obliq.show.text import coefficient_rows
from obliq.studies.calibration.result import Calibration, Calibrations

_MOST_LEVELS, _MOST_UNKNOWNS, _MOST_EXCLUDED = 40, 1000, 20


def describe_calibration(study: Calibration) -> str:
    return paragraphs(
        wrap(f"Calibration of {tables.title(study)}: {tables.counts(study)}"),
        labelled(tables.findings(study)),
        table_lines(coefficient_rows(study.fit)),
        headed("Standards, calculated back", tables.standard_rows(study, _MOST_LEVELS)),
        ["Limits", *_with_words(tables.limit_rows(study)), *wrap(tables.limits_remark(study))],
        _with_words(tables.unknown_rows(study, _MOST_UNKNOWNS)) if study.unknowns else [],
        [
            *headed("Correlation between unknowns", tables.correlation_rows(study)),
            *wrap(tables.covariance_remark(study)),
        ],
        ["Not used", *_with_words(tables.excluded_rows(study, _MOST_EXCLUDED))] if study.excluded else [],
        note_lines(study.notes),
        labelled(tables.settings(study)),
    )


def describe_calibrations(panel: Calibrations) -> str:
    each = (
        [*wrap(f"== {panel.by_name}: {panel.name_of(label)} =="), describe_calibration(study)]
        for label, study in panel.items()
    )
    return paragraphs(table_lines(tables.summary_rows(panel)), note_lines(tables.panel_notes(panel)), *each)


def _with_words(rows: Rows) -> list[str]:
    """The last column holds words, which are set flush left."""
    pads = table_lines([[*row[:-1], "|"] for row in rows])
    return [f"{pad[:-1]}{row[-1]}".rstrip() for pad, row in zip(pads, rows, strict=True)]
