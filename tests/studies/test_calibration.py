"""calibrate: its numbers against the textbook's matrices, its reading of tables, and simulated rates."""

import math
import pickle

import numpy as np
import pytest
from scipy import optimize, stats
from simulated_calibration import rates

import obliq
from obliq import ObliqError, YOnX, York, calibrate

LEVELS = np.repeat([1.0, 2, 5, 10, 20, 50], 3)
WITH_BLANKS = np.repeat([0.0, 1, 2, 5, 20, 50], 3)
NAN = math.nan


@pytest.fixture
def even(rng):
    return 3 + 40 * LEVELS + rng.normal(0, 4, 18)


@pytest.fixture
def relative(rng):
    return 3 + 40 * LEVELS * rng.normal(1, 0.04, 18)


def weighted(columns, y, weights):
    """The coefficients, their covariance and the residual sum of squares."""
    design = np.column_stack(columns) * np.sqrt(weights)[:, None]
    found = np.linalg.lstsq(design, y * np.sqrt(weights))[0]
    squares = ((y * np.sqrt(weights) - design @ found) ** 2).sum()
    return found, np.linalg.inv(design.T @ design) * squares / (len(y) - len(found)), squares


def numbers(each):
    return [each.value, each.se, each.low, each.high]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("level", [0.9, 0.99])
def test_even_limits_are_those_of_din_32645(even, level, sign):
    study, line = calibrate(LEVELS, sign * even, "y-on-x", level=level), stats.linregress(LEVELS, even)
    spread = ((LEVELS - LEVELS.mean()) ** 2).sum()

    def sd(x):
        return line.stderr * math.sqrt(spread * (1 + 1 / 18) + (x - LEVELS.mean()) ** 2) / line.slope

    critical = stats.t.ppf(level, 16) * sd(0)
    quantified = optimize.brentq(lambda x: x - 3 * stats.t.ppf(0.5 + level / 2, 16) * sd(x), 0, 50)
    found = study.critical_value, study.detection_limit, study.quantification_limit
    assert found == pytest.approx((critical, 2 * critical, quantified), rel=1e-9)


@pytest.mark.parametrize("through", [None, (0, 3)])
@pytest.mark.parametrize("power", [0, 1, 2])
def test_straightness_is_that_of_nested_models(relative, power, through):
    y, weights = relative + 0.02 * LEVELS**2, LEVELS**-power
    study = calibrate(LEVELS, y, YOnX(weights=[None, "1/x", "1/x2"][power]), through=through)
    line = [LEVELS] if through else [LEVELS**0, LEVELS]
    means = [1.0 * (level == LEVELS) for level in np.unique(LEVELS)]
    for test, larger in ((study.lack_of_fit, means), (study.curvature, [*line, LEVELS**2])):
        small, large = (weighted(columns, y - 3, weights)[2] for columns in (line, larger))
        df = len(larger) - len(line), 18 - len(larger)
        assert test.df == df
        assert test.p_value == pytest.approx(stats.f.sf((small - large) / df[0] / (large / df[1]), *df), rel=1e-7)


def test_a_curve_and_a_bad_level_are_told_apart(even):
    assert calibrate(LEVELS, even).linearity == "ok"
    curved, stray = calibrate(LEVELS, even - 0.1 * LEVELS**2), calibrate(LEVELS, even + 40 * (LEVELS == 5), "y-on-x")
    assert (curved.linearity, stray.linearity) == ("curved", "lack of fit")
    assert "curvature" in curved.notes[0]
    assert "lack of fit" in stray.notes[0]


@pytest.mark.parametrize("power", [0, 2])
def test_unknowns_and_their_covariance_follow_the_delta_method(relative, power):
    method = YOnX(weights="1/x2" if power else None)
    study = calibrate(LEVELS, relative, method, unknowns=[400, [900, 910, 905], 1500])
    (a, b), covariance, squares = weighted([LEVELS**0, LEVELS], relative, LEVELS**-power)
    x = (np.array([400, 905, 1500]) - a) / b
    slopes = np.column_stack([x**0, x])
    expected = (slopes @ covariance @ slopes.T + np.diag(squares / 16 * x**power / [1, 3, 1])) / b**2
    assert study.covariance == pytest.approx(expected, rel=1e-9)
    assert numbers(study.unknowns[1]) == pytest.approx(numbers(study.fit.band_x(905, repeats=3)), rel=1e-9)
    back = (relative - a) / b
    assert [each.error_percent for each in study.standards] == pytest.approx(100 * (back / LEVELS - 1))


