"""The files that the user can take away."""

import io
import re
import zipfile
from collections.abc import Callable
from functools import partial
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from obliq.app.desk import PageJob
from obliq.app.figures import drawing, kinds_of, picture
from obliq.app.summaries import parts_of
from obliq.app.views import explorer_html, image_source, shown_kind, tabs_of
from obliq.app.words import methods_in_words
from obliq.cli.terms import with_flags
from obliq.methods import as_method
from obliq.show.pages import render_page
from obliq.show.report.heading import Heading
from obliq.show.sheets import write_csv
from obliq.show.strict_json import strict_json
from obliq.studies.placed_plane import place_plane
from obliq.studies.points import point_columns

_PRINT_DPI = 300


class Download(NamedTuple):
    label: str
    file_name: str
    make: Callable[[PageJob], bytes]


def downloads_of(job: PageJob) -> dict[str, Download]:
    if job.form.refusal:
        return {}
    analysis, stem = job.analysis, Path(job.upload.name).stem
    found = {"report": Download("Report, to read or print", f"{stem}-report.html", lambda job: _report(job).encode())}
    if kinds_of(analysis):
        kind = shown_kind(job) or ""
        for format in ("png", "svg", "pdf"):
            found[format] = Download(
                f"Figure, as {format.upper()}", f"{stem}-{kind}.{format}", partial(_figure, format)
            )
    elif analysis.verb != "fit":
        found["charts"] = Download("Figures, as SVG", f"{stem}-figures.zip", _charts)
    found["tables"] = Download("The report's tables", f"{stem}-tables.csv", _tables)
    if analysis.verb == "fit" and analysis.method:
        found["points"] = Download("Each point, with its residual", f"{stem}-points.csv", _points)
    if analysis.verb == "calibrate":
        found["unknowns"] = Download("The unknowns", f"{stem}-unknowns.csv", lambda job: _csv(job.result().to_frame()))
    found["json"] = Download("Every number, in full", f"{stem}-result.json", _json)
    if "explorer" in tabs_of(job):
        found["explorer"] = Download("The explorer", f"{stem}-explorer.html", lambda job: explorer_html(job).encode())
    if (content := job.upload.content) is not None:
        found["data"] = Download("The data, for the command and Python", job.upload.name, lambda _: content)
    return found


def _json(job: PageJob) -> bytes:
    return strict_json(with_flags(job.result()).to_dict()).encode()


def _figure(format: str, job: PageJob) -> bytes:
    return picture(drawing(job.runnable(), job.data(), shown_kind(job) or ""), format, _PRINT_DPI).content


@methods_in_words()
def _report(job: PageJob, *, with_figure: bool = True) -> str:
    analysis, result = job.analysis, job.result()
    if analysis.verb in ("agree", "calibrate"):
        return str(with_flags(result, reword=job.form.reworded).to_html(analysis.fields))
    parts, (name, sha256) = parts_of(analysis, result), job.table.fingerprint()
    kind = "Groups" if analysis.verb == "groups" else "A plane" if analysis.is_plane else "A straight line"
    return render_page(
        "app/report.html",
        heading=Heading.of(kind, parts.title, sha256, [("File", name), ("Sheet", job.sheet)], None),
        parts=parts,
        source=image_source(_figure("png", job)) if with_figure and shown_kind(job) else None,
        omitted=[["line", "reason"], *([str(line), why] for line, why in analysis.reading.get("reason", {}).items())],
        command=analysis.command(),
        words=job.form.reworded,
    )


def _charts(job: PageJob) -> bytes:
    """Each of the report's charts holds one inner svg."""
    charts = re.findall(r'(<svg class="chart" data-figure="(\w+)".*?</svg>.*?</svg>)', _report(job), re.DOTALL)
    file, labels, seen = io.BytesIO(), list(getattr(job.result(), "studies", [""])), list[str]()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for chart, name in charts:
            seen += [name] * (not seen or name == seen[0])
            folder = f"{len(seen)} " + re.sub(r"\W+", " ", str(labels[len(seen) - 1])).strip() + "/"
            box = re.findall('viewBox="(.*?)"', chart)[0]
            archive.writestr(
                folder * (len(labels) > 1) + f"{name}.svg", render_page("app/chart.svg", chart=chart, box=box)
            )
    return file.getvalue()


class _TableReader(HTMLParser):
    """The rows of a page's tables, one table under another, each below its title."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[str]] = []
        self._is_in_cell = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self.rows += [[], [dict(attrs).get("aria-label") or ""]]
        elif tag in ("tr", "h1"):
            self.rows += [[]] if tag == "tr" else [[], []]
        if tag in ("td", "th", "h1"):
            self.rows[-1].append("")
            self._is_in_cell = True

    def handle_endtag(self, tag: str) -> None:
        self._is_in_cell &= tag not in ("td", "th", "h1")

    def handle_data(self, data: str) -> None:
        if self._is_in_cell:
            self.rows[-1][-1] += data


def _tables(job: PageJob) -> bytes:
    (reader := _TableReader()).feed(_report(job, with_figure=False))
    width = max(map(len, reader.rows))
    rows = [[cell.strip() or None for cell in row] + [None] * (width - len(row)) for row in reader.rows[1:]]
    frame = pl.DataFrame(rows, {str(column): pl.String for column in range(width)}, orient="row")
    mark, _, lines = _csv(frame).partition(b"0")
    return mark + lines.partition(b"\n")[2]  # The numbers that stand for a header are left off.


def _points(job: PageJob) -> bytes:
    analysis, result = job.runnable(), job.result()
    method = as_method(analysis.built_method())
    columns: Any
    if analysis.is_plane:
        columns = place_plane(analysis.x, analysis.y, method, data=job.data(), **analysis.arguments).point_columns()
    else:
        fit = result.fit if analysis.asked else result
        columns = point_columns(fit, method, job.data(), analysis.keywords.get("omit"))
    return _csv(pl.DataFrame({"line": job.cells().lines, **columns}).cast({pl.Null: pl.String}))


def _csv(frame: pl.DataFrame) -> bytes:
    write_csv(frame, file := io.BytesIO())
    return file.getvalue()
