"""Studies that once got a wrong verdict, or a wrong sentence. benchmarks/verdicts.py has the long simulations."""

import math
import re

import numpy as np
import pytest
from scipy import stats
from simulated_agreement import Design

import obliq
from obliq import ObliqError, agreement
from obliq.show.agreement.conclusions import overall_sentence

HOOK = np.array([[420, 450, 480, 510, 550, 590], [371, 380, 389, 398, 410, 422]])


def words(study):
    return " ".join(str(study).split())


def sodium(rng, n, x_sd, y_sd, bias=0.0, replicates=1):
    level = rng.normal(140, 3, (n, 1))
    return level + rng.normal(0, x_sd, (n, replicates)), level + bias + rng.normal(0, y_sd, (n, replicates))


def hooked(rng, high):
    x = rng.uniform(40, 305, 54)
    return np.hstack([[x, x * rng.uniform(0.98, 1.02, 54)], high])


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_hook_at_the_top_is_a_curve_and_never_passes(rng, is_shuffled):
    for _ in range(6):
        x, y = rng.permutation(hooked(rng, HOOK), axis=1) if is_shuffled else hooked(rng, HOOK)
        study = agreement(x, y, at=[100, 450], allowable_percent=5)
        assert (study.bias[1].verdict, study.linearity.significant) == ("fail", True)
        assert study.bias[1].nearby.low < -70 < study.bias[1].nearby.high + 10
        assert "The bias is" not in words(study)


def test_a_curve_fails_no_level_in_a_gap_between_good_and_bad_samples(rng):
    assert {agreement(*hooked(rng, HOOK), at=360, allowable_percent=5).verdict for _ in range(6)} == {"inconclusive"}


def test_a_curve_too_slight_to_be_found_seldom_passes_a_bias_beyond_the_limit(rng):
    level = rng.uniform(20, 400, (100, 60))
    x, y = np.array([level, level + 8 - 0.8 * ((level - 210) / 100) ** 2]) + rng.normal(0, 2, (2, 100, 60))
    studies = [agreement(*each, at=210, allowable=7.99, resamples=99) for each in zip(x, y, strict=True)]
    assert sum(study.bias[0].high < 7.99 for study in studies) > 40
    assert sum(study.verdict == "pass" for study in studies) <= 11
    held = next(study for study in studies if study.bias[0].if_curved)
    assert held.bias[0].high < 7.99 < held.bias[0].if_curved[1]
    assert "The interval would then be" in words(held)


def test_a_slight_s_withholds_a_pass_that_the_line_would_give():
    """At the crest of this wave, a parabola hardly moves the bias."""
    level = np.linspace(20, 400, 80)
    half = (6 + np.sin(level / 70)) / 2 + np.resize([2, -2, -0.7, 0.7], 80)
    (bias,) = agreement(level - half, level + half, "deming", at=107, allowable=7.8).bias
    assert bias.high < 7.8 < bias.if_curved[1]


def test_a_drift_is_shown_to_the_reader(rng):
    x, y = (values[:, 0] for values in Design(n=100, sd=1).draw(rng))
    assert 'data-figure="series"' not in agreement(x, y).to_html()
    study = agreement(x, y + 4 * (np.arange(100) >= 50))
    low, high = map(float, re.search(r"Stretches of them lie from (\S+) to (\S+) off", words(study)).groups())
    assert high - low == pytest.approx(4, abs=1)
    assert 'data-figure="series"' in study.to_html()


def test_two_samples_are_enough_to_contradict_the_line(rng):
    study = agreement(*hooked(rng, HOOK[:, [0, 2]]), at=[100, 450], allowable_percent=5)
    assert [each.verdict for each in study.bias] == ["pass", "inconclusive"]
    assert "no sign of a curve" not in words(study)


def test_one_outlier_among_good_samples_does_not_block_a_level(rng):
    x, y = (values[:, 0] for values in Design(n=80).draw(rng))
    y[np.abs(x - 120).argmin()] += 60
    assert agreement(x, y, at=120, allowable=4).verdict == "pass"


def test_ten_points_show_a_parabola_and_fewer_are_said_to_be_too_few(rng):
    x = np.arange(10.0, 110, 10)
    assert agreement(x, x + (x - 55) ** 2 / 200 + rng.normal(0, 0.3, 10)).linearity.significant
    for n in (6, 10):
        assert "too few" in words(agreement(x[:n], x[:n] + np.sin(x[:n] ** 2))).split("Linearity")[1][:90]


@pytest.mark.parametrize("method", ["passing-bablok", "deming"])
def test_an_imprecise_method_on_a_narrow_range_does_not_fail(rng, method):
    studies = [agreement(*sodium(rng, 100, 0.5, 2.5), method, at=[135, 145], allowable=1) for _ in range(20)]
    assert np.mean([study.fit.slope for study in studies]) > 1.2
    assert {study.verdict for study in studies} == {"inconclusive"}
    assert all("duplicates by both methods" in words(study) for study in studies)
    assert sum("there is a proportional bias" in words(study) for study in studies) <= 2


