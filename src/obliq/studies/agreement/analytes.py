"""A study pools its rows, and averages those of one id. That is wrong if a column says they are several analytes."""

import re
from contextlib import suppress

import numpy as np

from obliq.arrays import Floats, Indexes
from obliq.errors import ObliqError
from obliq.io.columns import list_names
from obliq.studies.agreement.readings import PairedReadings
from obliq.studies.labels import analytes_in

_MOST_COLUMNS, _MOST_LABELS = 100, 500
# A panel is run on each sample, so most ids have a mix of labels. A remark on the result, such as "high", has not.
_MIXED_SHARE = 0.7
# Levels differ plainly if they are this many SDs apart, or this many times each other, by this many standard errors.
_APART, _FOLD, _SURE = 2.0, 2.0, 5.0
# A column that is headed so needs no ids to show what it holds. A "test" may instead be a run, so its levels decide.
_ANALYTES, _TESTS = (
    re.compile(f"(?i)({word})s?([ _]?(name|code))?") for word in ("analyte|measurand", "test|assay|parameter")
)


def refuse_several_analytes(readings: PairedReadings, codes: Indexes, results: Floats) -> None:
    """`codes` numbers the id of each row, and `results` is its result by either method."""
    if (table := readings.table) is None:
        return
    used = {*readings.rows.variables.labels.values(), readings.input.sample_column}
    has_repeats = np.bincount(codes).max(initial=0) > 1
    for name in [name for name in table.names if name not in used][:_MOST_COLUMNS]:
        is_analyte, is_test = (each.fullmatch(str(name).strip()) for each in (_ANALYTES, _TESTS))
        if not (has_repeats or is_analyte or is_test):
            continue
        found: list[str | None] = []
        with suppress(ObliqError):  # A column that cannot serve as labels tells no analytes apart.
            found = analytes_in(table.read([], [name]).values[0], str(name), min(_MOST_LABELS, len(codes) / 3))
        if len(found) != len(codes):
            continue
        rows = np.array([label is not None for label in found]) & ~np.isnan(results)
        names, labels = np.unique(np.array(found)[rows].astype(str), return_inverse=True)
        if len(names) < 2 or not (is_analyte or is_test or _are_mixed(labels, codes[rows])):
            continue
        if is_analyte or _differ_plainly(labels, results[rows]):
            what = "There are results" if is_analyte else "The results have plainly different levels"
            raise ObliqError(
                f"{what} for the labels of the column {name!r} ({list_names(names.tolist())}), so its rows are not "
                f"replicates or samples of one analyte. Study each label on its own, with `by={name!r}` in a panel. "
                "If they are all one analyte, give `same_analyte=True`."
            )


def _are_mixed(labels: Indexes, codes: Indexes) -> bool:
    count, rows_of_id = int(labels.max()) + 1, np.bincount(codes)
    cells, repeats = np.unique(codes * count + labels, return_counts=True)
    commonest = np.zeros(len(rows_of_id))
    np.maximum.at(commonest, cells // count, repeats)
    return bool(rows_of_id.max() > 1 and (commonest <= rows_of_id / 2)[rows_of_id > 1].mean() >= _MIXED_SHARE)


def _differ_plainly(labels: Indexes, results: Floats) -> bool:
    groups = [group for label in np.unique(labels) if len(group := results[labels == label]) > 2]
    if len(groups) < 2:
        return False
    quartiles = [(*np.quantile(group, [0.5, 0.25, 0.75]), len(group)) for group in groups]
    (low, *spread_low, n_low), (high, *spread_high, n_high) = min(quartiles), max(quartiles)
    sds = np.ptp([spread_low, spread_high], axis=1) / 1.349
    is_large = high - low > _APART * sds.mean() or high > _FOLD * low > 0
    return bool(is_large and high - low > _SURE * np.linalg.norm(sds / np.sqrt([n_low, n_high])))
