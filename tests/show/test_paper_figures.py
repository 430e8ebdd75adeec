"""Errors, marks, estimates and the legend, read back from the artists."""

import pickle
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import polars as pl
import pytest
from conftest import ROOT
from matplotlib.collections import LineCollection
from matplotlib.colors import same_color
from matplotlib.figure import Figure
from matplotlib.image import imread
from pytest import approx  # noqa: PT013
from scipy import stats

import obliq
from obliq import plot
from obliq.show.figures.page import offscreen_axes, to_bytes
from obliq.show.figures.record import record_of

ASSAYS, ERRORS, LEAVES = (ROOT / "examples" / f"simulated_{name}.csv" for name in ("assays", "errors", "leaves"))
TABLE = pl.read_csv(ERRORS)
X, Y, X_SD, Y_SD, CORR = (TABLE[name].to_numpy() for name in ("x", "y", "x_sd", "y_sd", "corr"))
YORK = obliq.York(x_sd=X_SD, y_sd=Y_SD, corr=CORR)


@pytest.fixture
def ax():
    return offscreen_axes()


def strokes(ax):
    (lines,) = (each for each in ax.collections if isinstance(each, LineCollection))
    return np.array(lines.get_segments())


def legend(ax):
    return " | ".join(text.get_text() for text in ax.get_legend().get_texts()).replace("−", "-")


def labelled(ax, words):
    (found,) = (each for each in ax.collections if words in each.get_label())
    return found


def words_in(path):
    return " ".join(ElementTree.parse(path).getroot().itertext())


@pytest.mark.parametrize(("level", "sigmas"), [(1, 1), (2, 2), (0.9, stats.norm.ppf(0.95))])
def test_bars_reach_the_chosen_level_and_residuals_carry_both_errors(ax, level, sigmas):
    plot.fit(X, Y, YORK, errors="bars", error_level=level, residuals=True, ax=ax)
    lengths = np.ptp(strokes(ax), axis=1).sum(axis=1)
    assert lengths == approx(2 * sigmas * np.concatenate([X_SD, Y_SD]))
    fit, bars = obliq.fit(X, Y, YORK), strokes(ax.figure.axes[1])[..., 1]
    standardised = bars.mean(axis=1) / (np.ptp(bars, axis=1) / (2 * sigmas))
    assert standardised @ standardised == approx(fit.mswd * (len(X) - 2))


def test_correlated_errors_are_ellipses_that_hold_the_chosen_probability(ax):
    plot.fit(X, Y, YORK, error_level=0.95, ax=ax)
    u, v = (strokes(ax).T - np.array([X, Y])[:, None]) / np.array([X_SD, Y_SD])[:, None]
    assert stats.chi2.cdf((u * u - 2 * CORR * u * v + v * v) / (1 - CORR**2), 2) == approx(0.95)
    assert "95% errors" in legend(ax)


def test_the_legend_has_the_estimates(ax):
    fit = obliq.fit(X, Y, YORK)
    numbers = re.search(
        r"slope (\S+) ± (\S+).*\nintercept (\S+) ± (\S+)\nMSWD (\S+),", legend(plot.fit(X, Y, YORK, ax=ax))
    )
    wanted = fit.slope, fit.slope_se, fit.intercept, fit.intercept_se, fit.mswd
    assert [*map(float, numbers.groups())] == approx(wanted, rel=0.05)
    ranks = legend(plot.fit(X, Y, "theil-sen", interval="rank", ax=offscreen_axes()))
    limits = re.search(r"slope \S+ \(95%: (\S+) to (\S+)\)", ranks).groups()
    assert [*map(float, limits)] == approx(obliq.fit(X, Y, "theil-sen", interval="rank").slope_ci, abs=0.01)
    assert "slope" not in legend(plot.fit(X, Y, YORK, estimates=False, ax=offscreen_axes()))


@pytest.mark.parametrize(("width", "residuals"), [(85, True), (85, False), (160, True)])
@pytest.mark.parametrize("sign", [1, -1])
def test_two_fits_share_a_column_and_the_legend_hides_no_point(width, residuals, sign):
    ax = plot.fit(X, sign * Y, YORK, width=width, residuals=residuals)
    plot.fit(X, sign * Y, "sma", ax=ax, color="black", label="_$a")
    figure = ax.figure
    figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert figure.get_figwidth() * 25.4 == approx(width)
    assert box.count_contains(ax.transData.transform(np.column_stack([X, sign * Y]))) == 0
    assert figure.bbox.count_contains(box.get_points()) == 2
    assert (legend(ax).count("n = 25"), legend(ax).count("slope"), ax.get_title("left")) == (1, 2, "")
    assert "_$a" in legend(ax)
    assert same_color(ax.lines[-1].get_color(), "black")
    assert len(figure.axes) == 1 + residuals


