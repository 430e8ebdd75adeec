"""The tests between groups, against smatr's numbers, their definitions worked on the points, and simulation."""

import json
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import ROOT
from pytest import approx  # noqa: PT013
from simulated_groups import SLOPE, groups_on_a_line

import obliq
from obliq import ObliqError, compare_groups
from obliq.show.figures.page import offscreen_axes, to_bytes

GENERATED = ROOT / "tests" / "reference" / "generated"
LEAVES = ROOT / "examples" / "simulated_leaves.csv"
both_methods = pytest.mark.parametrize("method", ["sma", "orthogonal"])


def numbers(found):
    tests = found.slopes_equal, found.elevation, found.shift
    statistics = [statistic for test in tests for statistic in (test.statistic, test.verdict_statistic)]
    return [found.common_slope, *found.common_slope_ci, *statistics]


def assert_matches(got, wanted, rtol):
    if isinstance(wanted, dict):
        for key, value in wanted.items():
            assert_matches(got[key], value, rtol)
    else:
        assert got == approx(wanted, rel=rtol, abs=0)


@pytest.mark.parametrize("case", json.loads((GENERATED / "groups.json").read_text()), ids=lambda case: case["id"])
def test_smatr(case):
    keywords = {"by": case["group"], "test_slope": case["test_slope"], "level": case["level"]}
    keywords["data"] = GENERATED / "data" / case["data"]
    found = compare_groups(case["x"], case["y"], case["method"], **keywords)
    numbers = found.to_dict() | {"common_slope_ci": found.published_common_slope_ci}
    assert_matches(numbers, case["expect"], case["rtol"])
    exact = compare_groups(case["x"], case["y"], case["method"], interval="exact", **keywords)
    assert_matches(exact.to_dict(), case["expect"], case["rtol"])
    assert exact.slopes_equal.verdict_p_value == exact.slopes_equal.p_value
    assert exact.shift.verdict_p_value == exact.shift.small_sample_p_value


@both_methods
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x, y: (x, 2 * y), "slopes differ"),
        (lambda x, y: (x, y + 2), "parallel lines"),
        (lambda x, y: (x + 2, y + 2 * SLOPE), "different places"),
        (lambda x, y: (x, y), "and a place on it"),
    ],
)
def test_each_difference_is_found(rng, method, change, words):
    x, y, labels = groups_on_a_line(rng, method, [60, 60, 60], noise=0.2)
    x[labels == 1], y[labels == 1] = change(x[labels == 1], y[labels == 1])
    found = compare_groups(x, y, method, by=labels, level=0.99)
    assert words in found.verdict
    assert found.slopes_differ == (words == "slopes differ") == ("no meaning" in str(found))


@both_methods
def test_the_highest_of_several_peaks_is_found(rng, method):
    for _ in range(10):
        labels = np.repeat(np.arange(5), rng.integers(4, 30, 5))
        x = rng.normal(size=len(labels))
        y = rng.uniform(0.6, 2, 5)[labels] * x + rng.normal(size=len(x)) * 10 ** rng.uniform(-2.5, -1, 5)[labels]
        trials, cost = np.linspace(0.5, 2.2, 20_001)[:, None], 0
        for k in range(5):
            u, v = (values[labels == k] - values[labels == k].mean() for values in (x, y))
            across, along = v - trials * u, v + trials * u if method == "sma" else u + trials * v
            cost -= len(u) * np.log(1 - (across * along).sum(1) ** 2 / (across**2).sum(1) / (along**2).sum(1))
        assert compare_groups(x, y, method, by=labels).common_slope == approx(trials[cost.argmin(), 0], abs=1e-4)


