"""The true cloud's lines side by side, and the look of the groups' figure."""

import json

import polars as pl
from conftest import ROOT

import obliq

GALAXIES, LEAVES = (ROOT / "examples" / f"simulated_{name}.csv" for name in ("galaxies", "leaves"))


def test_compare_gives_the_lines_of_the_true_cloud(command):
    flags = ["fit", GALAXIES, "-x", "log_mass", "-y", "log_lx", "--compare", "--method"]
    found = json.loads(command(*flags, "intrinsic-scatter", "--y-sd", "lx_sd", "--json")[1])
    wanted = obliq.compare_lines("log_mass", "log_lx", obliq.IntrinsicScatter(y_sd="lx_sd"), data=GALAXIES)
    assert found["slope_range"] == list(wanted.slope_range)
    assert "finds no true cloud" in command(*flags, "sma")[2]
    assert "Leave out --compare" in command(*flags, "intrinsic-scatter", "--at", 10)[2]


def test_the_groups_figure_takes_a_look(command, tmp_path):
    flags = ["groups", LEAVES, "-x", "mass", "-y", "area", "--by", "site", "--method", "sma", "--width", 127]
    assert "--width is for the figure" in command(*flags)[2]
    assert command(*flags, "--x-label", "Dry mass", "--color", "#123456", "-o", path := tmp_path / "a.svg")[0] == 0
    assert all(part in path.read_text("utf-8") for part in ('width="360pt"', "Dry mass", "#123456"))


def test_points_shows_the_error_that_a_limit_took(command, tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y,e\n1,<2,\n2,2.4,0.25\n3,2.6,0.25\n4,4.7,0.25\n5,4.9,0.25\n")
    flags = ["-x", "x", "-y", "y", "--method", "intrinsic-scatter", "--y-sd", "e", "--points", tmp_path / "b.csv"]
    assert command("fit", path, *flags)[0] == 0
    assert pl.read_csv(flags[-1])["vertical_residual_sd"].to_list() == [0.25] * 5


def test_compare_needs_no_line(command):
    flags = "--method", "bces", "--x-sd", "5", "--y-sd", "5", "--compare", "--json"
    found = json.loads(command("fit", ROOT / "examples" / "simulated_assays.csv", *flags)[1])
    assert list(found["fits"]) == ["y-on-x", "x-on-y", "bisector", "orthogonal"]
