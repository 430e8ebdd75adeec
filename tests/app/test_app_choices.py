"""From the page's choices to results, refusals and downloads, without a browser."""

import asyncio
import csv
import io
import json
import re
import shlex
import zipfile
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest
from conftest import ROOT

import obliq
from obliq.app import guidance, views
from obliq.app.desk import Desk, PageState
from obliq.app.downloads import downloads_of
from obliq.app.examples import EXAMPLES
from obliq.app.picking import pick
from obliq.app.uploads import Upload, Uploads
from obliq.app.words import in_words
from obliq.cli.terms import with_flags
from obliq.methods import METHODS
from obliq.show.strict_json import strict_json

MESSY = "Run 7\n\nid;µ's dose;-y;2;bad\n" + "".join(
    f"S{k};{k},5;{2 * k + k * k % 5},25;0,{k % 3 + 1};{'spilt' * (k == 3)}\n" for k in range(1, 13)
)
OF_MESSY = {"x": "µ's dose", "y": "-y"}
SPEC = b"analyte,at,allowable_percent\nGlucose,100,5\nCreatinine,1,8\nUrea,30,8\n"


def workbook():
    book, rng = openpyxl.Workbook(), np.random.default_rng(1)
    for sheet in (book.active, book.create_sheet("Na K")):
        for row in [("old", "new"), *rng.normal(np.arange(10, 30)[:, None], [1, 1]).round(2).tolist()]:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


FILES = {
    "messy": Upload.of("my run.csv", MESSY.encode()),
    "book": Upload.of("book.xlsx", workbook()),
    "limits": Upload.of("limits.csv", b"x,y\n1,<3\n2,4.4\n3,5.1\n4,8.9\n5,9.2\n6,12.8\n7,13.1\n8,16.9\n"),
    "spec": Upload.of("limits.csv", SPEC),
    "cov": Upload.of("cov.csv", "\n".join(",".join(map(str, row)) for row in np.eye(12) + 0.25).encode()),
}


class Held(Uploads):
    def get(self, id):
        return FILES.get(id) or super().get(id)


def job_for(source, values=(), **state):
    values = (EXAMPLES[source].values if source in EXAMPLES else {}) | dict(values)
    return Desk(Held(None)).prepare(PageState(1, {"id": source}, values, **state))


def shown(job):
    return next(views.panels(job, {}))


