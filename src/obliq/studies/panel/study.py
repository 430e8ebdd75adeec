"""From one table or workbook to a study of each analyte."""

import inspect
import os
from collections.abc import Iterator
from typing import Any

from obliq.data.gather import refuse_distributed
from obliq.data.tables import as_table
from obliq.errors import ObliqError
from obliq.forks import survives_fork
from obliq.io.columns import Table, list_names
from obliq.io.opening import open_table
from obliq.progress import counter, report_progress
from obliq.studies.agreement import Agreement, agreement
from obliq.studies.agreement.findings import Verdict
from obliq.studies.agreement.listing import for_the_page
from obliq.studies.labels import folded
from obliq.studies.panel.jobs import Arrangement, PanelJob
from obliq.studies.panel.result import AgreementPanel, PanelEntry
from obliq.studies.panel.sheets import open_for_panel
from obliq.studies.panel.spec import Keywords, Spec, read_spec

_MOST_STUDIES = 500
_ROW_ARGUMENTS = ("sample", "counts", "omit", "cluster", "time")


@survives_fork(groups=True)
def agreement_panel(
    x: Any = None,
    y: Any = None,
    by: Any = None,
    instrument: Any = None,
    result: Any = None,
    spec: Any = None,
    *,
    data: Any = None,
    each_y: bool = False,
    analyte: str | None = None,
    **options: Any,
) -> AgreementPanel:
    """Make a study of `agreement` for each analyte, and for each instrument or lot that is compared with x.

    Parameters
    ----------
    x, y : str, or a list of those
        In a wide table, the columns of results, as for `agreement`. In a long export, x names the reference
        instrument, and y one or several to compare with it: by default, all the others.
    by : str or list of str, optional
        The column of analytes, and any others that part the studies. ``"sheet"`` stands for a workbook's sheets, and
        is the default for a workbook of several, unless one was chosen.
    instrument, result : str, optional
        The columns of a long export, which has a row for each result. It needs `sample` too. A sample's several
        results by one instrument are replicates. For reagent lots, give their column as `instrument`.
    spec : path, table or mapping, optional
        A table with a column of analytes and any of ``unit``, ``at``, ``allowable``, ``allowable_percent``,
        ``total_error``, ``total_error_percent``, ``within``, ``exclude``, ``method`` and ``reference``, which is the
        analyte's own x. An analyte may have a row for each level. Or a mapping from each analyte to such keywords.
    data : path, table or data frame, optional
        Without it, the arguments that name columns are arrays.
    each_y : bool
        In a wide table, compare each item of y with x. Otherwise they are replicates.
    analyte : str, optional
        Without `by`, what all the results are of.
    **options
        Those of `agreement`, such as `sample`, `method` and `allowable_percent`, for every analyte that `spec` does
        not give its own. An id in `exclude` is left out of each study that has it.

    Returns
    -------
    AgreementPanel
        Its `studies` are by label. A study that cannot be made is among its `refusals`, and stops no other.

    Raises
    ------
    ObliqError
        If the columns are not found, there would be more than 500 studies, or none of them can be made.

    Notes
    -----
    Each study is the one that `agreement` makes of its rows. Nothing is adjusted for the number of studies.

    Examples
    --------
    >>> export = {
    ...     "id": [1, 2, 3, 4] * 2,
    ...     "test": ["K"] * 8,
    ...     "analyser": ["A"] * 4 + ["B"] * 4,
    ...     "value": [3.1, 4.0, 4.9, 6.2, 3.2, 4.1, 5.1, 6.2],
    ... }
    >>> panel = agreement_panel("A", "B", "test", "analyser", "value", sample="id", data=export)
    >>> round(panel.studies["K"].difference.mean, 3)
    0.1
    """
    inspect.signature(agreement).bind(x, y, **options)
    named = {"x": x, "y": y, "by": by, "instrument": instrument, "result": result}
    named |= {name: options.get(name) for name in _ROW_ARGUMENTS}
    refuse_distributed(data, *named.values())
    if isinstance(data, str | os.PathLike | bytes):
        source, wanted = data, [by] if isinstance(by, str) else [*map(str, by or ())]
        data = open_for_panel(source, wanted, lambda sheet: open_table(source, sheet=sheet))
    table, named = _table_and_names(data, named)
    options |= {name: named.pop(name) for name in _ROW_ARGUMENTS}
    by = [] if named["by"] is None else [named["by"]] if isinstance(named["by"], str) else list(named["by"])
    limits = read_spec(spec, by[0] if by else None)
    arrangement = Arrangement(**named | {"by": by}, each_y=each_y, analyte=analyte, options=options, spec=limits)
    jobs = arrangement.jobs(table, spec)
    if len(jobs) > _MOST_STUDIES:
        raise ObliqError(
            f"That makes {len(jobs):,} studies, and the limit is {_MOST_STUDIES}. Check `by`, or divide the input."
        )
    advance, seen = counter("Studies", len(jobs)), set[Any]()

    def run(job: PanelJob) -> Agreement | str:
        try:
            with report_progress(None):
                return _study(job, limits, options, seen)
        except ObliqError as error:
            return for_the_page(error, table)
        finally:
            advance(1)

    outcomes = dict(zip(_labels(jobs), map(run, jobs), strict=True))
    studies = {label: each for label, each in outcomes.items() if not isinstance(each, str)}
    refusals = {label: each for label, each in outcomes.items() if isinstance(each, str)}
    if not studies:
        first = next(iter(refusals.items()), None)
        raise ObliqError(
            "No study could be made. "
            + ("For {!r}: {}".format(*first) if first else " ".join(arrangement.notes) or "There are no results.")
        )
    if unknown := [str(name) for name in options.get("exclude") or () if str(name) not in seen]:
        raise ObliqError(f"`exclude` names {list_names(unknown)}, which no study has among its ids. Check `sample`.")
    entries = tuple(
        PanelEntry(label=label, analyte=job.analyte, candidate=job.candidate, verdict=getattr(outcome, "verdict", None))
        for job, (label, outcome) in zip(jobs, outcomes.items(), strict=True)
    )
    return AgreementPanel(
        verdict=_overall({each.verdict for each in entries}),
        entries=entries,
        studies=studies,
        refusals=refusals,
        spec_name=limits.name,
        spec_sha256=limits.sha256,
        notes=tuple(dict.fromkeys([*arrangement.notes, *limits.notes, *_notes(jobs, limits)])),
    )