@pytest.mark.parametrize(("method", "twin"), [("sma", -SLOPE), ("orthogonal", -1 / SLOPE)])
def test_a_slope_is_not_taken_for_its_twin(rng, method, twin):
    x, y, labels = groups_on_a_line(rng, method, [30], noise=0.2)
    other = (x, -y) if method == "sma" else (-y, x)
    found = compare_groups([*x, *other[0]], [*y, *other[1]], method, by=[*labels, *labels + 1], test_slope=twin)
    assert found.slopes_equal.p_value < 1e-10
    assert found.all_slopes_equal_value.p_value < 1e-10
    assert found.each_slope_equals_value["0"].p_value < 1e-10 < 0.01 < found.each_slope_equals_value["1"].p_value


@both_methods
@pytest.mark.parametrize("interval", ["exact", "robust"])
def test_offsets_units_and_reflection_cost_no_digits(rng, method, interval):
    compare_groups = partial(obliq.compare_groups, interval=interval)
    x, y, labels = groups_on_a_line(rng, method, [20, 25, 30])
    x, y = np.round(x * 1024) / 1024, np.round(y * 1024) / 1024
    slope, low, high, *statistics = plain = numbers(compare_groups(x, y, method, by=labels))
    assert numbers(compare_groups(x + 2**40, y - 2**41, method, by=labels)) == approx(plain, rel=1e-11)
    assert numbers(compare_groups(x * 1e-120, y * 1e-120, method, by=labels)) == approx(plain, rel=1e-11)
    assert numbers(compare_groups(x, -y, method, by=labels)) == approx([-slope, -high, -low, *statistics], rel=1e-11)
    if method == "sma":
        steep = numbers(compare_groups(x * 1e-90, y * 1e90, method, by=labels))
        assert steep == approx([slope * 1e180, low * 1e180, high * 1e180, *statistics], rel=1e-11)


def test_a_steep_major_axis_keeps_its_digits(rng):
    x, y, labels = groups_on_a_line(rng, "orthogonal", [20, 25, 30])
    steep, level = (compare_groups(*xy, "orthogonal", by=labels) for xy in ((x, 1e12 * y), (1e12 * y, x)))
    assert steep.common_slope * level.common_slope == approx(1, rel=1e-12)
    assert steep.slopes_equal.statistic == approx(level.slopes_equal.statistic, rel=1e-10)


@both_methods
def test_pairs_are_the_tests_of_two_groups_with_holms_adjustment(rng, method):
    x, y, labels = groups_on_a_line(rng, method, [20, 25, 30])
    y += 0.5 * labels
    pairs = compare_groups(x, y, method, by=labels).pairs
    for pair in pairs:
        rows = np.isin(labels, [int(pair.first), int(pair.second)])
        alone = compare_groups(x[rows], y[rows], method, by=labels[rows])
        for name in ("slopes_equal", "elevation", "shift"):
            test, of_pair = getattr(alone, name), getattr(pair, name)
            wanted = test.statistic, getattr(test, "small_sample_p_value", test.p_value)
            assert (of_pair.statistic, of_pair.p_value) == approx(wanted, rel=1e-9)
    (a, first), (b, second), (c, third) = sorted((p.elevation.p_value, p.elevation.adjusted_p_value) for p in pairs)
    assert [first, second, third] == approx([3 * a, max(3 * a, 2 * b), max(3 * a, 2 * b, c)])


def test_the_keywords_of_fit(rng):
    x, y, labels = groups_on_a_line(rng, "sma", [20, 25])
    counts = rng.integers(0, 4, len(x))
    table = {"x": 10**x, "y": 10**y, "g": labels, "k": counts}
    found = compare_groups("x", "y", "sma", by="g", data=table, counts="k", log="xy", interval="exact", level=0.8)
    x, y, labels = (np.repeat(values, counts) for values in (x, y, labels))
    assert numbers(found) == approx(
        numbers(compare_groups(x, y, "sma", by=labels, interval="exact", level=0.8)), rel=1e-9
    )
    x, y, group = x[labels == 1], y[labels == 1], found.groups["1"]
    assert group.fit.slope_ci == approx(obliq.fit(x, y, "sma", interval="exact", level=0.8).slope_ci)
    assert group.common_intercept == approx(y.mean() - found.common_slope * x.mean())


