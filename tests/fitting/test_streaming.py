"""Files read in parts give the answer of the rows in memory."""

import json
import math
import tracemalloc

import numpy as np
import polars as pl
import pytest
from dependent import monitoring
from many_fits import MOMENT_LINES, assert_same, awkward_groups

import obliq
from obliq import ObliqError
from obliq.io.table import FileTable


@pytest.fixture
def streamed(monkeypatch):
    """Any file streams, and cannot be read whole."""
    monkeypatch.setattr("obliq.data.streaming.FEWEST_STREAMED_ROWS", 0)
    monkeypatch.delattr(FileTable, "_read_whole")


def in_files(frame, folder, suffix, pieces=11):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), pieces)):
        getattr(frame[rows], f"write_{suffix}")(folder / f"part{number:02}.{suffix}")
    return folder


@pytest.fixture
def frame(rng):
    x = rng.uniform(1, 9, 400)
    y = 2 + 1.5 * x + x * rng.normal(0, 0.2, 400)
    x[[3, 250]] = math.nan
    return pl.DataFrame({"x": 1e9 + x, "y": y, "n": rng.integers(0, 4, 400)}).fill_nan(None)


@pytest.mark.parametrize("method", MOMENT_LINES, ids=str)
@pytest.mark.parametrize(
    "options", [{}, {"interval": "jackknife", "counts": "n"}, {"through": (1e9, 2), "log": "y"}], ids=str
)
def test_one_line(frame, tmp_path, streamed, method, options):
    found = obliq.fit("x", "y", method, data=in_files(frame, tmp_path / "parts", "parquet"), **options)
    assert_same(found, obliq.fit("x", "y", method, data=frame, **options))


@pytest.mark.parametrize(
    "options", [{}, {"interval": "hc3"}, {"interval": "jackknife", "counts": "n"}, {"through": (1e9, 2)}], ids=str
)
def test_band_for_a_reading(frame, tmp_path, streamed, options):
    sources = in_files(frame, tmp_path / "parts", "parquet"), frame
    found, expected = (obliq.fit("x", "y", "orthogonal", data=data, **options) for data in sources)
    assert_same(found, expected)
    bands = [fit.band([1e9 + 2, 1e9 + 8], observation=True) for fit in (found, expected)]
    np.testing.assert_allclose(*bands, rtol=1e-9)


@pytest.mark.parametrize("kept", [0, 10**9])
def test_csv_globs_and_the_other_verbs(frame, tmp_path, streamed, monkeypatch, kept):
    monkeypatch.setattr("obliq.data.streaming._KEPT_BYTES", kept)
    pattern = in_files(frame, tmp_path / "parts", "csv") / "part*.csv"
    found, expected = obliq.compare_lines("x", "y", data=pattern), obliq.compare_lines("x", "y", data=frame)
    for name, fit in expected.fits.items():
        assert_same(found.fits[name], fit)
    moments = obliq.Moments.from_data("x", "y", data=pattern)
    assert (moments.n, moments.n_dropped, moments.r) == (398, 2, pytest.approx(expected.r))