def test_a_slope_that_imprecision_hides_does_not_pass(rng):
    level = rng.normal(140, 3, 2000)
    x, y = level + rng.normal(0, 0.3, 2000), 140 + 0.8 * (level - 140) + rng.normal(0, 1.8, 2000)
    (bias,) = agreement(x, y, at=146, allowable=1).bias  # The true bias is -1.2.
    assert max(-bias.low, bias.high) < 1
    assert (bias.verdict, bias.samples_needed) == ("inconclusive", None)


def test_known_errors_or_replicates_settle_it(rng):
    x, y = sodium(rng, 400, 0.5, 2.5, replicates=2)
    given = agreement(x[:, 0], y[:, 0], obliq.Deming(x_sd=0.5, y_sd=2.5), at=[135, 145], allowable=1)
    found = agreement(x, y, "deming", at=[135, 145], allowable=1)
    assert (given.verdict, given.error_ratio.value, given.error_ratio.source) == ("pass", 25, "given")
    assert (found.verdict, found.error_ratio.source) == ("pass", "replicates")
    assert found.error_ratio.value == pytest.approx(25, rel=0.3)
    assert "25 = error variance of y (y) over that of x (x); as given" in words(given)
    assert agreement(x, y, at=[135, 145], allowable=0.6).verdict == "inconclusive"


def test_sound_studies_pass_and_plain_biases_fail(rng):
    for _ in range(8):
        assert (
            agreement(
                *Design(n=60, sd=0, cv=0.03, levels=(5, 500)).draw(rng), at=[20, 300], allowable_percent=5
            ).verdict
            == "pass"
        )
        assert agreement(*sodium(rng, 80, 1, 1), at=[136, 144], allowable=2).verdict == "pass"
        assert agreement(*sodium(rng, 80, 1, 1, bias=4), at=[136, 144], allowable=2).verdict == "fail"


def long_table(rng, levels, spread, labels):
    true = np.tile(levels, 30) * np.exp(spread * rng.normal(size=30 * len(levels)))
    x, y = true * (1 + 0.01 * rng.normal(size=(2, len(true))))
    return {"id": np.repeat(np.arange(30), len(levels)), "label": np.tile(labels, 30), "x": x, "y": y}


@pytest.mark.parametrize(("levels", "spread"), [([140, 4.2, 100, 2.3], 0.1), ([140, 102], 0.03), ([30, 90], 0.6)])
def test_several_analytes_under_one_id_are_refused(rng, levels, spread):
    data = long_table(rng, levels, spread, list("abcd"[: len(levels)]))
    with pytest.raises(ObliqError, match=r"column 'label' \('a', 'b'.*`same_analyte=True`"):
        agreement("x", "y", sample="id", data=data)
    assert agreement("x", "y", sample="id", data=data, same_analyte=True).n == 30


@pytest.mark.parametrize(("name", "levels"), [("Analyte", [30, 30]), ("Test name", [140, 4.2])])
@pytest.mark.parametrize("sample", [None, "id"])
def test_a_column_that_says_it_holds_analytes_needs_no_ids(rng, name, levels, sample):
    data = long_table(rng, levels, 0.2, ["a", "b"])
    assert agreement("x", "y", data=data).n == 60
    with pytest.raises(ObliqError, match=f"column '{name}'"):
        agreement("x", "y", sample=sample, data={name: data["label"]} | data)
    assert agreement("x", "y", data=data | {"test": np.repeat([1, 2], 30), "analyte": ["K"] * 60}).n == 60


def test_a_column_of_units_names_the_unit(rng):
    data = long_table(rng, [100], 0.4, ["a"])
    assert agreement("x", "y", data=data | {"Units": ["U/L"] * 29 + [None]}).unit == "U/L"
    assert agreement("x", "y", data=data | {"unit": ["ICU", "ward"] * 15}).unit is None


def test_omitted_rows_are_shown_both_ways(rng, tmp_path):
    x, y = hooked(rng, HOOK)
    study = agreement(x, y, at=[100, 450], allowable_percent=5, omit=x > 400)
    assert (study.n, study.without_exclusions.bias) == (54, agreement(x, y, at=[100, 450], allowable_percent=5).bias)
    assert "left in, the verdict is fail" in overall_sentence(study)
    rows = [f"{a},{b}," for a, b in zip(x, y, strict=True)]
    (file := tmp_path / "a.csv").write_text("\n".join(["x,y,why", *rows[:30], "7,clot,short", *rows[30:]]))
    study = agreement("x", "y", data=file, omit="why")
    assert (study.n, study.without_exclusions) == (60, None)
    assert "no result. In 'a.csv', line 32" in study.notes[-1]


