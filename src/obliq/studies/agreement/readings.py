"""The arguments of a study become rows of measurements, with any number of columns for each method."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from obliq.arrays import Floats
from obliq.data.alignment import refuse_unaligned
from obliq.data.belonging import cluster_codes
from obliq.data.gather import Selection, refuse_distributed
from obliq.data.omit import Omitted
from obliq.data.sample import Sample
from obliq.data.tables import as_table
from obliq.data.values import is_many
from obliq.errors import ObliqError
from obliq.io.columns import Columns, Table
from obliq.memory import require_room
from obliq.studies.agreement.findings import Input
from obliq.studies.agreement.marked import Marked, OutOfRange, flag_refusal, passing_over
from obliq.studies.labels import as_labels, fingerprint, label_column

_MOST_REPLICATE_COLUMNS = 50
_WORKING_BYTES_PER_ROW = 400
# Under its own name, a missing value of one of these drops the row, and a study must see the row to list it.
_ALIASES = {"counts": "repeats", "cluster": "the cluster", "time": "the time"}


class PairedReadings(NamedTuple):
    x: Floats
    """A row for each column of the input, with NaN for what is missing."""
    y: Floats
    ids: list[str | None] | None
    counts: Floats | None
    rows: Sample
    """All the columns, the errors of a method among them."""
    arguments: tuple[list[str], list[str]]
    """The keys in `rows` of the columns of x, and of y."""
    headings: dict[str, str]
    """By key, all that the header says of a column."""
    input: Input
    cell: Callable[[str, int], str]
    """The text in a row of an argument's column, if it came from a file."""
    omitted: Omitted | None
    """These rows are blank in all the columns above."""
    y_unit: Any
    """The unit of y as it was given, before y was converted to the unit of x."""
    limits: dict[int, dict[str, OutOfRange]]
    """By row and key, the results such as "<5". Those rows are blank in `x` and `y`."""
    table: Table | None


def read(
    x: Any,
    y: Any,
    *,
    data: Any = None,
    sample: Any = None,
    omit: Any = None,
    missing: Any = "drop",
    per_point: Mapping[str, Any] = {},
    counts: Any = None,
    cluster: Any = None,
    time: Any = None,
    strip_flags: bool = False,
) -> PairedReadings:
    refuse_distributed(x, y, data, sample, counts, omit, cluster, time, *per_point.values())
    table = None if data is None else as_table(data)
    of_x, of_y = _replicate_columns(x, "x"), _replicate_columns(y, "y")
    cluster_column = label_column(cluster, table, "cluster")
    labelled = table.read([], [cluster_column]).values[0] if table and cluster_column else cluster
    asked = {"counts": counts, "cluster": None if cluster is None else cluster_codes(labelled), "time": time}
    given = of_x | of_y | {**per_point} | {_ALIASES[key]: value for key, value in asked.items() if value is not None}
    selection = Selection(
        given.pop("x"), given.pop("y"), table, None, None, missing, None, omit, one_unit=True, **given
    )
    x_names, y_names = (tuple(selection.labels[key] for key in of if key in selection.labels) for of in (of_x, of_y))
    for name in x_names + y_names:
        if (x_names + y_names).count(name) > 1:
            raise ObliqError(f"The column {name!r} is given twice. Give each column once, to one of the two methods.")

    id_column = label_column(sample, table, "sample")
    if id_column in x_names + y_names:
        raise ObliqError(f"The column {id_column!r} holds results, not ids. Name another, or leave the ids out.")
    if table is not None and table.estimated_rows:
        require_room(table.estimated_rows, _WORKING_BYTES_PER_ROW + 64 * len(selection.given))
    found, sampled, marked = _read_marked(selection, table, [*of_x, *of_y], id_column, strip_flags)
    rows = _under_own_names(sampled, cluster_column)
    rows.prepared(rows.scales).complete()  # Refuses what is infinite, bad counts and, if asked to, gaps.
    rows = replace(
        rows,
        columns={key: rows.provenance.by_input_row(column) for key, column in rows.columns.items()},
        provenance=rows.provenance._replace(kept=None),
    )
    units = selection.units_of(selection.given | dict(zip(selection.labels, found.values, strict=False)))
    refuse_unaligned([sample, cluster, x, y, *of_x.values(), *of_y.values()])
    ids = None if sample is None else as_labels(found.values[-1] if id_column else sample, "sample", len(rows.x))

    file_name, sha256 = fingerprint(table, rows.columns.values())
    x_results, y_results = (np.array([rows.columns[key] for key in keys]) for keys in (of_x, of_y))
    limits: dict[int, dict[str, OutOfRange]] = {}
    for key, column in marked.items():
        for row, limit in column.limits.items():
            limits.setdefault(row, {})[key] = limit
    x_results[:, list(limits)] = y_results[:, list(limits)] = np.nan
    if flagged := sum(len(column.flagged) for column in marked.values()) * strip_flags:
        note = f"The flag was stripped from {'1 result' if flagged == 1 else f'{flagged:,} results'}, as asked."
        rows = replace(rows, variables=rows.variables._replace(notes=(*rows.variables.notes, note)))
    return PairedReadings(
        x_results,
        y_results,
        ids,
        rows.counts,
        rows,
        (list(of_x), list(of_y)),
        {key: getattr(table, "heading", str)(name) for key, name in rows.variables.labels.items()},
        Input(
            name=file_name,
            sheet=getattr(getattr(table, "body", None), "sheet", None),
            sha256=sha256,
            x_columns=x_names,
            y_columns=y_names,
            sample_column=id_column,
            counts_column=rows.variables.labels.get("counts"),
            cluster_column=cluster_column,
            time_column=rows.variables.labels.get("time"),
            rows=len(rows.x),
        ),
        _cell_reader(table if file_name else None, rows.variables.labels),
        rows.provenance.omitted,
        units.get("y"),
        limits,
        table,
    )