@pytest.mark.parametrize("method", ["y-on-x", "orthogonal", "sma", "ranged-ma"])
@pytest.mark.parametrize("interval", [None, "auto"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_groups(rng, tmp_path, streamed, method, interval, suffix):
    x, y, keys = awkward_groups(rng)
    frame = pl.DataFrame({"x": x, "y": y, "key": keys}).fill_nan(None)
    frame = pl.concat([frame, pl.DataFrame([(1.0, 2.0, None)], frame.schema, orient="row")])
    found = obliq.fit_groups(
        "x", "y", method, "key", data=in_files(frame, tmp_path / "parts", suffix), interval=interval
    )
    assert_same(found, obliq.fit_groups("x", "y", method, "key", data=frame, interval=interval), rel=1e-6)


@pytest.mark.parametrize(("room", "passes"), [(10**9, 1), (30_000, 2), (0, 2)])
def test_groups_are_read_again_only_if_they_cannot_be_kept(rng, tmp_path, streamed, monkeypatch, room, passes):
    """The middle room holds the numbers, and is overrun by the long keys."""
    monkeypatch.setattr("obliq.data.streaming._KEPT_BYTES", room)
    x = rng.normal(size=400)
    frame = pl.DataFrame({"x": x, "y": x + rng.normal(size=400), "key": ["a" * 9000, "b" * 9000] * 200})
    folder, labels = in_files(frame, tmp_path / "parts", "parquet"), set()
    with obliq.report_progress(lambda label, *_: labels.add(label)):
        found = obliq.fit_groups("x", "y", "orthogonal", "key", data=folder)
    assert sum(label.startswith("Reading") for label in labels) == passes
    assert_same(found, obliq.fit_groups("x", "y", "orthogonal", "key", data=frame))


def test_a_wild_point_in_one_part(frame, tmp_path, streamed):
    frame = pl.concat([frame, pl.DataFrame({"x": [1e15], "y": [3e15], "n": [1]})])
    found = obliq.fit("x", "y", "orthogonal", data=in_files(frame, tmp_path / "parts", "parquet"))
    assert_same(found, obliq.fit("x", "y", "orthogonal", data=frame), rel=1e-6)


@pytest.mark.parametrize(
    ("last", "options", "message"),
    [("inf", {}, "line 4 of .*b.csv"), ("", {"missing": "raise"}, "line 4 of .*b.csv"), ("1e200", {}, "Rescale")],
)
def test_a_bad_row_is_named(tmp_path, streamed, last, options, message):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n2,3\n")
    (tmp_path / "b.csv").write_text(f"x,y\n3,5\n4,4\n5,{last}\n6,7\n")
    with pytest.raises(ObliqError, match=message):
        obliq.fit("x", "y", "orthogonal", data=tmp_path, **options)


def test_a_file_s_notes_come_once(tmp_path, streamed):
    (path := tmp_path / "a.csv").write_text("x,y\n1,2\n2,3\n3,5\n4,4\nMean,3.5\n")
    assert ["Left out 1 row" in note for note in obliq.fit("x", "y", "sma", data=path, interval=None).notes] == [True]


def test_memory_does_not_grow_with_the_rows(rng, tmp_path):
    x = rng.normal(size=5_000_000)
    pl.DataFrame({"x": x, "y": (y := x + rng.normal(size=len(x)))}).write_parquet(path := tmp_path / "large.parquet")
    expected, steps = obliq.fit(x, y, "orthogonal"), []
    with obliq.report_progress(lambda *step: steps.append(step)):
        assert_same(obliq.fit("x", "y", "orthogonal", data=path), expected)
    assert [step[0] for step in steps if step[1] == step[2]] == ["Reading"]
    assert len(steps) > 4
    tracemalloc.start()
    obliq.fit("x", "y", "orthogonal", data=path, log=None, counts=None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2


def test_a_method_that_needs_all_rows_says_so_first(tmp_path, monkeypatch, command):
    pl.DataFrame({"x": np.arange(1e6), "y": np.arange(1e6)}).write_parquet(path := tmp_path / "large.parquet")
    monkeypatch.setattr("obliq.memory.available_bytes", lambda: 10**8)
    monkeypatch.setattr("obliq.data.streaming.FEWEST_STREAMED_ROWS", 0)
    monkeypatch.delattr(FileTable, "_read_whole")
    code, _, message = command("fit", path, "--method", "theil-sen")
    assert (code, "needs all the rows in memory" in message) == (2, True)
    assert json.loads(command("fit", path, "--method", "sma", "--json")[1])["slope"] == 1


def test_output_never_lands_among_the_input(frame, tmp_path, command):
    folder = in_files(frame, tmp_path / "parts", "csv")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for source, name in ((folder, "lines.csv"), (folder, "part03.csv"), (folder / "*.csv", "part03.csv")):
        assert command("fit", source, "-x", "x", "-y", "y", "--method", "sma", "--by", "n", "-o", folder / name)[0] == 2
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_percentages_are_not_taken_as_absolute_errors(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y,e\n10,21,1%\n20,39,2%\n30,62,1%\n40,80,3%\n")
    with pytest.raises(ObliqError, match="written as percentages"):
        obliq.fit("x", "y", obliq.York(x_sd=0.0, y_sd="e"), data=path)
    absolute = obliq.York(x_sd=0.0, y_sd=[0.21, 0.78, 0.62, 2.4])
    found = obliq.fit("x", "y", obliq.York(x_sd=0.0, y_sd="e", percent=True), data=path)
    assert found.slope == pytest.approx(obliq.fit("x", "y", absolute, data=path).slope)


def test_keys_of_different_types_do_not_split_a_group(tmp_path):
    for unit in ("ms", "ns"):
        rows = pl.DataFrame({"x": [1, 2], "y": [1, 3], "key": pl.Series([0, 0]).cast(pl.Datetime(unit))})
        rows.write_parquet(tmp_path / f"{unit}.parquet")
    with pytest.raises(ObliqError, match="in one way in every file"):
        obliq.fit_groups("x", "y", "sma", "key", data=tmp_path)


def test_the_current_folder(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(in_files(frame, tmp_path / "parts", "csv"))
    assert obliq.fit("x", "y", "sma", data=".").n == 398


@pytest.mark.parametrize(("method", "suffix"), [("orthogonal", "csv"), ("sma", "parquet"), ("ranged-ma", "parquet")])
def test_dependent_rows(rng, tmp_path, streamed, method, suffix):
    frame = pl.DataFrame(monitoring(rng)).fill_nan(None)
    for number, (rows, options, interval) in enumerate(
        [
            (frame.sort("site", "t"), {}, "serial"),
            (frame.sort("site", "t"), {"cluster": "batch"}, "robust"),
            (frame.sample(fraction=1, shuffle=True, seed=1), {"time": "t", "interval": "serial"}, "serial"),
            (frame.reverse(), {"time": "t", "interval": "serial"}, "serial"),
        ]
    ):
        folder = in_files(rows, tmp_path / str(number), suffix)
        for verb, by in ((obliq.fit, {}), (obliq.fit_groups, {"by": "site"})):
            found, expected = (verb("x", "y", method, data=data, **options, **by) for data in (folder, rows))
            assert_same(found, expected)
            assert found.interval == interval


def test_the_test_of_neighbours_reads_no_file_again(frame, tmp_path, streamed):
    folder = in_files(frame, tmp_path / "parts", "parquet")
    passes = []
    with obliq.report_progress(lambda label, done, total: passes.extend([label] * (done == total))):
        assert obliq.fit("x", "y", "orthogonal", data=folder).interval == "robust"
    assert passes == ["Reading", "Reading again, for the interval"]


def test_too_many_rows_to_put_in_order(rng, tmp_path, streamed, monkeypatch):
    folder = in_files(pl.DataFrame(monitoring(rng)).sort("x"), tmp_path / "parts", "parquet")
    monkeypatch.setattr("obliq.methods.batch.available_bytes", lambda: 1000)
    with pytest.raises(ObliqError, match="too many to put in the order of `time`"):
        obliq.fit("x", "y", "sma", data=folder, time="t")
