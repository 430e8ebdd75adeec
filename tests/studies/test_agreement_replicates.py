"""Replicates, ids and incomplete rows in a method-comparison study."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from simulated_agreement import Design

import obliq
from obliq import ObliqError, agreement


@pytest.fixture
def uneven(rng):
    return Design(n=30, replicates=3, gaps=0.3, y_error=2).draw(rng)


def within(values):
    """By hand: the pooled variance of one measurement, and the numbers of replicates."""
    rows = [row[~np.isnan(row)] for row in values]
    squares = sum(((row - row.mean()) ** 2).sum() for row in rows)
    return squares / sum(len(row) - 1 for row in rows), np.array([len(row) for row in rows])


def numbers(study):
    found = study.difference
    return [study.n, study.fit.slope, *study.fit.slope_ci, found.sd, *found.limits_ci[0], study.replicates.y.sd]


def test_limits_are_for_single_measurements(uneven):
    study, (x, y) = agreement(*uneven), (np.nanmean(values, axis=1) for values in uneven)
    variance = np.var(y - x, ddof=1) + sum((1 - np.mean(1 / m)) * each for each, m in map(within, uneven))
    assert (study.difference.mean, study.difference.sd) == pytest.approx((np.mean(y - x), math.sqrt(variance)))
    assert study.difference.mean_ci == pytest.approx(tuple(stats.ttest_1samp(y - x, 0).confidence_interval()))
    assert study.fit.slope == pytest.approx(obliq.fit(x, y, "passing-bablok").slope)
    assert study.replicates.y.sd == pytest.approx(math.sqrt(within(uneven[1])[0]))


def test_replicates_that_never_differ_give_the_limits_of_single_results(rng):
    x, y = (values[:, 0] for values in Design(n=100).draw(rng))
    single, doubled = agreement(x, y, "deming"), agreement([x, x], [y, y], "deming")
    assert (doubled.fit.slope, doubled.difference.limits) == (single.fit.slope, single.difference.limits)
    assert any("do not show the errors" in note for note in doubled.notes)
    # With one component, MOVER joins the textbook intervals of the mean and of the SD.
    (_, upper), sd, z = single.difference.limits, single.difference.sd, stats.norm.ppf(0.975)
    margin, sds = np.ptp(single.difference.mean_ci) / 2, sd * np.sqrt(99 / stats.chi2.ppf([0.975, 0.025], 99))
    assert doubled.difference.limits_ci[1] == pytest.approx(upper + [-1, 1] * np.hypot(margin, z * (sds - sd)))


def test_errors_come_from_the_replicates_and_their_number(uneven):
    means, ((x_variance, x_number), (y_variance, y_number)) = np.nanmean(uneven, axis=2), map(within, uneven)
    ratio = np.mean(1 / y_number) / np.mean(1 / x_number)
    expected = {
        "deming": obliq.Deming(lam=y_variance / x_variance * ratio),
        "york": obliq.York(x_sd=np.sqrt(x_variance / x_number), y_sd=np.sqrt(y_variance / y_number)),
        obliq.Deming(lam=4): obliq.Deming(lam=4 * ratio),
        obliq.Deming(x_sd=1, y_sd=2): obliq.Deming(lam=4 * ratio),
    }
    x_cv, y_cv = (math.sqrt(within(values / mean[:, None])[0]) for values, mean in zip(uneven, means, strict=True))
    expected["weighted-deming"] = obliq.WeightedDeming(x_cv=x_cv, y_cv=y_cv * math.sqrt(ratio))
    for given, method in expected.items():
        found, line = agreement(*uneven, given).fit, obliq.fit(*means, method)
        assert (found.slope, *found.slope_ci) == pytest.approx((line.slope, *line.slope_ci), rel=1e-10)


def test_with_replicates_of_one_method_the_errors_are_assumed_and_said_to_be(rng):
    x, y = Design(replicates=2).draw(rng)
    study = agreement(x[:, 0], y, "deming")
    assert study.fit.parameters == {"lam": pytest.approx(0.5)}
    assert any("`lam=1`" in note for note in study.notes)


def test_every_layout_of_replicates_gives_one_answer(uneven, rng):
    x, y = uneven
    wide = {f"{axis}{k}": column for axis, values in (("old_", x), ("new_", y)) for k, column in enumerate(values.T)}
    order, ids, gaps = rng.permutation(90), np.repeat(np.arange(30), 3), np.full(90, np.nan)
    studies = [
        agreement(list(wide)[:3], list(wide)[3:], "deming", data=pd.DataFrame(wide)),
        agreement(pd.DataFrame(x), pl.DataFrame(y), "deming"),
        agreement(list(x.T), y.T.tolist(), "deming"),
        agreement(*([row[~np.isnan(row)].tolist() for row in values] for values in uneven), "deming"),
        agreement(x.ravel()[order], y.ravel()[order], "deming", sample=ids[order]),
        agreement(
            np.append(x, gaps), np.append(gaps, y), "deming", sample=[f" S{k}" for k in ids] + [f"S{k}" for k in ids]
        ),
    ]
    for study in studies:
        assert numbers(study) == pytest.approx(numbers(agreement(x, y, "deming")))
    assert (studies[0].fit.x_name, studies[0].fit.y_name) == ("old", "new")


def test_rows_without_an_id_are_not_replicates(rng):
    x, y = Design(n=12).draw(rng)
    study = agreement(x, y, sample=["007", "7", "7.0", None, None, "", "", "-", "-", "NA", "NA", "b"])
    assert any(note.startswith("8 rows have no id") for note in study.notes)
    assert (study.n, study.replicates) == (12, None)


def test_specimens_of_one_patient_are_pairs(rng):
    (x, y), ids = Design(n=600).draw(rng), np.repeat(np.arange(200), 3)
    study = agreement(x, y, "deming", sample=ids)
    # Taken as replicates they would give an SD of over 100.
    assert study.difference.sd == pytest.approx(np.std(y - x, ddof=1), rel=0.01)
    assert study.fit.parameters == {"lam": 1}
    assert any("different specimens" in note for note in study.notes)
    with pytest.raises(ObliqError, match="different specimens"):
        agreement(*Design(n=600, replicates=2).draw(rng), sample=ids)


def test_a_sample_needs_a_result_by_each_method(uneven):
    x, y = uneven
    x[4], y[9, 0], y[9, 1] = np.nan, np.nan, y[9, 0]
    study = agreement(x, y, sample=np.arange(100.0, 130))
    assert (study.n, study.n_dropped) == (29, 1)
    assert [(each.sample, each.row) for each in study.excluded] == [("104", 4)]


def test_refusals(uneven):
    x, y = uneven
    with pytest.raises(ObliqError, match="not replicates"):
        agreement(x, y, counts=[2] * 30)
    with pytest.raises(ObliqError, match="With replicates, york cannot"):
        agreement(x, y, obliq.York(x_sd=1, y_sd=1))
    with pytest.raises(ObliqError, match="a row for each sample"):
        agreement(np.ones((3, 80)), np.ones((3, 80)))
    with pytest.raises(ObliqError, match="different indexes"):
        agreement(pd.Series(x[:, 0]), pd.Series(y[:, 0]), sample=pd.Series(range(30))[::-1])