def _read_marked(
    selection: Selection, table: Table | None, results: list[str], id_column: str | None, strip_flags: bool
) -> tuple[Columns, Sample, dict[str, Marked]]:
    """Read everything, and by key what is marked among the results. The ids are the last of the columns."""
    named = {key: selection.labels[key] for key in results if key in selection.labels}
    cells = {key: selection.given[key] for key in results}
    cells |= dict(zip(named, table.read([], list(named.values())).values, strict=True)) if table and named else {}
    decimal = getattr(getattr(table, "options", None), "decimal", None)
    marked = {key: column for key, values in cells.items() if (column := Marked.of(values, strip_flags, decimal))}
    names, labels = selection.wanted
    table = table and passing_over(selection.lenient(table), marked.values(), strip_flags)
    try:
        found = Columns([]) if table is None else table.read(names, [*labels, id_column] if id_column else labels)
        values = list(found.values)
        for key, column in marked.items():
            if key in named:
                place = list(selection.labels).index(key)
                values[place] = column.read(values[place])
            else:
                selection.given[key] = column.read(cells[key])
        return found, selection.sample(replace(found, values=values)), marked
    except ObliqError as error:
        raise flag_refusal(error, () if strip_flags else marked.values()) from None


def _replicate_columns(given: Any, axis: str) -> dict[str, Any]:
    """The columns, under the keys "x", "replicate 2 of x" and so on."""
    columns = [given]
    if hasattr(given, "columns"):
        frame = as_table(given)
        columns = list(frame.read(frame.names).values)
    elif getattr(given, "ndim", 1) == 2:
        columns = list(given.T)
    elif isinstance(given, list | tuple) and given and all(map(is_many, given)):
        is_text = [isinstance(item, str) for item in given]
        if all(is_text) or (not any(is_text) and len(given) < max(map(len, given))):
            columns = list(given)
        elif not any(is_text):
            columns = list(zip_longest(*given))
    if not 0 < len(columns) <= _MOST_REPLICATE_COLUMNS:
        raise ObliqError(
            f"{axis} has {len(columns):,} columns. Give numbers with a row for each sample, "
            f"and from 1 to {_MOST_REPLICATE_COLUMNS} columns of replicates."
        )
    return {f"replicate {k} of {axis}" if k > 1 else axis: column for k, column in enumerate(columns, 1)}


def _under_own_names(rows: Sample, cluster_column: str | None) -> Sample:
    own = {alias: key for key, alias in _ALIASES.items()}
    columns = {own.get(key, key): column for key, column in rows.columns.items()}
    if _ALIASES["time"] in rows.columns:  # It takes the place of any dates that came with the data.
        columns["time"] = rows.columns[_ALIASES["time"]]
    labels = {own.get(key, key): label for key, label in rows.variables.labels.items()}
    variables = rows.variables._replace(
        labels=labels | ({"cluster": cluster_column} if cluster_column else {}),
        has_clusters="cluster" in columns,
        time="asked" if _ALIASES["time"] in rows.columns else rows.variables.time,
    )
    return replace(rows, columns=columns, variables=variables)


def _cell_reader(file: Table | None, labels: Mapping[str, str]) -> Callable[[str, int], str]:
    texts: dict[str, Any] = {}

    def cell(argument: str, row: int) -> str:
        if file is None or argument not in labels:
            return ""
        if argument not in texts:
            texts[argument] = file.read([], [labels[argument]]).values[0]
        text = texts[argument][row]
        return text.strip() if isinstance(text, str) else ""

    return cell