def test_covariance_under_chosen_weights_is_near_that_of_the_named_ones(rng):
    x = np.repeat(LEVELS, 20)
    y = 40 * x * rng.normal(1, 0.04, len(x))
    chosen, named = (calibrate(x, y, each, [200, 900, 1900]) for each in (None, YOnX(weights="1/x2")))
    assert chosen.covariance == pytest.approx(named.covariance, rel=0.25)


def test_weights_are_chosen_and_explained(even, relative):
    assert calibrate(LEVELS, even).to_dict()["unknowns"] == []
    alike = 40 * LEVELS + np.tile([-3, 1, 2], 6)
    assert calibrate(LEVELS, alike, unknowns=99).unknowns == calibrate(LEVELS, alike, "y-on-x", 99).unknowns
    study = calibrate(LEVELS, relative)
    assert (study.weights, study.fit.parameters) == ("1/x2", {"weights": "1/x2"})
    assert "grows about in proportion to x" in study.weights_reason
    assert "1/x2 weights chosen" in calibrate(LEVELS, relative, "y-on-x").notes[0]
    assert calibrate(LEVELS, even, "y-on-x").notes == ()


def test_scatter_that_rises_only_at_the_top_is_allowed_for():
    x = np.repeat([0.0, 1, 2, 5, 10, 50], 3)
    y = x + np.tile([-1, 0, 1], 6) * np.repeat([0.7, 0.7, 0.4, 0.3, 0.3, 1.6], 3)
    study = calibrate(x, y, unknowns=[2, 50])
    assert study.weights == "even"
    assert study.unknowns[1].se > 1.5 * study.unknowns[0].se


@pytest.mark.parametrize("method", [None, YOnX(weights="1/x2")])
@pytest.mark.parametrize("blanks", [[0, 0, 0], [0.1, -0.2, 0.15], [1e-9, 0, -1e-9]])
def test_blanks_take_the_weight_of_the_lowest_standard(rng, method, blanks):
    y = np.concatenate([blanks, 40 * WITH_BLANKS[3:] * rng.normal(1, 0.04, 15)])
    study = calibrate(WITH_BLANKS, y, method, unknowns=[0.0, -1.0])
    expected = weighted([y**0, WITH_BLANKS], y, np.maximum(WITH_BLANKS, 1) ** -2)[0]
    assert [study.fit.intercept, study.fit.slope] == pytest.approx(expected)
    assert 0.005 < study.critical_value < study.detection_limit < study.quantification_limit < 1
    assert min(each.se for each in study.unknowns) > 0.002
    assert ("the blanks" in study.limits_basis) == any(blanks)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_units_do_not_matter(relative, factor):
    plain, scaled = (calibrate(LEVELS * k, relative / k, unknowns=[45 / k, 1900 / k]) for k in (1, factor))
    assert scaled.quantification_limit == pytest.approx(factor * plain.quantification_limit, rel=1e-7)
    assert scaled.covariance / factor**2 == pytest.approx(plain.covariance, rel=1e-7)


def test_a_limit_that_is_never_reached_is_infinite(rng):
    study = calibrate(LEVELS, LEVELS * np.tile([0.7, 1, 1.3], 6), unknowns=20)
    assert study.quantification_limit == math.inf
    assert study.unknowns[0].marks == ("below quantification limit",)
    assert "not reached" in str(study)


def test_marks(even):
    limits = calibrate(LEVELS - 1, even, "y-on-x")
    at = [-3, -0.01, 1.01 * limits.critical_value, 1.01 * limits.detection_limit, 10, 49, 49.1, NAN]
    study = calibrate(LEVELS - 1, even, "y-on-x", [*limits.fit.predict(at), [400, 800]])
    assert [each.marks for each in study.unknowns] == [
        ("not detected", "below the standards"),
        ("not detected",),
        ("below detection limit",),
        ("below quantification limit",),
        (),
        (),
        ("above the standards",),
        ("no reading",),
        ("replicates disagree",),
    ]


def test_uncertain_standards_and_readings(even):
    x, y, errors = [*LEVELS[::3], NAN, NAN], [*even[::3], 500, 500], [4, 4, 4, 6, 8, 8, 1, NAN]
    study = calibrate(x, y, York(x_sd=0.05, y_sd=2 * np.array(errors), sigma=2))
    line = obliq.fit(x[:6], y[:6], York(x_sd=0.025, y_sd=errors[:6]))
    between = np.interp(line.predict_x(500), [10, 20], [6, 8])
    assert numbers(study.unknowns[0])[:2] == pytest.approx(numbers(line.band_x(500, y_sd=1))[:2])
    assert study.unknowns[1].se == pytest.approx(line.band_x(500, y_sd=between).se)
    assert study.critical_value == pytest.approx(1.644854 * math.hypot(4, line.intercept_se) / line.slope)
    assert any("share that error" in note for note in calibrate(LEVELS, even, York(x_sd=0.05, y_sd=4)).notes)
    assert calibrate(LEVELS, even, York(x_sd=0, y_sd=4)).notes == ()


