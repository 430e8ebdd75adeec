"""The questions of each task. Asking them builds the form, and gives the analysis that its answers call for."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from obliq.app.analysis import Analysis, Keywords
from obliq.app.form import OF_TEXT, Form
from obliq.app.guidance import Advice, guide, named, parameters
from obliq.app.words import title_of
from obliq.errors import ObliqError
from obliq.methods import METHODS, method_class
from obliq.studies.typed import read_named, read_numbers, read_range

_TASKS = {
    "line": "A line",
    "plane": "A plane",
    "groups": "Groups",
    "agreement": "Agreement",
    "calibration": "Calibration",
}
_LOGS = {"x": "Of x", "y": "Of y", "xy": "Of both"}
_SEPARATORS = {",": "Comma", ";": "Semicolon", "tab": "Tab", "space": "Space", "|": "Bar"}
_AS_FOUND = "As found"
_LAYOUTS = {"wide": "x and y in columns", "long": "A row per result"}
_FEW_NUMBERS = (
    " Fewer than two columns hold numbers. If the table is misread, see “How the file is read”. To compare "
    "instruments whose results share a column, choose Agreement, and then “A row per result”."
)
_COLUMN_SETTINGS = ("counts", "cluster", "time")


class Offer(NamedTuple):
    """What the table has to choose from."""

    names: list[str]
    numeric: list[str]
    has_sheets: bool
    labels_in: Callable[[str], list[str]]

    @property
    def results(self) -> dict[str, str]:
        """A column with many cells such as <5 may not count as numeric, and still be wanted."""
        return {name: name for name in self.numeric} | {
            name: name + OF_TEXT for name in self.names if name not in self.numeric
        }


def ask_reading(form: Form, sheets: list[str] | None) -> Keywords:
    """`sheets` is None for a file that may have parts whose names are not known, such as an archive."""
    found: Keywords = {}
    if sheets and len(sheets) > 1:
        found["sheet"] = form.select("sheet", sheets, _AS_FOUND, help="", clears="header rows")
    form.section("How the file is read", folded=True)
    if sheets is None:
        found["sheet"] = form.text("sheet", help="The file in an archive, or the extension of a FITS file.")
    header = form.text("header", placeholder=_AS_FOUND, help="The number of the line that names the columns, or none.")
    found["header"] = int(header) if re.fullmatch("[0-9]{1,15}", header) else header
    found["rows"] = form.text("rows", placeholder="All", help="Such as 8:40, or 8: for all from line 8.")
    marks = form.text("na", help="More marks for a missing value, such as -999; lost")
    found["na"] = _items(marks)
    found |= {"drop_censored": form.switch("drop_censored", help=""), "keep_all": form.switch("keep_all")}
    found["where"] = form.text("where", help="A condition in SQL, such as site = 'A' and mass > 2")
    found["decimal"] = form.select("decimal", {".": "Point", ",": "Comma"}, _AS_FOUND, help="")
    found["date_format"] = form.text("date_format", placeholder=_AS_FOUND)
    if not sheets:
        found["separator"] = form.select("separator", _SEPARATORS, _AS_FOUND, help="")
        found |= {name: form.text(name, placeholder=_AS_FOUND) for name in ("comment", "encoding")}
    return _given(found)


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(";") if item.strip()]


def _named_items(example: str, text: str, what: str) -> dict[str, str]:
    return read_named(_items(text), what, example)


def _numbers(text: str, what: str) -> list[float]:
    if not re.search("[0-9],[0-9]", text):
        with suppress(ObliqError):
            return read_numbers(text, what)
    raise ObliqError(f"{what} is {text!r}. Give numbers, with a point for decimals and spaces between: 2.5 40.")


def _pair(text: str, what: str) -> tuple[float, ...]:
    if len(numbers := _numbers(text, what)) != 2:
        raise ObliqError(f"{what} is {text!r}. Give x and y with a space between them, such as 0 0.")
    return tuple(numbers)


def _one_or_more(text: str, what: str) -> float | list[float]:
    numbers = _numbers(text, what)
    return numbers if len(numbers) > 1 else numbers[0]


def _given(found: Keywords) -> Keywords:
    return {name: value for name, value in found.items() if value is not False and value not in (None, "", [], {})}


def ask_analysis(form: Form, offer: Offer) -> Analysis:
    form.section("Task")
    task = form.select("task", _TASKS, None, "line", kind="pills", label="Task")
    form.section("Columns")
    ask = {"line": _line, "plane": _plane, "groups": _groups, "agreement": _agreement, "calibration": _calibration}
    return ask[task](form, offer)


def _x_and_y(form: Form, offer: Offer, x_label: str = "x", y_label: str = "y") -> tuple[str, str]:
    """As in the command, they are taken unasked only from a table with just two columns of numbers."""
    x, y = offer.numeric if len(offer.numeric) == 2 else ("", "")
    question = "Choose the column of x." + _FEW_NUMBERS * (len(offer.numeric) < 2)
    x = form.required("x", offer.results, question, x, label=x_label)
    form.suspect()
    y = next((name for name in offer.numeric if name != x), "") if y else ""
    return x, form.required("y", offer.results, "Choose the column of y.", y, label=y_label)


def _method(form: Form, offer: Offer, advice: Advice | None, xs: list[str] | None = None) -> Keywords:
    found = parameters(form, advice, offer.numeric, offer.names, xs) if advice else {}
    return {"method": advice and advice.method, "parameters": found}


def _guided(form: Form, offer: Offer, xs: list[str] | None = None) -> Keywords:
    form.section("Which line?" if xs is None else "Which plane?")
    return _method(form, offer, guide(form, xs), xs)


def _named(form: Form, offer: Offer, key: str, default: str) -> Keywords:
    form.section("The line", folded=True)
    name = form.select(key, {each: title_of(each) for each in METHODS}, default, argument="method")
    return _method(form, offer, named(form, name) if name else None)


def _log(form: Form, key: str = "log") -> str:
    return form.select(key, _LOGS, argument="log", help="")


def _settings(form: Form, offer: Offer, method: str | None, *names: str) -> Keywords:
    """`names` are those that only some tasks take."""
    form.section("More settings", folded=True)
    found: Keywords = {
        name: form.select(name, offer.results if name in ("counts", "time") else offer.names)
        for name in ("omit", *_COLUMN_SETTINGS)
        if name in ("omit", *names)
    }
    if "through" in names:
        found["through"] = form.parsed("through", _pair, help="Its x and y, such as 0 0 for the origin.")
    if "slope" in names:
        found |= {"through_sd": form.parsed("through_sd", _pair), "slope": form.number("slope")}
    own = method_class(method).intervals if method else ("robust", "exact", "jackknife", "bootstrap", "bca")
    found["interval"] = form.select("interval", [*own, "serial", "none"], "The default", help="")
    found["level"] = form.number("level", placeholder="0.95", help="")
    if "resamples" in names:
        found |= {name: form.whole(name, placeholder=usual) for name, usual in (("resamples", "1999"), ("rng", "0"))}
    found["missing"] = form.select("missing", {"raise": "Refuse them"}, "Drop them, and say so", help="")
    return found


def _line(form: Form, offer: Offer) -> Analysis:
    (x, y), log, method = _x_and_y(form, offer), _log(form), _guided(form, offer)
    asked: Keywords = {}
    if name := method["method"]:
        form.section("Use the line", folded=True)
        asked = {"at": form.parsed("at", _numbers, help="One x, or several with spaces between them.")}
        asked["read_back"] = form.parsed("read_back", _numbers)
        asked |= {"observation": form.switch("observation"), "repeats": form.whole("repeats", placeholder="1")}
        asked |= {"reading_sd": form.number("reading_sd")}
        asked |= {key: form.number(key, help="") for key in ("test_slope", "test_intercept")}
    settings = _settings(form, offer, name, *_COLUMN_SETTINGS, "resamples", "through", "slope" if name else "")
    function = "fit" if name else "compare_lines"
    return Analysis(function, x, y, **method, keywords=_given({"log": log, **settings}), asked=_given(asked))


def _plane(form: Form, offer: Offer) -> Analysis:
    y = form.required("y", offer.results, "Choose the column of y.")
    xs = form.several("xs", [name for name in offer.numeric if name != y], argument="x", label="The x")
    if len(xs) < 2:
        form.ask("A plane needs y and at least two x, each a column of numbers.")
    log, method = _log(form), _guided(form, offer, xs)
    asked: Keywords = {}
    if method["method"]:
        form.section("Use the plane", folded=True)
        asked["at"] = form.parsed("plane_at", _numbers, argument="at", help="A value for each x, in the order above.")
        asked["observation"] = form.switch("observation")
        about = {"argument": "test_slope", "label": "Test the slopes", "help": "One for each x."}
        asked["test_slope"] = form.parsed("test_slopes", _numbers, **about)
        asked["test_intercept"] = form.number("test_intercept", help="")
    settings = _settings(form, offer, method["method"], *_COLUMN_SETTINGS, "resamples")
    through = form.parsed("plane_through", _numbers, argument="through", help="Each x, and then y.")
    function, settings["through"] = "fit_plane" if method["method"] else "compare_lines", through and tuple(through)
    return Analysis(function, xs, y, **method, keywords=_given({"log": log, **settings}), asked=_given(asked))


def _groups(form: Form, offer: Offer) -> Analysis:
    x, y = _x_and_y(form, offer)
    by = form.required("by", offer.names, "Choose the column that names the groups.")
    crossed = form.select("crossed", [name for name in offer.names if name != by], label="Crossed with")
    found: Keywords = {"by": [by, crossed] if crossed else by, "log": _log(form)}
    method = _guided(form, offer)
    if not method["method"]:
        question = [each for each in form.controls if each.key in ("purpose", "known")][-1]
        form.ask("Each group gets the same kind of line. Answer this, or pick a method.", question)
    found["test_slope"] = form.number("test_slope", help="A slope that theory gives, such as 1 or 3/4.")
    found |= _settings(form, offer, method["method"], *_COLUMN_SETTINGS, "resamples")
    return Analysis("compare_groups", x, y, **method, keywords=_given(found))


def _agreement(form: Form, offer: Offer) -> Analysis:
    x: Any
    y: Any
    panel: Keywords = {}
    if is_long := form.select("layout", _LAYOUTS, None, "wide", label="The table has") != "wide":
        panel["instrument"] = form.required("instrument", offer.names, "Choose the column of instruments or lots.")
        panel["result"] = form.required("result", offer.results, "Choose the column of results.")
        instruments = offer.labels_in(panel["instrument"]) if panel["instrument"] else []
        x = form.required("reference", instruments, "Choose the one to compare with.", argument="x", label="Reference")
        others = [name for name in instruments if name != x]
        y = form.select("candidate", others, "All the others", argument="y", label="Under test") or None
        sample = form.required("sample", offer.names, "Choose the column of ids, by which results are paired.", help="")
    else:
        x, y = _x_and_y(form, offer, "Reference (x)", "Under test (y)")
        sample = form.select("sample", offer.names, help="Rows with one id are replicates.")
    analytes = {"sheet": "Each sheet is one"} if offer.has_sheets else {}
    analytes |= {name: name for name in offer.names}
    panel["by"] = form.select("panel_by", analytes, "Just one", argument="by", label="Analytes")
    if is_long:
        form.suspect()

    form.section("Levels and limits")
    found: Keywords = {"sample": sample, "unit": form.text("unit", help="")}
    about = "With spaces between them, such as 70\N{NO-BREAK SPACE}200."
    found["at"] = form.parsed("levels", _numbers, argument="at", label="Decision levels", help=about)
    limits = "allowable", "allowable_percent", "total_error", "total_error_percent"
    found |= {name: form.parsed(name, _one_or_more) for name in limits}
    panel["spec"] = form.file("spec", help="For a panel: a row for each analyte, with its unit, levels and limits.")
    if panel["spec"] and not panel["by"]:
        panel["analyte"] = form.text("analyte", help="Its name in the table of limits, if that has several.")

    form.section("Replicates and exclusions", folded=True)
    if not is_long:
        free = [name for name in offer.numeric if name not in (x, y, sample)]
        more_x = form.several("more_x", free, label="Replicates of x")
        more_y = form.several("more_y", [name for name in free if name not in more_x], label="Further columns of y")
        x, y = [x, *more_x] if more_x else x, [y, *more_y] if more_y else y
        panel["each_y"] = bool(more_y) and form.switch("each_y", help="Otherwise they are replicates.")
    about = "Such as S12=haemolysed; S40=clotted."
    found["exclude"] = form.parsed("exclude", partial(_named_items, "S12=haemolysed"), help=about)
    found["within"] = form.parsed("within", read_range, help="Keep the samples with x in this range, such as 40:400.")
    found |= {name: form.switch(name) for name in ("strip_flags", "same_analyte")}
    method = _named(form, offer, "agreement_method", "The default: Passing-Bablok")
    found |= _settings(form, offer, method["method"], *_COLUMN_SETTINGS, "resamples")
    function = "agreement_panel" if _given(panel) else "agreement"
    return Analysis(function, x, y, **method, keywords=_given(panel | found), fields=_fields(form))


def _calibration(form: Form, offer: Offer) -> Analysis:
    x, y = _x_and_y(form, offer, "Known value (x)", "Reading (y)")
    form.controls[-2].help = "It is empty in the rows of unknowns."
    found: Keywords = {"sample": form.select("sample", offer.names, help="Unknowns with one id are replicates.")}
    found["by"] = form.select("calibration_by", offer.names, "Just one", argument="by", label="Analytes or runs")
    form.section("Standards and replicates", folded=True)
    if kind := form.select("kind", offer.names, help="A column that tells standards from unknowns."):
        found |= {"kind": kind, "standard": form.several("standard", offer.labels_in(kind))}
        if not found["standard"]:
            form.ask("Choose the kinds of row that are standards.")
    more = form.several("more_y", [name for name in offer.numeric if name not in (x, y)], label="Replicates of y")
    method = _named(form, offer, "calibration_method", "The default: weights from the data")
    found |= {"log": _log(form, "calibration_log")} | _settings(form, offer, method["method"], "through")
    return Analysis("calibrate", x, [y, *more] if more else y, **method, keywords=_given(found), fields=_fields(form))


def _fields(form: Form) -> dict[str, str]:
    about = "For the downloaded report, such as Analyte=Glucose; Lot=1234; Analyst="
    return form.parsed("fields", partial(_named_items, "Lot=1234"), label="Report heading", help=about) or {}
