import json

import numpy as np
import polars as pl
import pytest
from simulated_agreement import Sensor

import obliq
from obliq.io.table import FileTable

XY = "-x", "a", "-y", "b"


@pytest.fixture
def frame(rng):
    x, y = Sensor(n=240).draw(rng)
    hours = np.arange(240)
    when = (np.datetime64("2024-03-01T00", "us") + hours.astype("m8[h]")).astype("M8[us]")
    return pl.DataFrame({"when": when, "a": x, "b": y, "day": [f"d{h // 24}" for h in hours], "half": hours // 120})


@pytest.fixture
def shuffled(frame, tmp_path):
    frame.sample(fraction=1, shuffle=True, seed=1).write_csv(path := tmp_path / "shuffled.csv")
    return path


@pytest.mark.parametrize("words", ["fit", "fit --method sma", "fit --method sma --by half", "agree --method deming"])
def test_the_flags_follow_the_library(command, frame, shuffled, words):
    verb, *flags = words.split()
    call = {
        "fit": obliq.compare_lines,
        "fit --method sma": lambda *xy, **given: obliq.fit(*xy, "sma", **given),
        "fit --method sma --by half": lambda *xy, **given: obliq.fit_groups(*xy, "sma", "half", **given),
        "agree --method deming": lambda *xy, **given: obliq.agreement(*xy, "deming", **given),
    }[words]
    for flag, field, given in (("--cluster=day", "n_clusters", {"cluster": "day"}), ("--time=when", "effective_n", {})):
        found = json.loads(command(verb, shuffled, *XY, *flags, flag, "--json")[1])[field]
        np.testing.assert_allclose(
            np.sort(found, None), np.sort(getattr(call("a", "b", data=frame, **given), field), None)
        )
    assert json.loads(command(verb, shuffled, *XY, *flags, "--json")[1]).get("effective_n") is None
    assert json.loads(command(verb, shuffled, *XY, *flags, "--interval", "serial", "--json")[1])["effective_n"]


def test_a_streamed_comparison_is_that_in_memory(command, frame, tmp_path, monkeypatch):
    frame.write_csv(path := tmp_path / "a.csv")
    ways = [], ["--time", "when"], ["--cluster", "day"]

    def limits():
        return [json.loads(command("fit", path, *XY, *way, "--json")[1])["fits"]["sma"]["slope_ci"] for way in ways]

    expected = limits()
    monkeypatch.setattr("obliq.data.streaming.FEWEST_STREAMED_ROWS", 0)
    monkeypatch.delattr(FileTable, "_read_whole")
    np.testing.assert_allclose(limits(), expected)


def test_their_columns_are_neither_x_nor_y(command, shuffled, tmp_path):
    for verb, name in (("plot", "a.svg"), ("explore", "a.html"), ("agree", "b.html")):
        flags = "--method", "orthogonal", "--time", "when", "--cluster", "half" if verb == "explore" else "day"
        where = () if verb == "explore" else ("--omit", "half")
        assert command(verb, shuffled, *flags, *where, "-o", tmp_path / name)[0] == 0
    assert "by 5 clusters" in (tmp_path / "a.svg").read_text()
    assert "--cluster half --time when" in (tmp_path / "a.html").read_text()
    assert "120 in 5 clusters" in (tmp_path / "b.html").read_text()


def test_tables_of_groups_carry_the_counts(command, shuffled, tmp_path):
    fit = "fit", shuffled, *XY, "--method", "sma", "--by", "half"
    command(*fit, "--cluster", "day", "-o", tmp_path / "a.csv")
    assert pl.read_csv(tmp_path / "a.csv")["n_clusters"].to_list() == [5, 5]
    command(*fit, "--time", "when", "-o", tmp_path / "a.csv")
    assert pl.read_csv(tmp_path / "a.csv")["effective_n"].max() < 80
    assert "effective n" in command(*fit, "--time", "when")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plot --cluster day -o a.png", "no band, so --cluster has no meaning"),
        ("plot --kind residuals --method sma --time when -o a.png", "no band, so --time has no meaning"),
        ("fit --cluster day --interval exact", "cannot allow for --cluster"),
        ("agree --cluster day --interval serial", "cannot allow for --cluster"),
        ("agree --cluster dya", "dya"),
    ],
)
def test_they_are_refused_where_they_mean_nothing(command, shuffled, monkeypatch, words, message):
    monkeypatch.chdir(shuffled.parent)
    verb, *flags = words.split()
    code, _, said = command(verb, shuffled, *XY, *flags)
    assert (code, message in " ".join(said.split())) == (2, True)
