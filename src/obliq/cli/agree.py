"""obliq agree"""

import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from obliq.cli.method_flags import MethodChoice
from obliq.cli.options import InputFile, JsonFlag, Settings, columns_of, keywords_of, option, some_flags
from obliq.cli.output import check_output, print_result, say, whole_file
from obliq.cli.terms import with_flags
from obliq.errors import ObliqError
from obliq.io.columns import matching_names
from obliq.methods.base import Method

if TYPE_CHECKING:
    from obliq.io.table import FileTable

EXAMPLES = [
    "obliq agree assay.csv -x serum -y plasma -o report.html",
    "obliq agree assay.csv --id sample --at 1,2 --allowable 0.1 --allowable-percent 5 -o report.html",
    "obliq agree assay.csv -x old_1,old_2 -y new_1,new_2 --method weighted-deming --json",
]

_STUDY = "The study"
_REPLICATES = "For replicates, list several, or repeat the flag."

StudySettings: Any = some_flags(
    Settings, "counts", "omit", "cluster", "time", "interval", "level", "resamples", "rng", "missing"
)


XColumns = Annotated[list[str] | None, option(f"The method to compare with. {_REPLICATES}", "-x", metavar="COL,…")]
YColumns = Annotated[list[str] | None, option(f"The method under test. {_REPLICATES}", "-y", metavar="COL,…")]


@dataclass(frozen=True)
class ReplicateSource(InputFile):
    x: XColumns = None  # type: ignore[assignment]
    y: YColumns = None  # type: ignore[assignment]

    def open_replicates(self, *taken: str | None) -> tuple["FileTable", list[str], list[str]]:
        firsts: dict[str, Any] = {axis: names[0] if names else None for axis, names in (("x", self.x), ("y", self.y))}
        table, x, y = InputFile(**asdict(self) | firsts).open(*taken)
        return table, _split(self.x or [x], table), _split(self.y or [y], table)


def _split(given: list[str], table: "FileTable") -> list[str]:
    """At commas, unless the whole is a column's name."""
    return [name for text in given for name in ([text] if matching_names(text, table.names) else text.split(","))]


def command(
    source: ReplicateSource,
    choice: MethodChoice,
    settings: StudySettings,
    sample: Annotated[
        str | None,
        option("A column of sample ids. Rows with one id are replicates.", "--id", "--sample", metavar="COL"),
    ] = None,
    at: Annotated[list[str] | None, option("Decision levels, such as 1.5,4.", panel=_STUDY, metavar="LEVEL,…")] = None,
    allowable: Annotated[
        str | None, option("The largest acceptable bias, in the unit of x.", panel=_STUDY, metavar="NUMBER")
    ] = None,
    allowable_percent: Annotated[
        str | None,
        option("The same in percent of the level. With both, the larger holds.", panel=_STUDY, metavar="NUMBER"),
    ] = None,
    output: Annotated[Path | None, option("Write the report here.", "-o", "--output", metavar="PAGE.html")] = None,
    json: JsonFlag = False,
) -> None:
    """Find whether two methods agree: regression (passing-bablok by default), bias, differences and outliers."""
    from obliq.studies.agreement import agreement

    if output is not None:
        check_output(output, source.file, (".html", ".htm"))
    method, levels = _method(choice), _levels(at)
    absolute = _limit(allowable, "--allowable")
    percent = _limit(allowable_percent and allowable_percent.removesuffix("%"), "--allowable-percent")
    table, x, y = source.open_replicates(*columns_of(settings), sample, *choice.columns)
    study = agreement(x, y, method, levels, absolute, percent, sample, data=table, **keywords_of(settings))
    if output is not None:
        with whole_file(output) as file:
            file.write(with_flags(study).to_html().encode())
    print_result(study, json)
    if output is not None:
        say(f"Wrote {output}. Open it in a browser.")


def _method(choice: MethodChoice) -> Method | str:
    """A name that comes with no errors stays a name, so that the study can take them from the replicates."""
    name = choice.method or "passing-bablok"
    if not choice.given:
        return name
    return replace(choice, method=name).build() or name


def _limit(text: str | None, flag: str) -> float | None:
    if text is None:
        return None
    try:
        return float(text.removeprefix("±"))
    except ValueError:
        way_out = "Give a percentage as --allowable-percent" if "%" in text else "Give a number, such as 0.5"
        raise ObliqError(f"{flag} is {text!r}. {way_out}.") from None


def _levels(given: list[str] | None) -> list[float] | None:
    if not given:
        return None
    for text in given:
        pair = re.fullmatch(r"\s*-?([0-9]+),([0-9]+)\s*", text)
        if pair and (pair[2].startswith("0") or (len(pair[2]) == 1 and int(pair[2]) <= int(pair[1]))):
            raise ObliqError(f"--at {text} could be one number or two. Write a decimal point, or repeat --at.")
    text = ",".join(given)
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise ObliqError(f"--at is {text!r}. Give numbers with commas between, such as 1.5,4.") from None