def test_standards_from_one_stock(even):
    """An error of 2 % in the stock is one of 2 % in every unknown, and correlates them almost fully."""
    x, stock, own = [NAN, *LEVELS, NAN], 0.02**2 * np.outer(LEVELS, LEVELS), 0.4**2 * np.eye(18)
    y = [1000, *(3 + 40 * LEVELS + (even - 3 - 40 * LEVELS) / 10), 1800]
    study = calibrate(x, y, obliq.GLS(x_cov=stock, y_cov=own))
    values = np.array([each.value for each in study.unknowns])
    assert study.covariance == pytest.approx(0.02**2 * np.outer(values, values), rel=0.01)
    assert numbers(study.unknowns[0]) == pytest.approx(numbers(study.fit.band_x(1000, y_sd=0.4)))
    whole = obliq.GLS(x_cov=np.pad(stock, 1), y_cov=np.diag([9.0, *np.diag(own), 0.16]))
    assert calibrate(x, y, whole).unknowns[0].se == pytest.approx(study.fit.band_x(1000, y_sd=3).se)
    with pytest.raises(ObliqError, match="is for 17 rows, but there are 18 standards"):
        calibrate(x, y, obliq.GLS(x_cov=0, y_cov=own[1:, 1:]))


def test_understated_errors_are_scaled_up(even):
    study = calibrate(LEVELS, even, York(x_sd=0, y_sd=0.5), 500, interval="scaled")
    assert numbers(study.unknowns[0]) == pytest.approx(numbers(calibrate(LEVELS, even, "y-on-x", 500).unknowns[0]))


def test_logarithmic_axes(relative):
    study = calibrate([*LEVELS, NAN, NAN], [*relative, 400, 420], sample=[None] * 18 + ["a", "a"], log="xy")
    line = obliq.fit(LEVELS, relative, "y-on-x", log="xy", interval="exact")
    assert numbers(study.unknowns[0]) == pytest.approx(numbers(line.band_x(math.sqrt(400 * 420), repeats=2)))
    assert math.isnan(study.detection_limit)


def test_negative_standards_have_no_lower_limits(even):
    study = calibrate(LEVELS - 30, even, unknowns=400)
    assert (study.weights, study.unknowns[0].marks, math.isnan(study.critical_value)) == ("even", (), True)


def test_one_table_gives_what_its_parts_do(even, relative):
    table = {
        "analyte": ["Pb"] * 22 + ["Cd"] * 19 + ["Hg", None],
        "x": [*LEVELS, NAN, NAN, NAN, 7, *LEVELS, NAN, NAN, NAN],
        "y": [*relative, 400, 410, 9999, 1, *even, 700, 5, 5],
        "id": ["std"] * 18 + ["a", "a", "a", "std"] + ["std"] * 18 + ["a", "a", "b"],
        "why": [""] * 20 + ["spilt", "air"] + [""] * 21,
    }
    found = calibrate("x", "y", data=table, by="analyte", sample="id", omit="why")
    assert (list(found), list(found.refusals)) == (["Pb", "Cd"], ["Hg"])
    assert found["Pb"].unknowns == calibrate(LEVELS, relative, unknowns={"a": [400, 410]}).unknowns
    assert found["Cd"].unknowns == calibrate(LEVELS, even, unknowns={"a": 700}).unknowns
    assert [(each.place, each.reason) for each in found["Pb"].excluded] == [("row 21", "spilt"), ("row 22", "air")]
    assert "row 43" in found.notes[0]
    assert found.to_frame()["analyte"].to_list() == ["Pb", "Cd"]
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_one_analyte_in_two_spellings_is_one_calibration(even):
    table = {"x": LEVELS, "y": even, "analyte": ["Sodium", "sodium ", "SODIUM"] * 6}
    assert calibrate("x", "y", data=table).fit.n == 18
    with pytest.raises(ObliqError, match="'K', 'Na'"):
        calibrate("x", "y", data=table | {"analyte": ["Na", "NA", "K"] * 6})


