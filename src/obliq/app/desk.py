"""What the app holds for one open page: its table, its form, and the results of its latest choices."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from obliq.app.analysis import Analysis, Keywords
from obliq.app.cells import TableCells
from obliq.app.form import Form
from obliq.app.questions import Offer, ask_analysis, ask_reading
from obliq.app.uploads import Upload, Uploads
from obliq.data.omit import omitted_rows
from obliq.errors import ObliqError
from obliq.io.columns import matching_names
from obliq.io.options import Options
from obliq.io.pieces import Member
from obliq.io.single import SingleFile, open_file
from obliq.io.source import Source
from obliq.io.where import columns_in
from obliq.io.workbook import sheet_names
from obliq.studies.panel.sheets import sheet_of

T = TypeVar("T")

_MOST_LABELS = 200
_UNSET: Keywords = dict.fromkeys(("header", "rows", "na", "comment", "separator", "decimal", "date_format"))


@dataclass(frozen=True)
class PageState:
    """All that the user has chosen. The page keeps it, and sends the whole of it after each change."""

    turn: int
    source: dict[str, str] | None = None
    values: dict[str, Any] = field(default_factory=dict)
    omitted: dict[str, str] = field(default_factory=dict)
    """The reason for each "sheet!line"."""
    view: str = "result"
    figure: str = ""
    study: str = ""
    line: int = 1
    """The first that the table shows."""

    @property
    def uploads(self) -> set[str]:
        return {str(each.get("id")) for each in (self.source, *self.values.values()) if isinstance(each, dict)}


class Desk:
    def __init__(self, uploads: Uploads) -> None:
        self.uploads = uploads
        self._kept: dict[str, tuple[str, Any]] = {}
        self._folder = Path(tempfile.mkdtemp(prefix="obliq-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def kept(self, name: str, key: object, make: Callable[[], T]) -> T:
        """The last thing of this name, or a new one if its key has changed."""
        found = self._kept.get(name)
        if found is None or found[0] != repr(key):
            self._kept[name] = found = repr(key), make()
        return found[1]

    def clear(self) -> None:
        self._kept.clear()
        shutil.rmtree(self._folder, ignore_errors=True)

    def path(self, upload: Upload) -> Path:
        """The library reads files, so an upload lies in a private folder for as long as the page uses it."""
        if upload.content is None:
            return Path(upload.name)
        if not (path := self._folder / upload.digest / upload.name).exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(upload.content)
        return path

    def table(self, name: str, upload: Upload, reading: Keywords) -> SingleFile:
        path, options = str(self.path(upload)), Options.checked(**_UNSET | reading)
        return self.kept(
            name, (upload, reading), lambda: open_file(path, options, Member(path, repr(upload.name), 0, False))
        )

    def prepare(self, state: PageState) -> "PageJob | None":
        """None if there are no data, or not the same data as the choices were made for."""
        source, used = state.source or {}, {each.digest for each in map(self.uploads.get, state.uploads) if each}
        for folder in self._folder.iterdir():
            if folder.name not in used:
                shutil.rmtree(folder, ignore_errors=True)
        upload = self.uploads.get(source.get("id", ""))
        if upload is None or source.get("digest", upload.digest) != upload.digest:
            return None
        job = PageJob(self, state, upload, form := Form(state.values, self.uploads.get))
        form.section("Data")
        form.add("source", "source", upload.name)
        job.reading = ask_reading(form, sheets := self.kept("sheets", upload, lambda: _sheets(self.path(upload))))
        try:
            if form.refusal is None:
                table = self.table("table", upload, job.reading)
                for name in columns_in(where) if (where := job.reading.get("where")) else ():
                    if not matching_names(name, [*table.names, *table.other_names]):
                        raise ObliqError(f"`where` names {name!r}, which is no column. Put text in single quotes.")
                job.table = table
                has_sheets = len(sheets or ()) > 1 and "sheet" not in job.reading
                offer = Offer(list(table.names), table.numeric_names(), has_sheets, job.labels_in)
                job.analysis = job.with_omissions(ask_analysis(form, offer))
        except ObliqError as error:
            form.refuse(str(error))
        return job


def _sheets(path: Path) -> list[str] | None:
    with suppress(ObliqError):
        if names := sheet_names(source := Source(path)):
            return names
        if b"\0" not in source.start and not source.start.startswith((b"SIMPLE", b"<")):
            return []
    return None


@dataclass
class PageJob:
    """One state of the page. It has no table if the file is refused, and no result while the form has a refusal."""

    desk: Desk
    state: PageState
    upload: Upload
    form: Form
    reading: Keywords = field(default_factory=dict)
    table: SingleFile = field(init=False)
    analysis: Analysis = field(init=False)

    @property
    def has_table(self) -> bool:
        return hasattr(self, "table")

    @property
    def sheet(self) -> str:
        return sheet_of(self.table) or self.reading.get("sheet", "")

    @property
    def key(self) -> object:
        """What the result depends on."""
        return self.upload, replace(self.analysis, fields={}), self.form.files

    def labels_in(self, column: str) -> list[str]:
        def read() -> list[str]:
            labels = self.table.read([], [column]).values[0].drop_nulls().unique(maintain_order=True)
            return list(labels.head(_MOST_LABELS).cast(str))

        return self.desk.kept("labels", (self.upload, self.reading, column), read)

    def with_omissions(self, analysis: Analysis) -> Analysis:
        """The clicked points join the user's own column of omissions, or make one."""
        is_by_sheet = analysis.function == "agreement_panel" and sheet_of(self.table) and "sheet" not in self.reading
        reasons: dict[Any, str] = {}
        listed = {}
        for place, words in self.state.omitted.items():
            sheet, _, line = place.rpartition("!")
            if is_by_sheet or sheet == self.sheet:
                # In a column of omissions, a word such as "no" would keep its row.
                reasons[place if is_by_sheet else int(line)] = (
                    words if omitted_rows([words])[0] else f"omitted: {words}"
                )
                listed[place] = f"{sheet}, row {line}" if sheet else f"Line {line}"
        analysis = replace(analysis, file=self.upload.name, reading=self.reading)
        if not reasons:
            return analysis
        self.form.section("Omitted points")
        self.form.add("omitted", "omitted", self.state.omitted, argument="reason", options=listed, help="")
        self.form.fieldsets.insert(2, self.form.fieldsets.pop())
        column = "omitted"
        while matching_names(column, self.table.names):
            column += "_"
        column = analysis.keywords.get("omit", column)
        reading = self.reading | {"reason": reasons} | ({} if column == "omitted" else {"reason_column": column})
        return replace(analysis, reading=reading, keywords=analysis.keywords | {"omit": column})

    def data(self) -> SingleFile:
        """The table with the reasons in it."""
        reading = self.analysis.reading
        return self.table if reading == self.reading else self.desk.table("with reasons", self.upload, reading)

    def cells(self, sheet: str | None = None) -> TableCells:
        reading = self.reading if sheet in (None, self.sheet) else self.reading | {"sheet": sheet}
        return self.desk.kept(
            "cells",
            (self.upload, reading),
            lambda: TableCells(
                self.table if reading is self.reading else self.desk.table("sheet", self.upload, reading)
            ),
        )

    def runnable(self) -> Analysis:
        return self.analysis.with_paths({name: self.desk.path(each) for name, each in self.form.files.items()})

    def result(self) -> Any:
        return self.desk.kept("result", self.key, lambda: self.runnable().run(self.data()))

    def chosen_study(self) -> tuple[Any, Any]:
        """Of a panel or a set of calibrations: its label and itself. Otherwise None, and the whole result."""
        studies = getattr(result := self.result(), "studies", {None: result})
        return next((each for each in studies.items() if str(each[0]) == self.state.study), next(iter(studies.items())))