def test_the_total_error_may_differ_by_level():
    """The limit is 6 up to 100, 10% from 200, and at 150 half of each: 10.5."""
    x = np.array([20.0, 20, 100, 150, 150, 200, 400, 400])
    y = x + np.array([5.9, 6.1, -6.1, 10.4, 10.6, -19, 39, -41])
    study = agreement(x, y, at=[200, 100], total_error=[None, 6], total_error_percent=[10, None])
    assert study.total_error.n_within == 4
    assert "±10% at 200, ±6 at 100" in words(study)


@pytest.mark.parametrize("levels", [[100, 100], [100, 90, 80], [100] * 6])
def test_visits_of_one_patient_go_on_working(rng, levels):
    data = long_table(rng, levels, 0.4, np.arange(len(levels)))
    data |= {"remark": np.where(data["x"] > 100, "high", "low"), "ward": data["id"] % 3, "short": [1]}
    assert agreement("x", "y", sample="id", data=data).n == 30


def test_replicates_that_disagree_are_flagged(rng):
    x, y = (values.round(1) for values in Design(n=40, sd=0, cv=0.02, replicates=2).draw(rng))
    x[7], y[7] = (275, 277), (370.8, 181.0)
    study = agreement(x, y)
    assert [(each.row, each.replicates_of, each.replicates) for each in study.outliers] == [(7, "y", (370.8, 181.0))]
    assert "replicates from 181 to 370.8" in words(study)


@pytest.mark.parametrize(("n", "count"), [(60, 9), (60, 12), (400, 70), (5000, 900)])
def test_every_outlier_is_counted(rng, n, count):
    x, y = (values[:, 0] for values in Design(n=n).draw(rng))
    y[:count] += 60
    assert {each.row for each in agreement(x, y, interval="robust").outliers} == set(range(count))


def test_whole_numbers_hide_no_bias(rng):
    x, y = (values[:, 0].round() for values in sodium(rng, 300, 0.7, 0.7, bias=0.4))
    study = agreement(x, y, at=140, allowable=0.15)
    assert study.fit.bias(140).value == 0
    assert study.bias[0].value == pytest.approx(np.mean(y - x), abs=0.02)
    assert (study.bias[0].low, study.bias[0].high) == pytest.approx(study.difference.mean_ci, abs=0.03)
    assert study.verdict == "fail"
    assert (study.tests.slope.ci, study.tests.intercept.ci) == (study.fit.slope_ci, study.fit.intercept_ci)
    assert "no constant bias" not in words(study)


def test_a_limit_of_agreement_has_an_interval_at_any_size(rng):
    found = agreement(*Design(n=2980).draw(rng), "deming").difference
    reach = stats.nct.interval(0.95, 2899, stats.norm.ppf(0.975) * math.sqrt(2900))
    # SciPy has no quantile at 2,980, so it is scaled from 2,900.
    margins = (np.array(reach) / math.sqrt(2900) - stats.norm.ppf(0.975)) * math.sqrt(2900 / 2980) * found.sd
    assert np.subtract(found.limits_ci[1], found.limits[1]) == pytest.approx(margins, rel=0.01)


def test_a_unit_settles_that_a_large_bias_is_real(rng):
    x, y = Design().draw(rng)
    with pytest.raises(ObliqError, match="name it with `unit`"):
        agreement(x, 3.4 * y)
    study = agreement(x, 30 * y, unit="µg/m³", allowable_percent=20)
    assert (study.verdict, study.unit) == ("fail", "µg/m³")


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("old,new\nppb,ppb", "ppb"),
        ("old,new\n10^9/L,10^9/L", "10^9/L"),
        ("old (mg/dL),new (mg/dL)", "mg/dL"),
        ("old,new\nGlucose,Glucose", None),
        ("old (serum),new (serum)", None),
        ("old,new\nng/mL,µg/L", None),
    ],
)
def test_the_unit_comes_from_the_header(header, unit):
    text = header + "".join(f"\n{k},{k + k % 3 / 10}" for k in range(5, 17))
    table = obliq.open_table(text.encode())
    assert agreement(*table.names, data=table).unit == unit


def test_limits_may_differ_by_level_and_the_worst_verdict_holds(rng):
    x, y = Design(n=200, bias=3).draw(rng)
    study = agreement(x, y, at=[60, 120, 300], allowable=[1, None, None], allowable_percent=[None, 5, None])
    assert [(each.allowable, each.verdict) for each in study.bias] == [(1, "fail"), (6, "pass"), (None, None)]
    assert overall_sentence(study) == "y does not agree with x: the bias at 60 is beyond what is allowed."
    assert agreement(x, y).verdict is None
    with pytest.raises(ObliqError, match="one for each level"):
        agreement(x, y, at=[60, 120], allowable=[1, 2, 3])


def test_one_analyte_in_two_spellings_is_one_study(rng):
    x = rng.uniform(50, 300, 60)
    table = {"x": x, "y": x + rng.normal(size=60), "analyte": ["Glucose"] * 50 + ["glucose "] * 10}
    assert obliq.agreement("x", "y", data=table).n == 60