def test_groups_that_cannot_be_tested_are_left_out_by_name(rng):
    x, y, labels = groups_on_a_line(rng, "sma", [20, 25])
    extra = {
        "one": [(1, 2)],
        "two": [(1, 2), (2, 5)],
        "exact": [(1000.1, 0.3), (1000.2, 0.6), (1000.3, 0.9), (1000.7, 2.1)],
        "flat": [(1, 2), (2, 2), (3, 2)],
        "empty": [(np.nan, 1)],
        None: [(1, 9), (2, 3)],
    }
    more_x, more_y, more = zip(*((*point, label) for label, points in extra.items() for point in points), strict=True)
    found = compare_groups([*x, *more_x], [*y, *more_y], "sma", by=[*map(str, labels), *more])
    assert numbers(found) == numbers(compare_groups(x, y, "sma", by=labels))
    assert (found.n, found.n_dropped) == (45, 3)
    assert [found.groups[label].status for label in ("one", "two", "empty")] == ["too few points"] * 3
    assert (found.groups["exact"].status, found.groups["flat"].status) == ("no scatter", "constant y")
    assert "Left out of the tests for fewer than 3 complete points: 'empty', 'one', 'two'." in found.notes
    assert "no scatter" in str(found)


def test_round_clouds_leave_the_slope_unbounded(rng):
    found = compare_groups(*rng.normal(size=(2, 12)), "orthogonal", by=[0, 1] * 6, level=0.999)
    assert found.common_slope_ci == (-np.inf, np.inf)
    assert all(words in " ".join(found.notes) for words in ("trend is weak", "interval is unbounded"))


def test_many_groups_are_not_paired(rng):
    x, y, labels = groups_on_a_line(rng, "sma", [12] * 300)
    found = compare_groups(x, y, "sma", by=labels, interval=None)
    assert (found.pairs, found.slopes_equal.df) == ((), 299)
    assert found.common_slope == approx(SLOPE, abs=0.05)
    assert "first 50 of 300" in str(found)
    assert len(obliq.plot.groups(x, y, "sma", by=labels, ax=offscreen_axes()).collections[-1].get_segments()) == 300


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cluster": range(8), "interval": "exact"}, "cannot allow for `cluster`"),
        ({"through": (0, 0)}, "takes no `through`"),
        ({"by": None}, "`by` is None"),
        ({"by": ["a"] * 8}, "only 'a' has"),
        ({"by": range(8)}, "none has.*fewer than 3"),
        ({"test_slope": 0}, "cannot be"),
        ({"test_slope": np.nan}, "test_slope"),
        ({"log": "xy"}, "y is not positive in .*: -1"),
        ({"by": [0, 0, 0, None, 1, 1, 1, 1], "missing": "raise"}, "is missing in"),
        ({"x": range(10_001), "y": range(10_001), "by": range(10_001)}, "at most 10,000"),
    ],
)
def test_refusals(change, message):
    given = {"x": range(1, 9), "y": [1, 3, 2, 5, -1, 7, 6, 9], "method": "sma", "by": [0] * 4 + [1] * 4}
    with pytest.raises(ObliqError, match=message):
        compare_groups(**given | change)


def test_the_figure_is_in_the_original_units():
    keywords = {"by": "site", "data": LEAVES, "log": "xy"}
    found = compare_groups("mass", "area", "sma", **keywords)
    ax = obliq.plot.groups("mass", "area", "sma", ax=offscreen_axes(), **keywords)
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "mass")
    drawn = np.concatenate([points.get_offsets() for points in ax.collections])
    np.testing.assert_allclose(drawn, np.loadtxt(LEAVES, delimiter=",", skiprows=1, usecols=(1, 2)))
    for group, own, common in zip(found.groups.values(), ax.lines[::2], ax.lines[1::2], strict=True):
        assert own.get_ydata() == approx(group.fit.predict(own.get_xdata()))
        assert common.get_ydata() == approx(10**group.common_intercept * common.get_xdata() ** found.common_slope)


