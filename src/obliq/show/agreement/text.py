"""A study as plain text."""

from obliq.show.agreement import tables
from obliq.show.agreement.conclusions import conclusions, overall_sentence, title
from obliq.show.layout import labelled, note_lines, paragraphs, wrap
from obliq.show.report.rows import headed
from obliq.show.text import in_clusters
from obliq.studies.agreement.result import Agreement

_MOST_LISTED = 20


def describe_agreement(study: Agreement) -> str:
    found = [
        (f"{each.topic} ", f"{each.verdict.upper()}. {each.text}" if each.verdict else each.text)
        for each in conclusions(study)
    ]
    numbers = {
        "Bias of y at levels of x": tables.bias_rows(study),
        "Differences and limits of agreement": tables.difference_rows(study),
        "Replicates": tables.replicate_rows(study),
        "Outliers, not removed": tables.outlier_rows(study, _MOST_LISTED),
    }
    remark = tables.rank_limits_remark(study)
    excluded = [line for row in tables.excluded_rows(study, _MOST_LISTED)[1:] for line in wrap(_joined(row))]
    return paragraphs(
        wrap(f"{title(study)}: {study.n:,} samples{in_clusters(study.n_clusters)}"),
        wrap(f"{study.verdict.upper()}. {overall_sentence(study)}") if study.verdict else [],
        labelled(found),
        [
            *headed(f"Regression by {study.fit.method}, tested against y = x", tables.regression_rows(study)),
            *wrap(remark),
        ],
        *(headed(heading, rows) for heading, rows in numbers.items()),
        *(
            [*headed(each.title, each.rows), *wrap(each.remark)]
            for each in tables.further_sections(study, _MOST_LISTED)
        ),
        excluded and ["Excluded rows", *excluded],
        note_lines(study.notes),
        labelled(tables.settings(study)),
    )


def _joined(cells: list[str]) -> str:
    return ": ".join(filter(None, cells))