CASES = {
    # The other examples are in the cases below.
    **{name: (name, {}) for name in ("assays", "isochron", "leaves", "calibration")},
    "questions": ("assays", {"method": "sma", "at": "60 90", "read_back": "-5", "test_slope": "3/4", "level": "0.9"}),
    "anchor": ("assays", {"method": "deming", "lam number": "2", "through": "-1 0", "interval": "none"}),
    "bootstrap": ("assays", {"purpose": "y", "interval": "bootstrap", "resamples": "199", "rng": "4", "log": "xy"}),
    "where": ("assays", {"method": "sma", "where": "reference > 60 and sample <> 'S09'", "rows": "2:50"}),
    "own omissions": ("messy", {**OF_MESSY, "method": "york", "x_sd": "column 4", "y_sd": "column 4", "omit": "bad"}),
    "marks": ("messy", {**OF_MESSY, "method": "sma", "na": "5,5; lost", "header": "3"}),
    "matrix": ("messy", {**OF_MESSY, "method": "gls", "x_cov": "0", "y_cov": "\tfile", "y_cov file": {"id": "cov"}}),
    "plane's questions": (
        "galaxies",
        {"plane_at": "2.2 20 2.3 19", "test_slopes": "1.2 0.3", "plane_through": "0 0 -9"},
    ),
    "planes": ("galaxies", {"purpose": ""}),
    "exclusions": (
        "glucose",
        {"exclude": "S47=clotted, twice", "within": "50:", "allowable": "4 9", "total_error_percent": "9 8 %"},
    ),
    "spec": ("panel", {"spec": {"id": "spec"}, "allowable_percent": ""}),
    "one analyte": ("glucose", {"spec": {"id": "spec"}, "analyte": "Glucose", "levels": "", "allowable_percent": ""}),
    "sheets": ("book", {"task": "agreement", "panel_by": "sheet"}),
    "one sheet": ("book", {"sheet": "Na K", "method": "orthogonal"}),
    "weights": ("calibration", {"calibration_method": "y-on-x", "weights": "1/x", "rows": "5:"}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_command_and_the_python_give_the_same_numbers(case, command, tmp_path, monkeypatch):
    omitted = {"!8": "it's $bad", "!11": "no", "Na K!5": "lipaemic"}
    job = job_for(*CASES[case], omitted=omitted)
    assert job.form.refusal is None
    monkeypatch.chdir(tmp_path)
    for upload in (job.upload, *job.form.files.values()):
        (tmp_path / upload.name).write_bytes(upload.content)

    def numbers(found):
        """A further file's place is no part of the result."""
        found = found if isinstance(found, dict) else json.loads(strict_json(with_flags(found).to_dict()))
        return {name: value for name, value in found.items() if name != "parameters" or case != "matrix"}

    ours = numbers(job.result())
    assert re.search('"n_omitted": [1-9]', json.dumps(ours))
    program, *words = shlex.split(job.analysis.command().replace("\\\n", ""))
    code, printed, messages = command(*words, "--json")
    assert (program, code, messages) == ("obliq", 0, "")
    assert numbers(json.loads(printed)) == ours

    assert "<table" in shown(job)
    results = []
    exec(job.analysis.python(), {"print": results.append})
    if case == "questions":
        _, at, back, test = results
        assert [*at.low, *back.high] == [*(each["low"] for each in ours["at"]), ours["read_back"][0]["high"]]
        assert test.p_value == ours["test"]["p_value"]
    elif case == "plane's questions":
        assert [*results[1].low, results[2].p_value] == [*(each["low"] for each in ours["at"]), ours["test"]["p_value"]]
    else:
        assert numbers(results[0]) == ours


def test_an_omission_is_the_fit_without_that_line():
    x, y = np.loadtxt(io.BytesIO(EXAMPLES["assays"].simulate()), delimiter=",", skiprows=1, usecols=(1, 2)).T
    found = job_for("assays", {"method": "sma"}, omitted={"!5": "0"}).result()
    assert found.slope == pytest.approx(obliq.fit(np.delete(x, 3), np.delete(y, 3), "sma").slope, rel=1e-12)


@pytest.mark.parametrize("name", METHODS)
def test_a_method_has_a_control_for_each_parameter(name):
    arguments = {control.argument for control in job_for("isochron", {"method": name}).form.controls}
    assert METHODS[name].declared().keys() <= arguments


def test_the_advice_is_that_of_the_manual():
    guide = (ROOT / "docs" / "which-line.md").read_text("utf-8")
    for answer in guidance._KNOWN:
        job = job_for("assays", {"purpose": "true", "known": answer})
        assert f"`{job.analysis.method}`" in guide or f"`{METHODS[job.analysis.method].__name__}" in guide


@pytest.mark.parametrize(
    ("source", "values", "key", "words"),
    [
        ("assays", {"purpose": "true", "known": "sds"}, "x_sd number", "“Error in x”"),
        ("assays", {"purpose": "true", "known": "ratio"}, "lam number", "Fill in “Error ratio λ”."),
        ("isochron", {"known": "scatter", "y_sd": ""}, "y_sd", "Fill in “Error in y”"),
        ("isochron", {"method": "york", "y_sd": ""}, "y_sd", "york needs"),
        ("assays", {"method": "sma", "counts": "sample"}, "counts", "not a number"),
        ("assays", {"method": "sma", "at": "high"}, "at", "spaces between"),
        ("panel", {"layout": "wide"}, "x", "“A row per result”"),
        ("panel", {"panel_by": ""}, "panel_by", "tick “One analyte throughout”"),
        ("glucose", {"spec": {"id": "spec"}}, "spec", "name one as “Analyte”"),
        ("assays", {"method": "deming", "lam number": "0,5"}, "lam number", "such as 0.75"),
        ("assays", {"method": "deming", "lam number": "-1"}, "lam number", "“Error ratio λ”"),
        ("assays", {"method": "sma", "level": "95"}, "level", "“Confidence level” is 95"),
        ("assays", {"header": "top"}, "header", "“Header line” is 'top'"),
        ("assays", {"method": "theil-sen", "through": "0 0"}, "through", "“Through the point”"),
        ("assays", {"where": "nothing > 1"}, "where", "'nothing'"),
        ("calibration", {"task": "line", "method": "sma", "log": "xy"}, "log", "log"),
        ("assays", {"x": "sample", "method": "sma"}, "x", "not a number"),
        ("leaves", {"by": "mass"}, "by", "need 2 groups"),
        ("glucose", {"levels": "2,5"}, "levels", "a point for decimals"),
        ("glucose", {"exclude": "S999=lost"}, "exclude", "“Exclude by id”"),
        ("galaxies", {"x_sd brightness number": ""}, "x_sd brightness number", "Fill this in"),
        ("leaves", {"known": ""}, "known", "pick a method"),
    ],
)
def test_a_refusal_is_beside_its_control(source, values, key, words):
    job = job_for(source, values)
    panel = shown(job)
    assert (job.form.refusal.control.key, words in job.form.refusal.message) == (key, True)
    assert "`" not in job.form.refusal.message
    assert "<table" not in panel


@pytest.mark.parametrize(
    "condition",
    [
        "reference in (select a from '{}')",
        "reference in (FROM read_csv('{}'))",
        "reference /*'*/ in (select a from '{}') /*'*/",
        "reference in (select a, 'a''' from '{}')",
    ],
)
def test_a_condition_reads_no_other_file(condition, tmp_path):
    (other := tmp_path / "other.csv").write_text("a\n1\n")
    job = job_for("assays", {"where": condition.format(other)})
    assert ("cannot use FROM" in job.form.refusal.message, job.has_table) == (True, False)


def test_the_browser_that_the_app_opens_is_given_the_key_once():
    server = pytest.importorskip("obliq.app.server")
    app = server.application(uploads := Uploads(str(ROOT / "README.md")), 80, "ticket")
    scope = {"type": "http", "method": "GET", "path": "/open", "query_string": b"ticket=ticket"}
    places = []

    async def send(message):
        places.extend(value.decode() for name, value in message.get("headers", ()) if name == b"location")

    for _ in range(2):
        asyncio.run(app(scope | {"headers": [(b"host", b"localhost:80")]}, None, send))
    assert places == [f"/?key={uploads.given_id}", "/"]


def test_the_method_is_given_in_the_words_of_the_form():
    page = shown(job_for("assays", {"method": "deming", "lam number": "1.5"}))
    assert ("Deming. Error ratio λ: 1.5" in page, "lam =" in page) == (True, False)


@pytest.mark.parametrize(
    ("source", "values", "download", "words"),
    [
        ("assays", {"method": "deming", "lam number": "1.5"}, "svg", "Deming. Error ratio λ: 1.5"),
        ("calibration", CASES["weights"][1], "report", "Weights: 1/x"),
    ],
)
def test_so_it_is_in_figures_and_reports(source, values, download, words):
    job = job_for(source, values)
    made = downloads_of(job)[download].make(job).decode()
    assert (words in made, re.search("(lam|weights) = ", made)) == (True, None)
    assert "deming (lam = 2)" in str(obliq.fit([1, 2, 3], [1, 3, 4], obliq.Deming(lam=2.0)))


@pytest.mark.parametrize(("through", "is_offered"), [("", True), ("0 0", False)])
def test_the_explorer_of_limits_is_offered_only_where_it_can_be_made(through, is_offered):
    values = {"x": "x", "y": "y", "method": "intrinsic-scatter", "through": through}
    job = job_for("limits", values, view="take")
    *_, page = views.panels(job, downloads := downloads_of(job))
    assert ("get-report" in page, "get-explorer" in page) == (True, is_offered)
    assert not is_offered or b"Limits are drawn" in downloads["explorer"].make(job)


def test_an_innocent_condition_may_hold_the_word_from():
    assert job_for("assays", {"where": "sample <> 'from the ward'"}).result().n == 60


def test_a_path_typed_for_a_file_is_not_read(tmp_path):
    (other := tmp_path / "cov.csv").write_bytes(FILES["cov"].content)
    job = job_for("messy", {**OF_MESSY, "method": "gls", "x_cov": "0", "y_cov": str(other)})
    assert job.analysis.parameters == {"x_cov": "0"}
    assert job_for(str(other)) is None
    assert Upload.of("../../x/../cov.csv", b"").name == "cov.csv"


def test_a_refusal_says_what_to_do_with_a_control():
    said = in_words("Give `header=1`, or end it with `rows=':14'`. If not, give `keep_all=True` or give `x`.", {})
    assert said == (
        "Set “Header line” to 1, or end it with “Lines to read” set to :14. If not, tick “Keep every row” or give “x”."
    )


def test_the_table_marks_what_is_left_out():
    job = job_for("messy", {"rows": ":14"})
    page = job.cells().page(1)
    assert [(line.number, line.remark) for line in page if line.remark] == [
        (1, "left out: a title"),
        (2, "left out: blank"),
        (3, "the header"),
        (15, "left out: outside the lines to read"),
    ]
    assert (page[0].cells, page[3].cells[:2]) == (["Run 7"], ["S1", "1,5"])


@pytest.mark.parametrize(
    ("source", "values", "study", "figure", "column"),
    [
        ("assays", {"method": "sma", "log": "xy", "rows": "9:"}, "", "picture", 1),
        ("leaves", {"interval": "none"}, "", "picture", 1),
        ("glucose", {"sample": ""}, "", "scatter", 1),
        ("panel", {}, "Urea", "difference", 3),
        ("book", {"task": "agreement", "panel_by": "sheet"}, "Na K", "scatter", 0),
        ("calibration", {}, "", "errors", 1),
        ("calibration", {}, "", "line", 1),
    ],
)
def test_the_last_point_of_a_figure_is_its_largest_row(source, values, study, figure, column):
    job = job_for(source, values, study=study, figure="band", omitted={"!12": "lost"})
    found = pick(job, {"figure": figure, "step": -1})
    cells = job.cells(found["sheet"])
    rows = [row.cells for row in map(cells.row, cells.lines) if source != "panel" or row.cells[1:3] == ["Urea", "New"]]
    assert float(found["rows"][0].cells[column]) == max(float(row[column] or 0) for row in rows)
    assert pick(job, {"figure": figure, "at": found["at"], "size": [600, 600]})["at"] == found["at"]
    assert pick(job, {"figure": figure, "at": [0, 0], "size": [600, 600]})["rows"] == []


@pytest.mark.parametrize("source", ["isochron", "galaxies", "panel", "calibration"])
def test_downloads(source):
    job = job_for(source, omitted={"!5": "=1+1"}, figure="band")
    unread = ("pdf", "png", "svg") if source == "galaxies" else ("pdf", "png")  # The report holds the PNG.
    files = {name: each.make(job) for name, each in downloads_of(job).items() if name not in unread}
    assert b"=1+1" in files["report"]
    assert job.upload.digest.encode() in files["report"]
    assert json.loads(files["json"])
    cells = [cell for row in csv.reader(io.StringIO(files["tables"].decode("utf-8-sig"))) for cell in row]
    assert {cell[0] == "=" for cell in cells if "=1+1" in cell} == {False}
    if "points" in files:
        points = list(csv.DictReader(io.StringIO(files["points"].decode("utf-8-sig"))))
        assert [(row["line"], row["omitted"]) for row in points if row["omitted"]] == [("5", "'=1+1")]
    else:
        with zipfile.ZipFile(io.BytesIO(files["charts"])) as archive:
            assert len(set(archive.namelist())) == {"panel": 15, "calibration": 2}[source]
            assert all(ElementTree.fromstring(archive.read(name)).tag.endswith("svg") for name in archive.namelist())


def test_an_upload_is_forgotten_when_no_page_uses_it():
    async def visit():
        uploads = Uploads(None)
        ids = {id := uploads.add("a.csv", b"x,y")["id"]}
        for old, new, is_held in [(set(), ids, True), (set(), ids, True), (ids, set(), True), (ids, set(), False)]:
            uploads.exchange(old, new)
            await asyncio.sleep(0.01)
            assert (uploads.get(id) is not None) == is_held

    asyncio.run(visit())


def test_a_changed_file_takes_no_old_omissions(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y\n1,2\n2,3\n3,5\n")
    desk = Desk(Uploads(str(path)))
    state = PageState(1, {"id": desk.uploads.given_id, "digest": desk.uploads.given.digest})
    assert desk.prepare(state).result().n == 3
    path.write_text("x,y\n0,1\n1,2\n2,3\n3,5\n")
    assert desk.prepare(state) is None
