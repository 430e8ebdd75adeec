"""obliq calibrate"""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from obliq.cli.method_flags import MethodChoice
from obliq.cli.options import InputFile, JsonFlag, Settings, columns_of, keywords_of, option, some_flags
from obliq.cli.output import check_output, print_result, say, whole_file
from obliq.cli.terms import with_flags
from obliq.errors import ObliqError
from obliq.methods.base import Method
from obliq.studies.typed import read_named, split_names

if TYPE_CHECKING:
    from obliq.studies.calibration import Calibration

EXAMPLES = [
    "obliq calibrate run.csv -x conc -y area --id sample",
    "obliq calibrate run.csv -x conc -y area --id sample --by analyte -o report.html -o results.csv",
    "obliq calibrate export.xlsx -x amount -y area_1,area_2 --kind type --standard Cal --weights 1/x2",
    "obliq calibrate gases.csv -x fraction -y signal --x-sd fraction_sd --y-sd signal_sd --json",
]

_TABLE = "The table"
# A flag that needs a method brings the one that a calibration would use it with.
_IMPLIED = {"weights": "y-on-x", "x_cov": "gls", "y_cov": "gls", "x_sd": "york", "y_sd": "york"}

CalibrationSettings: Any = some_flags(
    Settings, "omit", "through", "log", "interval", "level", "resamples", "rng", "missing"
)


@dataclass(frozen=True)
class RunSource(InputFile):
    x: Annotated[str | None, option("The standards' known values. Empty for an unknown.", "-x", metavar="COL")] = None
    y: Annotated[
        list[str] | None, option("The readings. For replicates in columns, list several.", "-y", metavar="COL,…")
    ] = None  # type: ignore[assignment]


def command(
    source: RunSource,
    choice: MethodChoice,
    settings: CalibrationSettings,
    sample: Annotated[
        str | None,
        option("A column of names. Unknowns with one name are replicates.", "--id", "--sample", metavar="COL"),
    ] = None,
    by: Annotated[
        list[str] | None, option("A column of analytes or runs, to calibrate each. Repeatable.", metavar="COL")
    ] = None,
    kind: Annotated[str | None, option("A column that says what each row is.", panel=_TABLE, metavar="COL")] = None,
    standard: Annotated[
        list[str] | None,
        option("A kind that marks standards. Other rows are unknowns. Repeatable.", panel=_TABLE, metavar="WORD"),
    ] = None,
    output: Annotated[
        list[Path] | None,
        option("Write the report (.html), or the unknowns (.csv). Repeatable.", "-o", "--output", metavar="FILE"),
    ] = None,
    field: Annotated[
        list[str] | None,
        option("For the report: such as Lot=1234, or Analyst= for a line to fill in. Repeatable.", metavar="NAME=TEXT"),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Fit a line to standards, find its limits of detection, and read unknowns back.

    With no method, x is exact and even, 1/x or 1/x² weights are chosen from the data.
    """
    from obliq.show.sheets import write_csv
    from obliq.studies.calibration import calibrate

    for path in output or ():
        check_output(path, source.file, (".html", ".htm", ".csv"))
    fields, method = read_named(field or (), "--field", "NAME=TEXT, such as Lot=1234"), _method(choice)
    taken = [value for value in (method.per_point.values() if method else ()) if isinstance(value, str)]
    first: Any = source.y[0] if source.y else None
    table, x, y = replace(source, y=first).open(*columns_of(settings), *taken, sample, kind, *(by or ()))
    keywords = {"sample": sample, "by": by, "kind": kind, "standard": standard, **keywords_of(settings)}
    result: Any = calibrate(x, split_names(source.y or [y], table.names), method, data=table, **keywords)
    studies = result.values() if by else [result]
    if source.x is None and source.y is None and any(map(_may_be_swapped, studies)):
        raise ObliqError(
            f"Column {y!r} has gaps and {x!r} has none, so which holds the known values is in doubt. "
            "Name that one with -x, and the readings with -y."
        )
    for path in output or ():
        with whole_file(path) as file:
            if path.suffix.lower() == ".csv":
                write_csv(result.to_frame(), file)
            else:
                file.write(with_flags(result).to_html(fields).encode())
    print_result(result, json)
    for path in output or ():
        say(f"Wrote {path}.")


def _may_be_swapped(study: "Calibration") -> bool:
    return not study.unknowns and any(math.isnan(each.y) for each in study.excluded)


def _method(choice: MethodChoice) -> Method | None:
    implied = next((name for flag, name in _IMPLIED.items() if flag in choice.given), None)
    # If only the readings' errors are given, x is exact, as it is with no method.
    for of_y, of_x in (("y_sd", "x_sd"), ("y_cov", "x_cov")):
        if choice.method is None and choice.given.keys() & {*_IMPLIED} == {of_y}:
            choice = replace(choice, **{of_x: "0"})
    return replace(choice, method=choice.method or implied).build()
