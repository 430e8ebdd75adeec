"""obliq fit"""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

from obliq.cli.method_flags import MethodChoice
from obliq.cli.options import InputFile, JsonFlag, Settings, columns_of, option
from obliq.cli.output import TABLES, check_output, print_result, say, say_notes, whole_file
from obliq.errors import ObliqError
from obliq.fitting.many import fit_groups
from obliq.fitting.regression import fit
from obliq.fitting.rolling import fit_rolling
from obliq.io.columns import Table
from obliq.show.many import outcomes
from obliq.studies.points import point_columns
from obliq.studies.which_line import compare_lines

EXAMPLES = [
    "obliq fit assay.csv",
    "obliq fit assay.csv -x serum -y plasma --method deming --x-sd 0.1 --y-sd 0.2",
    "obliq fit leaves.xlsx -x mass -y area --method sma --log xy --json",
    "obliq fit assay.csv --method orthogonal --points residuals.csv --id sample",
    "obliq fit readings/ -x depth -y heat --method sma --by site -o lines.csv",
    "obliq fit prices.parquet -x a -y b --method orthogonal --window 250 --id date -o lines.parquet",
]

_MANY = "Many lines, and large files"


def command(
    source: InputFile,
    choice: MethodChoice,
    settings: Settings,
    json: JsonFlag = False,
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
        int | None, option("Fit a line to each run of this many rows.", panel=_MANY, metavar="ROWS")
    ] = None,
    output: Annotated[
        Path | None,
        option("Write those lines to a .csv or .parquet file.", "-o", "--output", panel=_MANY, metavar="OUT"),
    ] = None,
    scheduler: Annotated[
        str | None, option("Have this Dask scheduler's workers read the files.", panel=_MANY, metavar="ADDRESS")
    ] = None,
) -> None:
    """Fit one line, or one for each group or window. With no --method, set the classical lines side by side."""
    method = choice.build()
    ways = {"--points": points, "--by": by or None, "--window": window}
    chosen = [flag for flag, value in ways.items() if value is not None]
    if len(chosen) > 1:
        raise ObliqError(f"{chosen[0]} and {chosen[1]} do not go together. Give one of them.")
    if chosen and method is None:
        raise ObliqError(f"{chosen[0]} needs one kind of line. Add --method.")
    if output is not None and not by and window is None:
        raise ObliqError("-o takes the lines of --by or --window. For one line, use --json or --points.")
    if sample is not None and points is None and (window is None or output is None):
        raise ObliqError("--id labels the rows of --points, or of -o with --window. Add one, or leave it out.")
    if (destination := points or output) is not None:
        check_output(destination, source.file, TABLES)
    keywords = settings.keywords()

    with _readers(scheduler, by_row=points is not None or window is not None):
        table, x, y = source.open(*columns_of(settings), sample, *choice.columns, *by or ())
        result: Any
        if method is None:
            result = compare_lines(x, y, data=table, **keywords)
        elif by:
            result = fit_groups(x, y, method, [table.find(name) for name in by], data=table, **keywords)
        elif window is not None:
            for name in ("cluster", "time"):
                if keywords.pop(name) is not None:
                    raise ObliqError(f"--window and --{name} do not go together. Give one of them.")
            result = fit_rolling(x, y, method, window, data=table, **keywords)
        else:
            result = fit(x, y, method, data=table, **keywords)

    if destination is not None and method is not None:
        columns = result.to_frame() if points is None else point_columns(result, method, table, settings.omit)
        _write(columns, table, sample, destination)
    if output is None or json:
        print_result(result, json)
    else:
        say_notes(result.notes)
        say(f"Wrote {len(result):,} rows to {output}: {outcomes(result)}.")


def _readers(scheduler: str | None, by_row: bool) -> AbstractContextManager[None]:
    if scheduler is None:
        return nullcontext()
    if by_row:
        raise ObliqError("--window and --points need all the rows here, so --scheduler cannot help. Leave it out.")
    from obliq.data.cluster import on_scheduler

    return on_scheduler(scheduler)


def _write(columns: Any, table: Table, sample: str | None, path: Path) -> None:
    import polars as pl

    from obliq.show.sheets import write_csv

    frame = pl.DataFrame(columns).cast({pl.Null: pl.String})
    if sample is not None:
        frame.insert_column(0, pl.Series("id", table.read([], [table.find(sample)]).values[0]))
    with whole_file(path) as file:
        if path.suffix.lower() == ".csv":
            write_csv(frame, file)
        else:
            frame.write_parquet(file)