def test_the_users_words_ranges_and_own_artists_stay(ax):
    ax.plot([0, 5], [0, 5], label="$y = x$")
    plot.fit(X, Y, "sma", ax=ax, x_label="$5 to $6", title="Fig. 1", x_range=(0, 30), legend="lower right", keys=False)
    plot.fit(X + 1, Y, "y-on-x", ax=ax)
    assert (ax.get_xlabel(), ax.get_title("left"), ax.get_xlim()) == ("$5 to $6", "Fig. 1", (0, 30))
    assert [text.get_parse_math() for text in ax.get_legend().get_texts()] == [True, False, False]
    assert b"$5 to $6" in to_bytes(ax, "svg")
    assert b"odot</text>" not in to_bytes(plot.fit(X, Y, "sma", y_label=r"$M_\odot$", math=True), "svg")
    assert plot.lines(X, Y, legend=False).get_legend() is None


def rows_at(ax, x, y):
    return [row for each in record_of(ax).drawn for row in each.rows[np.isclose(each.x, x) & np.isclose(each.y, y)]]


def test_cleared_axes_start_afresh_and_figures_pickle(ax):
    plot.fit(X, Y, "sma", ax=ax)
    assert rows_at(pickle.loads(pickle.dumps(ax)), X[3], Y[3]) == [3]
    ax.clear()
    assert "n = 25" in legend(plot.fit(X, Y, "sma", ax=ax))


@pytest.mark.parametrize("kind", ["fit", "projections", "groups"])
def test_each_drawn_point_knows_its_row(kind):
    x, more = np.r_[np.nan, X[1:]] + 5, {"by": np.arange(25) % 2} if kind == "groups" else {}
    ax = getattr(plot, kind)(x, Y + 5, "sma", omit=np.arange(25) == 2, log="xy", ax=offscreen_axes(), **more)
    assert [rows_at(ax, x[row], Y[row] + 5) for row in range(1, 25)] == [[row] for row in range(1, 25)]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"color": "blurple"}, "no colour"),
        ({"marker": "x"}, "filled marker"),
        ({"linestyle": "wavy"}, "dashed"),
        ({"error_level": 95}, "such as 0.95"),
        ({"errors": "bars"}, "knows no errors"),
        ({"width": 3.3}, "millimetres"),
        ({"width": 85, "ax": Figure().add_subplot()}, "for a new figure"),
        ({"legend": "left"}, "upper left"),
        ({"x_range": (2, 1)}, "the lower first"),
        ({"x_range": (0, 9), "log": "x"}, "logarithmic"),
        ({"title": r"$\bad{$", "math": True}, "cannot read the mathematics"),
        ({"colors": ["red"]}, "no meaning"),
    ],
)
def test_a_bad_look_is_refused_before_a_figure_opens(keywords, words):
    from matplotlib import pyplot

    with pytest.raises(obliq.ObliqError, match=words):
        plot.fit(X + 5, Y, "sma", **keywords)
    assert not pyplot.get_fignums()


