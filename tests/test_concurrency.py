"""Results pickle, and calls are safe from threads and from forked or spawned processes."""

import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import ROOT
from many_fits import assert_same

import obliq


def work(seed):
    """Large enough for every step to use the pool of threads."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=600_000)
    y, keys = x + rng.normal(size=len(x)), rng.integers(0, 50, len(x))
    fits = obliq.fit_groups(x, y, "sma", [keys, np.where(x > 0, "high", "low")])
    from_file = obliq.fit("x", "y", "sma", data=ROOT / "examples/simulated_errors.csv")
    shown = str(fits), repr(fits.to_frame().rows()), fits.keys.tolist()
    return fits, obliq.fit(x, y, "orthogonal"), obliq.Moments.from_data(x, y), from_file, shown


def assert_same_work(found, expected):
    for own, other in zip(found, expected, strict=True):
        assert own[1:] == other[1:]
        assert_same(own[0], other[0], rel=0)


def test_threads():
    with ThreadPoolExecutor(4) as pool:
        assert_same_work(pool.map(work, range(6)), map(work, range(6)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_processes(start):
    expected = [work(0), work(1)]  # So that a fork inherits a pool whose threads it does not have.
    with multiprocessing.get_context(start).Pool(2) as pool:
        assert_same_work(pool.map_async(work, range(2)).get(timeout=100), expected)
        with pytest.raises(obliq.ObliqError, match="differ in length"):
            pool.apply_async(obliq.fit_groups, ([1, 2], [1, 2], "sma", [1])).get(timeout=100)


def test_a_refusal_pickles():
    with pytest.raises(obliq.ObliqError) as caught:
        obliq.fit([1], [1], "sma")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.status) == (str(caught.value), "too few points")


FORKED = """
import multiprocessing, sys, polars as pl
frame = pl.read_csv(sys.argv[1]).with_columns(key=pl.col("x") > 5)

def work(_):
    import obliq
    found = obliq.fit_groups("x", "y", "sma", "key", data=frame).to_frame("pyarrow").num_rows
    try:
        obliq.fit("x", "y", "sma", data=frame.lazy())
    except obliq.ObliqError as refusal:
        return found, "spawn" in str(refusal)

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map_async(work, [0]).get(100))
"""


def test_a_fork_that_imports_obliq_itself_works_or_says_why_not():
    arguments = [sys.executable, "-c", FORKED, ROOT / "examples/simulated_errors.csv"]
    assert subprocess.run(arguments, capture_output=True, text=True, check=True).stdout == "[(2, True)]\n"