def test_a_bootstrap_takes_its_resamples_and_seed(even):
    settings = {"interval": "bootstrap", "resamples": 199, "rng": 5}
    expected = obliq.fit(LEVELS, even, "y-on-x", **settings)
    assert calibrate(LEVELS, even, "y-on-x", **settings).fit.slope_ci == expected.slope_ci


def test_replicates_in_columns_equal_replicates_in_rows(relative):
    wide = calibrate([*LEVELS[::3], NAN], np.vstack([relative.reshape(6, 3), [400, NAN, 410]]))
    assert numbers(wide.unknowns[0]) == numbers(calibrate(LEVELS, relative, unknowns=[[400, 410]]).unknowns[0])


def test_kinds_say_which_rows_are_standards(even):
    study = calibrate([*LEVELS, 10, 0], [*even, 400, 700], kind=["Cal"] * 18 + ["QC", "Sample"], standard="cal")
    assert [each.value for each in study.unknowns] == pytest.approx(calibrate(LEVELS, even).fit.predict_x([400, 700]))


def test_a_replicate_without_its_x_is_pointed_out():
    study = calibrate([1, NAN, 2, 3, 4], [1, 1.1, 2, 3.1, 3.9], sample=["s1", "s1", "s2", "s3", "s4"])
    assert any("'s1'" in note for note in study.notes)


@pytest.mark.parametrize(
    ("x", "y", "note"),
    [([1, 2, 3, 4], [2, 4, 6, 8], "exactly on the line"), ([1, 2, 3, 4], [5, 1, 6, 3], "cannot be told from 0")],
)
def test_degenerate_standards_are_pointed_out(x, y, note):
    study = calibrate(x, y, unknowns=[5, 4])
    assert note in study.notes[0]
    assert note in study.to_html()


@pytest.mark.parametrize(
    ("x", "y", "keywords", "cause"),
    [
        ([1, 2], [1, 2], {}, "only 2 readings"),
        ([NAN, NAN], [1, 2], {}, "no standards"),
        ([0, 0, 0], [1, 2, 3], {"through": (1, 9)}, "are blanks"),
        ([1, 2, 3], [5, 5, 5], {}, "do not change"),
        ([1, 2, 3, NAN], [1, 2, 4, math.inf], {}, "infinite in row 4"),
        ([1, 2, 3], [1, 2, 4], {"unknowns": "column"}, "leave x empty"),
        ([1, 2, 3], [1, 2, 4], {"unknowns": [1], "by": [1, 1, 1]}, "in the table"),
        ([1, 2, 3], [1, 2, 4], {"weights": "1/x"}, "YOnX"),
        ([1, 2, 3], [1, 2, 4], {"counts": [2, 2, 2]}, "each reading.*Leave out `counts`"),
        ([1, 2, 3], [1, 2, 4], {"cluster": [1, 1, 2]}, "`by`.*Leave out `cluster`"),
        ([1, 2, 3], [1, 2, 4], {"time": [1, 2, 3]}, "Leave out `time`"),
        ([1, 2, 3, NAN], [1, 2, 4, "<5"], {}, "instrument's own reading"),
        ([1, 2, 3, NAN], [1, 2, 4, "<5"], {"method": "intrinsic-scatter"}, "instrument's own reading"),
        ([1, 2, 3], [1, 2, 4], {"method": obliq.IntrinsicScatter(y_upper_limit=[1, 0, 0])}, "takes no upper"),
        ([1, 2, 3], [1, 2, 4], {"level": 0.3}, "above 0.5"),
        ([1, 2, 3], [1, 2, 4], {"interval": None}, "needs the line's uncertainty"),
        ([1, 2, 3], [1, 2, 4], {"kind": ["a"] * 3, "standard": "b"}, "No row is of the kind 'b'"),
        ([1, 2, 3], [1, 2, 4], {"sample": ["a"]}, "differ in length"),
        ([1, 2, 3, 4], [1, 2, 4, NAN], {"missing": "raise"}, "missing in row 4"),
        (np.arange(100_001.0), np.arange(100_001.0), {}, "at most 100,000"),
    ],
)
def test_refusals(x, y, keywords, cause):
    with pytest.raises(ObliqError, match=cause):
        calibrate(x, y, **keywords)


@pytest.mark.parametrize("error", ["even", "constant CV"])
def test_coverage_at_both_ends(error):
    found = rates([1, 2, 4, 8, 16, 32], 3, error, 100)
    assert 92 < found.covers_lowest < 98
    assert 92 < found.covers_top < 98


@pytest.mark.parametrize(("method", "first"), [(None, 0), (YOnX(weights="1/x2"), 1)])
def test_few_blanks_are_detected_when_the_error_has_a_floor(method, first):
    found = rates([first, 3, 10, 30, 100, 300], 3, "floor and CV", 100, method)
    assert 2 < found.blanks_detected < 8
    assert found.detects_at_limit > 90