def test_the_command_draws_further_fits(command, tmp_path):
    flags = ["-x", "mass", "-y", "area", "--log", "xy", "--method", "sma", "--width", 85, "--label", "all"]
    ridge = "--where \"site = 'ridge'\""
    code, _, message = command(
        "plot", LEAVES, *flags, "--also", ridge, "--also", "--method y-on-x", "-o", out := tmp_path / "a.svg"
    )
    assert code == 0, message
    leaves = pl.read_csv(LEAVES)
    slopes = [
        obliq.fit("mass", "area", method, data=data, log="xy").slope
        for method, data in (("sma", leaves), ("sma", leaves.filter(site="ridge")), ("y-on-x", leaves))
    ]
    assert [*map(float, re.findall(r"slope (\S+)", words_in(out)))] == approx(slopes, abs=0.006)
    assert command("plot", LEAVES, *flags, "--dpi", 254, "-o", out := tmp_path / "a.png")[0] == 0
    assert imread(out).shape[1] == approx(850, abs=1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--color", "red"], "--color has no meaning in the lines figure"),
        (["--also", "--method sma"], "Give --method"),
        (["--method", "sma", "--also", "--width 3"], "--width"),
        (["--method", "sma", "--also", "'"], "never closed"),
        (["--dpi", "1200", "--width", "1000"], "100 million pixels"),
    ],
)
def test_the_command_refuses_a_look_with_no_meaning(command, tmp_path, flags, words):
    code, _, message = command("plot", ASSAYS, *flags, "-o", tmp_path / "a.png")
    assert (code, words in re.sub(r"\x1b\[[\d;]*m", "", message)) == (2, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("verb", [["plot"], ["groups", "--by", "site"]])
def test_the_command_needs_no_latex(command, tmp_path, monkeypatch, verb):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(matplotlib.rcParams, "text.usetex", True)
    assert command(*verb, LEAVES, "-x", "mass", "-y", "area", "--method", "sma", "-o", tmp_path / "a.png")[0] == 0


@pytest.mark.parametrize("line", ["y-on-x", "sma"])
def test_residuals_about_a_straight_line_with_scatter_show_no_trend(rng, ax, line):
    true_x, (x_sd, y_sd) = rng.normal(size=900), rng.uniform(0.3, 0.6, (2, 900))
    x, y = rng.normal(true_x, x_sd), rng.normal(true_x + rng.normal(0, 1.5, 900), y_sd)
    plot.residuals(x, y, obliq.IntrinsicScatter(x_sd=x_sd, y_sd=y_sd, line=line), ax=ax)
    assert abs(np.corrcoef(ax.collections[0].get_offsets().T)[0, 1]) < 0.03


def test_limits_are_arrows_that_point_to_the_true_value(ax):
    rows = np.arange(25)
    method = obliq.IntrinsicScatter(x_sd=X_SD, y_sd=Y_SD, y_upper_limit=rows < 3, x_lower_limit=rows == 5)
    plot.fit(X, Y, method, residuals=True, ax=ax)
    for words, which, tip in (("3 upper limits on y", rows < 3, (0, -1)), ("1 lower limit on x", rows == 5, (1, 0))):
        arrows = labelled(ax, words)
        assert np.asarray(arrows.get_offsets()) == approx(np.column_stack([X, Y])[which])
        assert np.sign(arrows.get_paths()[0].vertices.mean(axis=0).round(9)) == approx(tip)
    assert (len(labelled(ax, "n = 25").get_offsets()), len(strokes(ax))) == (21, 46)
    # A larger true x puts a rising line higher, so that limit is an upper one on the residual.
    _, down, right, _ = ax.figure.axes[1].collections
    assert np.asarray(down.get_offsets())[:, 0] == approx(X[[0, 1, 2, 5]])
    assert np.asarray(right.get_offsets())[:, 0] == approx(X[[5]])


def test_discounted_points_are_crossed_whatever_rows_were_dropped(ax):
    x, y = np.r_[np.nan, X[1:]], Y + 40 * (np.arange(25) == 7)
    plot.fit(x, y, obliq.IntrinsicScatter(x_sd=X_SD, y_sd=Y_SD, resistant=True), omit=np.arange(25) == 2, ax=ax)
    assert np.asarray(labelled(ax, "1 discounted").get_offsets()) == approx(np.array([[x[7], y[7]]]))


def test_the_table_of_points_has_limits_and_weights(command, tmp_path):
    source, out = ROOT / "examples" / "simulated_galaxies.csv", tmp_path / "points.csv"
    flags = "-x log_mass -y log_lx --method intrinsic-scatter --x-sd mass_sd --y-sd lx_sd --resistant"
    assert command("fit", source, *flags.split(), "--points", out)[0] == 0
    given, points = pl.read_csv(source, infer_schema=False), pl.read_csv(out)
    assert points["y_limit"].to_list() == ["upper" if cell[0] == "<" else None for cell in given["log_lx"]]
    assert "x_limit" not in points.columns
    is_far = (points["vertical_residual"] > 2) & points["y_limit"].is_null()
    assert (is_far.sum(), (points["outlier_weight"] < 0.5).to_list()) == (4, is_far.to_list())


def test_groups_show_their_limits_and_discounted_points(ax):
    rows = np.arange(25)
    x, y = np.r_[np.nan, X[1:]], Y + 40 * (rows == 7)
    method = obliq.IntrinsicScatter(y_sd=Y_SD, y_upper_limit=rows == 4, resistant=True)
    plot.groups(x, y, method, by=rows % 2, ax=ax, colors=["red", "black"])
    alone = {tuple(each.get_offsets()[0]): each for each in ax.collections if len(each.get_offsets()) == 1}
    assert same_color(alone[X[4], Y[4]].get_edgecolor()[0, :3], "red")
    assert any((each.get_offsets() == (X[7], y[7])).all(axis=1).any() for each in ax.collections[-1:])
    assert "1 at a limit" in legend(ax)
    assert "discounted" in legend(ax)


def test_the_sheared_figure_refuses_limits():
    with pytest.raises(obliq.ObliqError, match="would take limits as measured"):
        plot.sheared(X, Y, obliq.IntrinsicScatter(y_upper_limit=X < 2))
