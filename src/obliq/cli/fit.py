"""obliq fit"""

import io
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import obliq
from obliq.cli.method_flags import MethodChoice
from obliq.cli.options import JsonFlag, Settings, columns_of, option
from obliq.cli.output import TABLES, check_output, print_result, say, say_notes, whole_file
from obliq.cli.plane import SeveralX
from obliq.cli.terms import flag_name
from obliq.errors import ObliqError
from obliq.fitting.answers import Questions
from obliq.fitting.regression import fit, fit_and_ask
from obliq.io.columns import Table
from obliq.studies.points import point_columns

EXAMPLES = [
    "obliq fit assay.csv",
    "obliq fit assay.csv -x serum -y plasma --method deming --x-sd 0.1 --y-sd 0.2",
    "obliq fit leaves.xlsx -x mass -y area --method sma --log xy --json",
    "obliq fit galaxies.csv -x mass -y lx --method intrinsic-scatter --y-sd lx_sd --resistant --compare",
    "obliq fit standards.csv --method y-on-x --read-back 0.42 --observation --test-intercept 0",
    "obliq fit galaxies.csv -x sigma -x mu -y radius --method deming --x-sd 0.02 --x-sd 0.05 --y-sd 0.03",
    "obliq fit assay.csv --method orthogonal --points residuals.csv --id sample",
    "obliq fit readings/ -x depth -y heat --method sma --by site -o lines.csv",
    "obliq fit prices.parquet -x a -y b --method orthogonal --window 250 --id date -o lines.parquet",
    "obliq fit sensors.csv -x reference -y reading --method sma --window 30d --time date --by sensor -o lines.csv",
]

_MANY, _USE = "Many lines, and large files", "Using the line"
_FOR_PLANES = ("--points", "--at", "--observation", "--test-slope", "--test-intercept")


@dataclass(frozen=True)
class Asked:
    at: Annotated[list[float] | None, option("Give the line's y at this x. Repeatable.", panel=_USE, metavar="X")] = (
        None
    )
    read_back: Annotated[
        list[float] | None,
        option("Read x back from this y; 0 for the x-intercept. Repeatable.", panel=_USE, metavar="Y"),
    ] = None
    observation: Annotated[
        bool, option("Those y are new readings, which scatter as the points do.", "--observation", panel=_USE)
    ] = False
    repeats: Annotated[int, option("Each y to read back is the mean of so many readings.", panel=_USE, metavar="N")] = 1
    reading_sd: Annotated[float | None, option("The known error of each y to read back.", panel=_USE, metavar="SD")] = (
        None
    )
    test_slope: Annotated[
        list[float] | None, option("Test this slope. Repeat it for a plane.", panel=_USE, metavar="B")
    ] = None
    test_intercept: Annotated[float | None, option("Test this intercept.", panel=_USE, metavar="A")] = None

    @property
    def flags(self) -> list[str]:
        """Those that were given."""
        return [flag_name(each.name) for each in fields(self) if getattr(self, each.name) not in (each.default, [])]

    def of_line(self) -> Questions | None:
        if len(slopes := self.test_slope or []) > 1:
            raise ObliqError("A line has one slope. Give --test-slope once.")
        asked: dict[str, Any] = asdict(self) | {"test_slope": slopes[0] if slopes else None}
        return Questions(**asked) if self.flags else None