@pytest.mark.parametrize("settings", [{}, {"through": (0, 3)}, {"log": "xy"}])
def test_errors_that_unknowns_share_are_propagated(rng, settings):
    """One blank is taken from every reading, and the unknowns share a drift. The truth is from finite differences."""
    truth, names = np.array([25.0, 1, 2, 5, 10, 20, 50, 8, 8, 40]), ["a", *"ssssss", "b", "b", "c"]
    is_unknown = np.array(names) != "s"
    x, y = np.where(is_unknown, NAN, truth), 3 + 40 * truth - 3 * ("log" in settings)
    y_cov = np.diag(rng.uniform(0.5, 2, 10)) + 25 + 4 * np.outer(is_unknown, is_unknown)
    x_cov = np.diag(1e-4 * ~is_unknown)

    def study(x, y):
        method = obliq.GLS(x_cov=x_cov, y_cov=y_cov)
        return calibrate(x, y, method, sample=names, interval="analytic", **settings)

    def values(x, y):
        return np.array([each.value for each in study(x, y).unknowns])

    found, steps = study(x, y), 1e-5 * np.eye(10)
    on_x, on_y = (np.array([values(x + k * h, y + (1 - k) * h) - values(x, y) for h in steps]) / 1e-5 for k in (1, 0))
    expected = on_x.T @ x_cov @ on_x + on_y.T @ y_cov @ on_y
    assert found.covariance == pytest.approx(expected, rel=1e-3)
    widths = [each.high - each.low for each in found.unknowns]
    assert widths == pytest.approx(2 * 1.96 * np.sqrt(np.diag(expected)), rel=2e-3)


def test_many_unknowns_are_read_as_each_is_alone(relative):
    readings = [[value] * (1 + k % 3) for k, value in enumerate(np.linspace(0, 2500, 601))]
    many, few = (calibrate(LEVELS, relative, unknowns=each).unknowns for each in (readings, readings[::100]))
    assert np.array([*map(numbers, many[::100])]) == pytest.approx(np.array([*map(numbers, few)]), rel=1e-9)


def test_an_unknown_without_a_reading_has_no_numbers(even):
    study = calibrate(LEVELS, even, "y-on-x", {"lost": NAN, "a": 100, "b": 200})
    assert np.isnan(numbers(study.unknowns[0])).all()
    assert study.covariance[1:, 1:] == pytest.approx(calibrate(LEVELS, even, "y-on-x", [100, 200]).covariance)


def test_single_readings_whose_scatter_grows_are_covered_at_the_top():
    assert rates([0, 1, 2, 5, 10, 20, 50], 1, "√x", 200).covers_top > 93


def test_a_single_blank_is_no_replicate_of_the_lowest_standard():
    assert rates([0, 2, 10, 50, 100, 200], 1, "constant CV", 50).covers_lowest > 95


@pytest.mark.parametrize("weights", ["1/x", np.ones(18)])
def test_the_quantification_limit_keeps_its_promise_under_unsuitable_weights(relative, weights):
    study = calibrate(LEVELS, relative, YOnX(weights=weights))
    (found,) = calibrate(
        LEVELS, relative, YOnX(weights=weights), study.fit.predict(study.quantification_limit)
    ).unknowns
    assert (found.high - found.low) / 2 < 1.02 * found.value / 3


def test_intrinsic_scatter_calibrates(even):
    """York's note on overdispersion leads there."""
    study = calibrate(LEVELS, even, method := obliq.IntrinsicScatter(x_sd=0.01, y_sd=1), 500)
    assert study.unknowns[0].se == pytest.approx(obliq.fit(LEVELS, even, method).band_x(500, observation=True).se)


def test_falling_readings_with_a_constant_cv(rng):
    """They scatter most at 0, where even scatter would detect 15 % of blanks."""
    x, found = np.repeat([1.0, 2, 4, 6, 8, 10], 3), []
    for _ in range(60):
        y, low, blank = (rng.normal(1, 0.02, 18) * (1 - 0.09 * at) for at in (x, 1, 0))
        study = calibrate(x, y, unknowns=[*low, *blank])
        covers = [each.low < 1 < each.high for each in study.unknowns[:18]]
        found.append([covers, [each.value > study.critical_value for each in study.unknowns[18:]]])
    covered, detected = np.mean(found, axis=(0, 2))
    assert 0.92 < covered < 0.98
    assert detected < 0.08