def test_labels_stay_text(rng):
    x, y, labels = groups_on_a_line(rng, "sma", [10, 10, 10])
    names = ["$\\frac$", "<b>\x1b[2J", "_hidden"]
    by = {"<i>": np.array(names)[labels]}
    found = compare_groups(x, y, "sma", by=by)
    assert "\x1b" not in str(found)
    assert not any(tag in found._repr_html_() for tag in ("<b>", "<i>"))
    picture = to_bytes(obliq.plot.groups(x, y, "sma", by=by, ax=offscreen_axes()), "svg")
    assert {"$\\frac$", "_hidden", "<i>"} <= set(ElementTree.fromstring(picture).itertext())


def test_the_command(command, tmp_path):
    flags = ["groups", LEAVES, "--by", "site", "--log", "xy", "--test-slope", 1]
    found = compare_groups("mass", "area", "sma", by="site", data=LEAVES, log="xy", test_slope=1)
    assert command(*flags, "--method", "sma")[:2] == (0, f"{found}\n")
    code, output, _ = command(*flags, "--method", "sma", "--json", "-o", tmp_path / "groups.png")
    assert (code, json.loads(output)) == (0, json.loads(json.dumps(found.to_dict())))
    assert (tmp_path / "groups.png").read_bytes().startswith(b"\x89PNG")
    code, output, message = command(*flags)
    assert (code, output) == (2, "")
    assert "--method sma" in message


def test_numeric_labels_are_not_taken_for_x_or_y(command, rng, tmp_path):
    x, y, labels = groups_on_a_line(rng, "sma", [10] * 4)
    table = np.column_stack([labels // 2, labels % 2, x, y])
    np.savetxt(file := tmp_path / "plots.csv", table, "%.6g", ",", header="year,plot,a,b", comments="")
    found = json.loads(command("groups", file, "--by", "year", "--by", "plot", "--method", "sma", "--json")[1])
    assert (list(found["groups"]), found["x_name"]) == (["0, 0", "0, 1", "1, 0", "1, 1"], "a")


def test_wide_letters_keep_the_table_in_line(rng):
    x, y, labels = groups_on_a_line(rng, "sma", [10, 10])
    wide, plain = (
        str(compare_groups(x, y, "sma", by=np.where(labels == labels[0], "abcdef", name))) for name in ("日本", "wxyz")
    )
    assert wide.replace("日本", "wxyz") == plain


def test_the_slope_under_test_may_be_a_fraction(command):
    flags = ["groups", LEAVES, "--by", "site", "--method", "sma", "--json", "--test-slope"]
    assert json.loads(command(*flags, "2/3")[1])["test_slope"] == 2 / 3
    for text in ("1/0", "0,75", "3/"):
        assert "such as 0.75 or 3/4" in command(*flags, text)[2]


def test_notes_on_what_could_mislead():
    x, y = [1, 2, 3, 4, 5, 1, 2, 3, 5, 2, 3, 4], [2, 3.1, 3.8, 5.5, 6, 0, 2, 2.7, 4.4, 2, 4, 4.4]
    by = ["a"] * 5 + ["b"] * 4 + ["NA"] * 3
    found = compare_groups(x, y, "sma", by=by)
    assert found.elevation.small_sample_p_value > 0.05 > min(pair.elevation.adjusted_p_value for pair in found.pairs)
    for words in ("'NA' is taken as a group", "elevation, but that of a pair does", '`interval="exact"` is smatr'):
        assert any(words in note for note in found.notes)
    assert not any("smatr" in note for note in compare_groups(x, y, "sma", by=by, interval="exact").notes)
    assert compare_groups("mass", "area", "sma", by="site", data=LEAVES, log="xy").notes == ()
