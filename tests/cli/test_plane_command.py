"""Planes in the command and in figures."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from simulated_planes import Design

import obliq

X, Y, SD, _ = Design(30, errors="known").draw(np.random.default_rng(2))
TABLE = {"a": X[:, 0], "b": X[:, 1], "z": Y, "eb": SD[:, 1], "out": ["odd"] + [""] * 29}
PLANE = ("-x", "a", "-x", "b", "-y", "z")


@pytest.fixture
def file(tmp_path):
    pl.DataFrame(TABLE).write_csv(path := tmp_path / "points.csv")
    return path


@pytest.mark.parametrize(
    ("flags", "method", "options"),
    [
        ("sma --log a,b --through 1,2 0.5", "sma", {"log": "x", "through": (1, 2, 0.5)}),
        ("oblique --direction 1 --direction 0 --direction -2", obliq.Oblique(direction=[1, 0, -2]), {}),
        ("deming --x-sd 0.2 --x-sd 0 --y-sd 0.3 --omit out", obliq.Deming(x_sd=[0.2, 0], y_sd=0.3), {"omit": "out"}),
        (
            "york --x-sd 0.2 --x-sd eb --y-sd 0.3 --corr 0.1 --corr 0 --corr -0.4",
            obliq.York(x_sd=[0.2, "eb"], y_sd=0.3, corr=[0.1, 0, -0.4]),
            {},
        ),
    ],
)
def test_the_command_gives_what_the_library_does(flags, method, options, command, file):
    questions = ("--at", 3, "--at", 4, "--test-slope", 1, "--test-slope", -0.6)
    code, output, _ = command("fit", file, *PLANE, "--method", *flags.split(), *questions, "--json")
    found, plane = json.loads(output), obliq.fit_plane(["a", "b"], "z", method, data=TABLE, **options)
    assert code == 0
    assert_allclose(found["coefficient_ci"], plane.coefficient_ci)
    assert found["at"][0]["high"] == pytest.approx(plane.band([3, 4]).high)
    assert found["test"]["p_value"] == pytest.approx(plane.test(coefficients=[1, -0.6]).p_value)


def test_without_a_method_the_planes_are_compared(command, file):
    assert "What each plane assumes" in command("fit", file, *PLANE)[1]
    assert list(json.loads(command("fit", file, *PLANE, "--json")[1])["fits"]) == ["y-on-x", "orthogonal", "sma"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--by out", "--by is for a line"), ("--at 1", "once for each of the 2 x"), ("--through 0 0", "Give 3 numbers")],
)
def test_refusals(flags, cause, command, file):
    code, _, message = command("fit", file, *PLANE, "--method", "sma", *flags.split())
    assert code != 0
    assert cause in " ".join(message.split())


@pytest.mark.parametrize("column", [0, 1])
def test_a_limit_in_any_x_is_refused(column, command, tmp_path):
    cells = np.column_stack([X, Y]).round(3).astype(str)
    cells[4, column] = "<3"
    (path := tmp_path / "limits.csv").write_text("a,b,z\n" + "\n".join(map(",".join, cells)))
    code, _, message = command("fit", path, *PLANE, "--method", "intrinsic-scatter")
    assert code != 0
    assert f"'{'ab'[column]}'" in message


def test_points(command, file, tmp_path):
    command("fit", file, *PLANE, "--method", "sma", "--omit", "out", "--points", path := tmp_path / "out.parquet")
    found, plane = pl.read_parquet(path), obliq.fit_plane(X[1:], Y[1:], "sma")
    assert_allclose(found["residual"], plane.residuals(X, Y))
    assert_allclose(found.select("projected_x1", "projected_x2"), plane.project(X, Y).x)
    assert found["omitted"][:2].to_list() == ["odd", None]


@pytest.mark.parametrize("kind", ["edge-on", "partial"])
def test_plot(kind, command, file, tmp_path):
    assert command("plot", file, *PLANE, "--method", "sma", "--kind", kind, "-o", path := tmp_path / "p.svg")[0] == 0
    assert ("on the plane" if kind == "edge-on" else "with b taken out") in path.read_text("utf-8")


def test_each_view_keeps_the_residuals():
    plane = obliq.fit_plane(X, Y, "orthogonal")
    panels = [obliq.plot.edge_on(X, Y, "orthogonal"), *obliq.plot.partials(X, Y, "orthogonal").figure.axes]
    for ax, across in zip(panels, [plane.predict(X), *X.T], strict=True):
        (x, y), line = ax.collections[0].get_offsets().T, np.polyfit(*ax.lines[0].get_xydata().T, 1)
        assert_allclose([x, y - np.polyval(line, x)], [across, plane.residuals(X, Y, "y")], atol=1e-12)


def test_one_coefficient_is_tested_alone(command, file):
    fit = ("fit", file, *PLANE, "--method", "sma", "--test-slope", 1)
    assert "nan for one that is left free" in command(*fit)[2]
    found = json.loads(command(*fit, "--test-slope", "nan", "--json")[1])["test"]
    assert found == obliq.fit_plane(["a", "b"], "z", "sma", data=TABLE).test(coefficients={"a": 1}).to_dict()


@pytest.mark.parametrize("x", [["day", "a"], ["a", "day"]])
def test_a_panel_of_dates_has_dates_as_ticks(x):
    from matplotlib.dates import ConciseDateFormatter

    table = TABLE | {"day": np.datetime64("2024-01-01") + np.arange(30)}
    panels = obliq.plot.partials(x, "z", "y-on-x", data=table).figure.axes
    assert [isinstance(ax.xaxis.get_major_formatter(), ConciseDateFormatter) for ax in panels] == [
        n == "day" for n in x
    ]


def test_a_subclass_has_its_parents_plane_unless_it_fits_in_its_own_way(rng):
    class Named(obliq.Deming):
        name = "our-deming"

    class Own(obliq.Deming):
        def estimate(self, sample, anchor):
            return obliq.SMA().estimate(sample, anchor)

    x = rng.normal(size=(20, 2))
    y, errors = x @ [1, 2] + rng.normal(0, 0.2, 20), {"x_sd": [0.1, 0.3], "y_sd": 0.2}
    ours, theirs = (obliq.fit_plane(x, y, kind(**errors)) for kind in (Named, obliq.Deming))
    assert (ours.method, list(ours.coefficients)) == ("our-deming", list(theirs.coefficients))
    with pytest.raises(obliq.ObliqError, match="Own redefines estimate"):
        obliq.fit_plane(x, y, Own(**errors))
