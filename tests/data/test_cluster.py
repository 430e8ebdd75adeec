"""Dask, on a real cluster of two worker processes on this machine."""

import json
import os
import signal
import socket

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dependent import monitoring
from distributed import Client, LocalCluster, get_task_stream
from many_fits import assert_same

import obliq
from obliq import ObliqError


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(6)
    level = rng.normal(size=30_000)
    frame = pd.DataFrame({"x": 1e9 + level + rng.normal(0, 0.3, len(level)), "y": 1e9 + 2 * level})
    frame.loc[[5, 20_000], "y"] = np.nan
    return frame.assign(site=rng.choice(["north", "south", "east"], len(level)), plot=np.arange(len(level)) // 7000)


@pytest.mark.parametrize("method", ["orthogonal", "sma", "ranged-ma"])
def test_a_frame_gives_the_answer_in_memory(client, frame, method):
    spread = dd.from_pandas(frame, npartitions=11)
    assert_same(obliq.fit("x", "y", method, data=spread), obliq.fit("x", "y", method, data=frame))
    found = obliq.fit_groups("x", "y", method, ["site", "plot"], data=spread)
    assert_same(found, obliq.fit_groups("x", "y", method, ["site", "plot"], data=frame))
    assert isinstance(found.to_frame(), pd.DataFrame)


@pytest.mark.parametrize("interval", ["auto", "hc3"])
def test_band_for_a_reading_on_a_cluster(client, frame, interval):
    uneven = frame.assign(y=(frame["y"] - 1e9) * (frame["x"] - 1e9 + 5))
    sources = dd.from_pandas(uneven, npartitions=11), uneven
    found, expected = (obliq.fit("x", "y", "y-on-x", data=data, interval=interval) for data in sources)
    assert_same(found, expected)
    bands = [fit.band([1e9 - 2, 1e9 + 2], observation=True) for fit in (found, expected)]
    np.testing.assert_allclose(*bands, rtol=1e-9)


def test_arrays_series_and_empty_partitions(client, frame):
    x, y, plot = (
        da.from_array(frame[name].to_numpy(), size) for name, size in (("x", 7000), ("y", 9000), ("plot", 8000))
    )
    assert_same(obliq.fit(x, y, "sma"), obliq.fit(frame.x, frame.y, "sma"))
    assert_same(obliq.fit_groups(x, y, "sma", plot), obliq.fit_groups(frame.x, frame.y, "sma", frame["plot"]))
    spread = dd.from_pandas(frame, npartitions=6).query("plot == 2")
    rows = frame.query("plot == 2")
    assert_same(
        obliq.fit_groups(spread.x, spread.y, "sma", spread.site), obliq.fit_groups(rows.x, rows.y, "sma", rows.site)
    )
    assert obliq.Moments.from_data(spread.x.values, spread.y.values).n == 6999


def test_only_summaries_leave_a_partition(client, frame):
    spread = dd.from_pandas(frame, npartitions=8).map_partitions(lambda rows: pd.concat([rows] * 20))
    with get_task_stream(client) as stream:
        obliq.fit_groups("x", "y", "orthogonal", "site", data=spread)
    sizes = {name: [task["nbytes"] for task in stream.data if name in str(task["key"])] for name in ("run-", "_merge")}
    assert (len(sizes["run-"]), len(sizes["_merge"])) == (2 * 8, 2 * 3)  # Two passes, each with a tree of merges.
    assert max(sizes["run-"] + sizes["_merge"]) < 10_000  # A partition is over 1 MB.


def test_refusals(client, frame):
    spread = dd.from_pandas(frame, npartitions=3)
    for call, message in [
        (lambda: obliq.fit("x", "y", "theil-sen", data=spread), r"\.compute\(\)"),
        (lambda: obliq.fit_rolling(spread.x, spread.y, "sma", 5), r"\.compute\(\)"),
        (lambda: obliq.fit(spread.x, frame.y, "sma"), "Only some"),
        (lambda: obliq.fit("x", "z", "sma", data=spread), "no column 'z'"),
        (lambda: obliq.fit(spread.x, dd.from_pandas(frame.y, npartitions=2), "sma"), "partitions"),
        (lambda: obliq.fit("x", "y", "sma", data=spread, missing="raise"), "of partition [02]"),
    ]:
        with pytest.raises(ObliqError, match=message):
            call()


def test_the_command_hands_files_to_the_workers(client, frame, tmp_path, command):
    for plot, rows in frame.groupby("plot"):
        rows.to_csv(tmp_path / f"{plot}.csv", index=False)
    fit = ["fit", tmp_path, "-x", "x", "-y", "y", "--json", "--method"]
    remote = ["--scheduler", client.scheduler.address]
    for flags in ([], ["--by", "plot"]):
        before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        found, expected = (json.loads(command(*fit, "sma", *flags, *where)[1]) for where in (remote, []))
        np.testing.assert_allclose(found["slope_ci"], expected["slope_ci"], rtol=1e-10)
        assert (found["n"], found.get("keys")) == (expected["n"], expected.get("keys"))
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before + 5
    assert "a scheduler cannot help" in command(*fit, "theil-sen", *remote)[2]


def test_the_command_hands_clusters_and_times_to_the_workers(client, frame, tmp_path, command):
    wavy = frame.assign(hour=frame.index, y=frame.y + np.sin(frame.index / 700))
    for half, rows in wavy.groupby(frame.index // 15_000):
        rows.to_parquet(tmp_path / f"{half}.parquet", index=False)
    fit = ["fit", tmp_path, "-x", "x", "-y", "y", "--json"]
    for flags, field in ((["--cluster", "site"], "n_clusters"), (["--time", "hour"], "effective_n")):
        for way in ([], ["--method", "sma"], ["--method", "sma", "--by", "plot"]):
            found, expected = (
                json.loads(command(*fit, *flags, *way, *where)[1])[field]
                for where in (["--scheduler", client.scheduler.address], [])
            )
            np.testing.assert_allclose(found, expected, rtol=1e-5)
            assert np.max(found) < 3000


def test_workers_check_files_against_each_other(client, tmp_path, command):
    (tmp_path / "0.csv").write_text("x,y\n")
    (tmp_path / "1.csv").write_text("x,y\n1,10%\n2,21%\n3,29%\n")
    fit = [
        "fit",
        tmp_path,
        "-x",
        "x",
        "-y",
        "y",
        "--method",
        "y-on-x",
        "--json",
        "--scheduler",
        client.scheduler.address,
    ]
    assert json.loads(command(*fit)[1])["slope"] == 9.5
    (tmp_path / "2.csv").write_text("x,y\n4,0.41\n5,0.5\n6,0.62\n")
    assert "in one way in every file" in command(*fit)[2]


def test_series_of_one_frame_stay_paired(client, frame, tmp_path):
    shuffled = dd.from_pandas(frame.assign(y=2 * frame.x), npartitions=4).set_index("plot")
    with dask.config.set({"scheduler": "threads", "dataframe.shuffle.method": "disk"}):
        shuffled = shuffled.shuffle("site")
        assert [obliq.fit(shuffled.x, shuffled.y, "y-on-x").slope for _ in range(3)] == [2, 2, 2]
    dd.from_pandas(frame, npartitions=12).to_parquet(tmp_path)
    read = dd.read_parquet(tmp_path)
    assert_same(obliq.fit(read.x, read.y - read["plot"], "sma"), obliq.fit(frame.x, frame.y - frame["plot"], "sma"))


def test_an_address_with_no_scheduler(command, tmp_path, monkeypatch):
    monkeypatch.setattr("obliq.data.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        code, _, message = command("fit", tmp_path / "a.csv", "--scheduler", f"127.0.0.1:{unanswered.getsockname()[1]}")
    assert (code, "Cannot reach a Dask scheduler" in message) == (2, True)


def test_the_answer_survives_a_killed_worker(client, frame, tmp_path):
    mark = tmp_path / "killed"

    def die_once(partition, partition_info):
        if partition_info["number"] == 7 and not mark.exists():
            mark.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return partition

    spread = dd.from_pandas(frame, npartitions=16)
    found = obliq.fit("x", "y", "orthogonal", data=spread.map_partitions(die_once, meta=spread._meta))
    assert int(mark.read_text()) != os.getpid()
    assert found == obliq.fit("x", "y", "orthogonal", data=spread)
    assert_same(found, obliq.fit("x", "y", "orthogonal", data=frame))


@pytest.mark.parametrize(
    "options", [{}, {"cluster": "batch"}, {"cluster": "batch", "interval": "jackknife"}, {"time": "t"}], ids=str
)
def test_dependent_rows(client, rng, options):
    frame = pd.DataFrame(monitoring(rng)).sort_values(["site", "t"], ignore_index=True)
    spread, expected = dd.from_pandas(frame, npartitions=7), obliq.fit("x", "y", "sma", data=frame, **options)
    assert_same(obliq.fit("x", "y", "sma", data=spread, **options), expected)
    series = {name: spread[value] if name != "interval" else value for name, value in options.items()}
    assert_same(obliq.fit(spread.x, spread.y, "sma", **series), expected)
    assert expected.slope_ci != obliq.fit("x", "y", "sma", data=frame, interval="robust").slope_ci or "time" in options