def _table_and_names(data: Any, named: dict[str, Any]) -> tuple[Table, dict[str, Any]]:
    """Arrays become the columns of a table, under the names of their arguments."""
    columns = {name: value for name, value in named.items() if value is not None}
    if named["instrument"] is not None:
        columns = {name: value for name, value in columns.items() if name not in ("x", "y")}
    if data is None:
        if any(isinstance(value, str) for value in columns.values()) or not columns:
            raise ObliqError("There is no table. Give one as `data`, or give arrays in place of the columns' names.")
        return as_table(columns), named | {name: name for name in columns}
    table = as_table(data)
    for name, value in columns.items():
        is_list = name in ("x", "y", "by") and isinstance(value, list | tuple)
        if not (isinstance(value, str) or (is_list and all(isinstance(each, str | list | tuple) for each in value))):
            raise ObliqError(f"With `data`, `{name}` must name a column. Put its values in the table.")
    return table, named


def _study(job: PanelJob, spec: Spec, options: Keywords, seen: set[Any]) -> Agreement:
    share = job.share()
    seen |= share.ids
    keywords = spec.keywords(job.name, options)
    keywords.pop("reference", None)
    elsewhere = {str(name) for name in options.get("exclude") or ()} - share.ids
    keywords["exclude"] = {name: why for name, why in keywords["exclude"].items() if name not in elsewhere}
    # A unit that is given for the whole panel settles it, as it does for one study.
    is_settled = options.get("unit") and keywords["unit"] == options["unit"]
    units = {} if is_settled else {folded(unit): unit for unit in share.units}
    if len(units) > 1:
        raise ObliqError(
            f"Its results are in {list_names(list(units.values()))}. Convert them to one unit or, if these are the "
            "same, write them alike."
        )
    written = next(iter(units.values()), None)
    if (stated := keywords.get("unit")) and written and folded(stated) != folded(written):
        raise ObliqError(
            f"Its results are in {written!r}, but its levels and limits in {stated!r}. Convert the limits or, if "
            "the units are the same, write them alike."
        )
    keywords["unit"] = stated or written
    return agreement(share.x, share.y, data=share.table, **keywords)


def _labels(jobs: list[PanelJob]) -> list[str]:
    """The instrument is part of the label only where it is needed."""
    keys = [job.keys for job in jobs]
    is_needed = len(set(keys)) < len(keys) or not all(keys)
    labels: dict[str, None] = {}
    for job in jobs:
        label = " / ".join([*job.keys, *[job.candidate] * bool(is_needed and job.candidate)]) or "all"  # type: ignore[list-item]
        labels[f"{label} ({len(labels) + 1})" if label in labels else label] = None
    return list(labels)


def _overall(verdicts: set[Verdict | None]) -> Verdict | None:
    return "fail" if "fail" in verdicts else verdicts.pop() if len(verdicts) == 1 else "inconclusive"


def _notes(jobs: list[PanelJob], spec: Spec) -> Iterator[str]:
    names = list(dict.fromkeys(job.name for job in jobs))
    if spec.analytes and (lacking := [name for name in names if spec.find(name) is None]):
        yield f"`spec` has no row for {list_names(lacking)}."
    used = set(map(spec.find, names))
    if len(names) > 1 and (unused := [name for name in spec.analytes if name not in used]):
        yield f"There are no results for {list_names(unused)}, which `spec` lists."
