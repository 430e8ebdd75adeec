"""What a panel comes to, in words and tables."""

from collections import Counter

from obliq.show.agreement.conclusions import conclusions, overall_sentence
from obliq.show.agreement.phrases import (
    estimate,
    plain,
    share_text,
    total_allowance,
)
from obliq.show.layout import labelled, note_lines, paragraphs, printable, short_labels, wrap
from obliq.show.numbers import format_level
from obliq.show.report.rows import Facts, Rows, headed
from obliq.studies.agreement.result import Agreement
from obliq.studies.panel.result import AgreementPanel

_NOT_MADE, _NO_LIMIT = "not analysed", "no limit"
_MOST_NAMED = 6
_PHRASES = {
    "pass": ("passes", "pass"),
    "fail": ("fails", "fail"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
    _NO_LIMIT: ("has no limit to be judged by", "have no limit to be judged by"),
    _NOT_MADE: ("could not be analysed",) * 2,
}


def title(panel: AgreementPanel) -> str:
    analytes = {each.analyte for each in panel.entries}
    what = f"{len(analytes):,} analytes" if len(analytes) > 1 else analytes.pop()
    fits = [study.fit for study in panel.studies.values()]
    xs, ys = ([*dict.fromkeys(getattr(fit, name) for fit in fits)] for name in ("x_name", "y_name"))
    if len(xs) > 1 or len(ys) > _MOST_NAMED:
        return printable(what or f"{len(fits):,} comparisons")
    x, *ys = short_labels([*xs, *ys])
    return printable(f"{what}: " if what else "") + f"{', '.join(ys)} against {x}"


def outcomes(panel: AgreementPanel) -> dict[str, str]:
    return {
        each.label: each.verdict or (_NOT_MADE if each.label in panel.refusals else _NO_LIMIT) for each in panel.entries
    }


def panel_sentence(panel: AgreementPanel) -> str:
    found = outcomes(panel)
    counts, names = Counter(found.values()), dict(zip(found, short_labels(list(found)), strict=True))
    if len(found) == 1:
        return overall_sentence(next(iter(panel.studies.values())))
    if panel.verdict is None and not panel.refusals:
        return f"No limit was given, so none of the {len(found):,} comparisons has a verdict."
    if len(counts) == 1:
        return f"All {len(found):,} comparisons {_PHRASES[next(iter(counts))][1]}."
    parts = []
    for outcome in filter(counts.get, _PHRASES):
        named = ", ".join(names[label] for label in found if found[label] == outcome)
        listed = f" ({named})" * (outcome != "pass" and counts[outcome] <= _MOST_NAMED)
        parts.append(f"{counts[outcome]:,} {_PHRASES[outcome][counts[outcome] > 1]}{listed}")
    return f"Of {len(found):,} comparisons, {', '.join(parts[:-1])} and {parts[-1]}."


def verdict_rows(panel: AgreementPanel) -> Rows:
    rows = [["study", "verdict", "unit", "samples", "slope", "intercept", "see"]]
    for label, outcome in outcomes(panel).items():
        cells = [""] * 5
        if (study := panel.studies.get(label)) is not None:
            fit, tests = study.fit, study.tests
            line = estimate(fit.slope, tests.slope.ci)[0], estimate(fit.intercept, tests.intercept.ci)[0]
            cells = [printable(study.unit or ""), f"{study.n:,}", *line, _to_see(study)]
        rows.append([printable(label), outcome, *cells])
    return _without_empty_columns(rows)


def _to_see(study: Agreement) -> str:
    """What a verdict alone would hide."""
    statuses = Counter(study.pairs.status)
    counts = {
        "outlier": len(study.outliers),
        **{word: statuses[word] for word in ("excluded", "censored", "incomplete")},
    }
    words = [f"{count:,} {word}{'s' * (word == 'outlier' and count > 1)}" for word, count in counts.items() if count]
    return ", ".join([*["curve"] * bool(study.linearity.significant), *words])


def level_rows(panel: AgreementPanel) -> Rows:
    level = format_level(next(iter(panel.studies.values())).level)
    rows = [["study", "level", "bias", f"{level} interval", "bias, %", "limit", "verdict"]]
    for label, study in panel.studies.items():
        for bias in study.bias:
            numbers = [
                plain(bias.at),
                *estimate(bias.value, (bias.low, bias.high)),
                f"{bias.percent:z.1f}" * bool(bias.at),
            ]
            judged = [f"±{bias.allowable:.5g}", bias.verdict] if bias.verdict else ["", ""]
            rows.append([printable(label), *numbers, *judged])
    return _without_empty_columns(rows)


def doubts(panel: AgreementPanel) -> Facts:
    """A study's own words, wherever a row of numbers would mislead or leave the next step open."""
    found = []
    for label, study in panel.studies.items():
        texts = {each.topic: each.text for each in conclusions(study)}
        topics = [f"At {plain(each.at)}" for each in study.bias if each.verdict == "inconclusive" or each.nearby]
        topics += ["Total error"] * bool(study.total_error and study.total_error.verdict == "inconclusive")
        whole = study.without_exclusions
        topics += ["Excluded"] * bool(whole and whole.verdict != study.verdict)
        topics += ["Censored"] * any(each.agrees is False for each in study.censored)
        found += [(printable(f"{label}, {topic.lower()}"), texts[topic]) for topic in topics]
    return found


def total_error_rows(panel: AgreementPanel) -> Rows:
    level = format_level(next(iter(panel.studies.values())).level)
    rows = [["study", "limit", "within", "share, %", f"{level} interval", "verdict"]]
    for label, study in panel.studies.items():
        if (total := study.total_error) is not None:
            limit = total_allowance(study, "")
            rows.append(
                [printable(label), limit, f"{total.n_within:,} of {total.n:,}", *share_text(total), total.verdict]
            )
    return rows if rows[1:] else []


def _without_empty_columns(rows: Rows) -> Rows:
    kept = [column for column in zip(*rows, strict=True) if any(column[1:])]
    return [list(row) for row in zip(*kept, strict=True)]


def inputs(panel: AgreementPanel) -> Facts:
    study = next(iter(panel.studies.values()))
    facts = [("Input", study.input.name), ("SHA-256", study.input.name and study.input.sha256)]
    facts += [("Limits", panel.spec_name), ("SHA-256", panel.spec_sha256), ("Version", f"obliq {study.version}")]
    return [(name, printable(value)) for name, value in facts if value]


def describe_panel(panel: AgreementPanel) -> str:
    if len(panel.entries) == 1:
        return paragraphs([title(panel)], [str(*panel.studies.values())], note_lines(panel.notes))
    sections = {"Verdicts": verdict_rows, "Bias at each level": level_rows, "Total error": total_error_rows}
    verdict = f"{panel.verdict.upper()}. " if panel.verdict else ""
    refused = [line for label, why in panel.refusals.items() for line in wrap(f"{label}: {why}")]
    unsettled = [line for label, why in doubts(panel) for line in wrap(f"{label}: {why}")]
    return paragraphs(
        [*wrap(title(panel)), *wrap(verdict + panel_sentence(panel))],
        *(headed(heading, make(panel)) for heading, make in sections.items()),
        unsettled and ["To look into", *unsettled],
        refused and ["Not analysed", *refused],
        note_lines([*panel.notes, "This is the summary. The report has each study in full, with its own notes."]),
        labelled(inputs(panel)),
    )
