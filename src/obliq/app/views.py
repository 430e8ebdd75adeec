"""What each tab of the page shows."""

import shlex
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from obliq.app.analysis import Analysis
from obliq.app.cells import LINES_SHOWN
from obliq.app.desk import PageJob
from obliq.app.figures import Picture, drawing, kinds_of, picture
from obliq.app.summaries import parts_of
from obliq.app.words import methods_in_words
from obliq.cli.terms import as_flags, with_flags
from obliq.errors import ObliqError
from obliq.methods import METHODS, as_method
from obliq.show.calibration import tables as calibration_tables
from obliq.show.explorer import explorer_page
from obliq.show.pages import render_page
from obliq.studies.explorer import explore

_FEW_ROWS = 20_000
_METHOD_ARGUMENTS = {name for method in METHODS.values() for name in method.declared()}


def tabs_of(job: PageJob) -> dict[str, str]:
    tabs = {"table": "Table", "result": "Result"}
    if (analysis := getattr(job, "analysis", None)) and analysis.is_one_cloud:
        tabs["lines"] = "Side by side"
        tabs |= {} if analysis.is_plane else {"explorer": "Explorer"}
    return tabs | {"take": "Take it away"}


def view_of(job: PageJob) -> str:
    return job.state.view if job.state.view in tabs_of(job) else "result"


def _render(template: str, job: PageJob, **values: Any) -> str:
    return render_page(f"app/{template}.html", job=job, state=job.state, words=job.form.reworded, **values)


def form_html(job: PageJob) -> str:
    return _render("form", job, form=job.form)


def tabs_html(job: PageJob) -> str:
    return _render("tabs", job, tabs=tabs_of(job), view=view_of(job))


def panels(job: PageJob, downloads: dict[str, Any]) -> Iterator[str]:
    """The tab's content, and again each time that there is more of it: numbers come before their figure."""
    view, form = view_of(job), job.form
    # The other lines need the columns, but nothing of the chosen method.
    is_free = view in ("lines", "explorer") and form.refusal and form.refusal.control.argument in _METHOD_ARGUMENTS
    try:
        if view == "table" and job.has_table:
            cells = job.cells()
            first = min(max(job.state.line, 1), cells.last_line)
            yield (table := _render("table", job, cells=cells, first=first, step=LINES_SHOWN))
            if not form.refusal and len(cells.lines) <= _FEW_ROWS and "interval" not in job.analysis.keywords:
                try:  # A quick fit is tried too, so that its refusal is in view beside the cells that cause it.
                    job.result()
                except ObliqError as error:
                    form.refuse(str(error))
                    yield table
        elif form.refusal and not is_free:
            yield refusal_html(job)
        elif view == "explorer":
            explorer_html(job)
            yield _render("explorer", job)
        elif view == "take":
            job.result()
            yield _render("take", job, downloads={id: each for id, each in downloads.items() if id != "explorer"})
            if "explorer" in downloads:
                with suppress(ObliqError):  # It is offered only once it has been made. Its own tab says why not.
                    explorer_html(job)
                    yield _render("take", job, downloads=downloads)
        elif view == "result" and job.analysis.verb in ("agree", "calibrate"):
            yield _study(job)
        else:
            yield from _fit(job)
    except ObliqError as error:
        form.refuse(str(error))
        yield refusal_html(job)


def refusal_html(job: PageJob) -> str:
    return _render("refusal", job, refusal=job.form.refusal)


def _shown(job: PageJob) -> Analysis:
    return job.analysis.side_by_side() if view_of(job) == "lines" else job.runnable()


def shown_kind(job: PageJob) -> str | None:
    kinds = kinds_of(_shown(job))
    return job.state.figure if job.state.figure in kinds else next(iter(kinds), None)


def shown_picture(job: PageJob) -> Picture:
    analysis, kind = replace(_shown(job), asked={}), shown_kind(job) or ""
    return job.desk.kept("picture", (job.upload, analysis, kind), lambda: picture(drawing(analysis, job.data(), kind)))


def image_source(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"


def _fit(job: PageJob) -> Iterator[str]:
    analysis = _shown(job)
    is_own = view_of(job) == "result"
    result = (
        job.result() if is_own else job.desk.kept("lines", (job.upload, analysis), lambda: analysis.run(job.data()))
    )
    values = {"parts": parts_of(analysis, result), "kinds": kinds_of(analysis), "kind": shown_kind(job)}
    yield _render("fit", job, **values, drawn=None, trouble="")
    if values["kind"]:
        try:
            drawn = shown_picture(job)
            yield _render("fit", job, **values, drawn=drawn, source=image_source(drawn.content), trouble="")
        except ObliqError as error:
            yield _render("fit", job, **values, drawn=None, trouble=str(error))


def _study(job: PageJob) -> str:
    result = job.result()
    labels = list(map(str, getattr(result, "studies", ())))
    if job.state.study in labels:
        result = job.chosen_study()[1]
    elif labels and job.analysis.verb == "calibrate":  # Its own display would hold every calibration in full.
        rows, remarks = calibration_tables.summary_rows(result), calibration_tables.panel_notes(result)
        return _render("study", job, labels=labels, report="", rows=rows, remarks=[*map(job.form.reworded, remarks)])
    return _render("study", job, labels=labels, report=_as_part(job, result))


@methods_in_words()
def _as_part(job: PageJob, result: Any) -> str:
    """The report, in which the user's text is escaped already. The page has its own main element."""
    html: str = with_flags(result, reword=job.form.reworded)._repr_html_()
    return html.replace("<main ", "<div ").replace("</main>", "</div>")


def explorer_html(job: PageJob) -> str:
    """It starts from the chosen line, if that has one direction of projection or belongs to the true values."""
    plain, method = job.analysis.side_by_side(with_interval=False), None
    if job.analysis.verb == "fit" and not job.form.refusal:
        with suppress(ObliqError):  # No method is chosen yet, or its errors are still to be given.
            chosen = as_method(job.runnable().built_method())
            is_true = chosen.true_lines() and "through" not in plain.keywords
            method = chosen if chosen.is_from_moments or is_true else None

    def write() -> str:
        study = explore(plain.x, plain.y, method, data=job.data(), **plain.arguments)
        study = study._replace(notes=tuple(map(job.form.reworded, study.notes)))
        return explorer_page(
            study,
            plain.command(wrapped=False),
            lambda fit: shlex.join(as_flags({"method": fit.method, **fit.parameters})),
        )

    return job.desk.kept("explorer", (job.upload, plain, method), write)