def command(
    source: SeveralX,
    choice: MethodChoice,
    settings: Settings,
    asked: Asked,
    json: JsonFlag = False,
    compare: Annotated[
        bool, option("Set the lines of the true values side by side: for intrinsic-scatter or bces.", "--compare")
    ] = False,
    points: Annotated[
        Path | None, option("Write each row's projected point and residuals to this file.", metavar="OUT.csv")
    ] = None,
    sample: Annotated[
        str | None, option("A column of labels to copy into --points, or into -o with --window.", "--id", metavar="COL")
    ] = None,
    by: Annotated[
        list[str] | None, option("Fit a line for each value of this column. Repeatable.", panel=_MANY, metavar="COL")
    ] = None,
    window: Annotated[
        str | None,
        option("Fit a line to each moving window: so many rows, or 30d, 12h, 90min.", panel=_MANY, metavar="LENGTH"),
    ] = None,
    span: Annotated[
        float | None, option("A window's length, where --time holds plain numbers.", panel=_MANY, metavar="LENGTH")
    ] = None,
    output: Annotated[
        Path | None,
        option("Write those lines to a .csv or .parquet file.", "-o", "--output", panel=_MANY, metavar="OUT"),
    ] = None,
    scheduler: Annotated[
        str | None, option("Have this Dask scheduler's workers read the files.", panel=_MANY, metavar="ADDRESS")
    ] = None,
) -> None:
    """Fit a line or a plane, or lines by group or window. With no --method, set the classical ones side by side."""
    choice = choice.of_any_line() if compare else choice
    method = choice.build()
    rolls = window is not None or span is not None
    ways = {"--points": points, "--window": window, "--span": span, "--by": by or None}
    chosen = [flag for flag, value in ways.items() if value is not None]
    if points is not None and len(chosen) > 1:
        raise ObliqError(f"{chosen[0]} and {chosen[1]} do not go together. Give one of them.")
    compare = compare or method is None
    if compare and (needy := [*chosen, *asked.flags, *["--slope"] * (settings.slope is not None)]):
        raise ObliqError(f"{needy[0]} needs one kind of line. {'Leave out --compare' if method else 'Add --method'}.")
    for flag in (*chosen, *asked.flags) if source.is_plane else ():
        if flag not in _FOR_PLANES:
            raise ObliqError(f"{flag} is for a line. Leave it out, or give -x once.")
    if output is not None and not by and not rolls:
        raise ObliqError("-o takes the lines of --by or --window. For one line, use --json or --points.")
    if sample is not None and points is None and (not rolls or output is None):
        raise ObliqError("--id labels the rows of --points, or of -o with --window. Add one, or leave it out.")
    if (destination := points or output) is not None:
        check_output(destination, source.file, TABLES)
    keywords, questions = settings.keywords(), None if source.is_plane else asked.of_line()
    if rolls and questions:  # Windows have no interval unless asked, but these answers are mostly their limits.
        keywords.setdefault("interval", "auto")

    with _readers(scheduler, by_row=points is not None or rolls):
        table, x, y = source.open(*columns_of(settings), sample, *choice.columns, *by or ())
        result: Any
        if method is None or compare:
            result = obliq.compare_lines(x, y, method, data=table, **keywords)
        elif source.is_plane:
            result, columns = _plane(x, y, method, asked, points is not None, data=table, **keywords)
        elif rolls:
            keys, length = [table.find(name) for name in by] if by else None, _length(window)
            result = obliq.fit_rolling(x, y, method, length, span=span, by=keys, data=table, ask=questions, **keywords)
        elif by:
            result = obliq.fit_groups(x, y, method, list(map(table.find, by)), data=table, ask=questions, **keywords)
        elif questions:
            result = fit_and_ask(x, y, method, questions, data=table, **keywords)
        else:
            result = fit(x, y, method, data=table, **keywords)

    if destination is not None and method is not None:
        if not source.is_plane:
            line = result.fit if questions and points else result
            columns = result.to_frame() if points is None else point_columns(line, method, table, settings.omit)
        copied = [table.find(name) for name in (*(by or ()), settings.time) if name is not None] if rolls else []
        labels = [("id", table.find(sample))] if sample is not None else []
        labels += [(name, name) for name in dict.fromkeys(copied)]
        _write(columns, table, labels, destination)
    if output is None or json:
        print_result(result, json)
    else:
        from obliq.show.many import outcomes

        say_notes(result.notes)
        say(f"Wrote {len(result):,} rows to {output}: {outcomes(result)}.")


def _plane(x: Any, y: str, method: Any, asked: Asked, by_row: bool, **keywords: Any) -> tuple[Any, Any]:
    """The result, and its columns for each row if they are wanted."""
    from obliq.fitting.plane import fit_plane
    from obliq.fitting.plane_answers import PlaneAnswers
    from obliq.studies.placed_plane import place_plane

    placed = place_plane(x, y, method, **keywords) if by_row else None
    plane = placed.fit if placed else fit_plane(x, y, method, **keywords)
    questions = asked.at or (), asked.observation, asked.test_slope or (), asked.test_intercept
    return PlaneAnswers.of(plane, *questions) if asked.flags else plane, placed and placed.point_columns()


def _length(window: str | None) -> Any:
    """A number of rows, or else the text of a duration."""
    try:
        return float(window or "")
    except ValueError:
        return window


def _readers(scheduler: str | None, by_row: bool) -> AbstractContextManager[None]:
    if scheduler is None:
        return nullcontext()
    if by_row:
        raise ObliqError("--window and --points need all the rows here, so --scheduler cannot help. Leave it out.")
    from obliq.data.cluster import on_scheduler

    return on_scheduler(scheduler)


def _write(columns: Any, table: Table, labels: list[tuple[str, str]], path: Path) -> None:
    """`labels` are the columns of the table to copy in front, each after the name that it is to have."""
    import polars as pl

    from obliq.show.sheets import write_csv

    frame = pl.DataFrame(columns).cast({pl.Null: pl.String})
    copied = table.read([], [column for _, column in labels]).values if labels else []
    for place, ((name, _), values) in enumerate(zip(labels, copied, strict=True)):
        while name in frame.columns:
            name = f"by_{name}"
        frame.insert_column(place, pl.Series(name, values))
    with whole_file(path) as file:
        if path.suffix.lower() == ".csv":
            write_csv(frame, file)
        else:
            frame.write_parquet(packed := io.BytesIO())  # Polars would report a full disk as a fault of the format.
            file.write(packed.getbuffer())
