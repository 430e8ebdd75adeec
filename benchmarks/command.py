"""The command, start to finish, beside a script that uses pandas and scipy.stats.linregress. Data are simulated."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import polars as pl
from timing import HEADER, best_times, report

import obliq

PEER = "import sys, pandas, scipy.stats; f = pandas.read_csv(sys.argv[1]); print(scipy.stats.linregress(f.x, f.y))"


def run(*arguments, **settings):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    subprocess.run([sys.executable, *map(str, arguments)], env=environment | settings, check=True, capture_output=True)


def main(folder):
    print(HEADER)
    for n, target, rounds in ((20_000_000, 1.6, 2), (100, 2.2, 11)):
        path = folder / f"{n}.csv"
        points = obliq.Moments.from_y_given_x(30, 1.5, 10, mean=(100, 200)).sample(n)
        pl.DataFrame(points._asdict()).write_csv(path, float_precision=4)
        own = partial(run, "-m", "obliq", "fit", path, "--method", "deming", "--lam", 2)
        peer_time, own_time = best_times(partial(run, "-c", PEER, path), own, rounds=rounds)
        report(f"`obliq fit`, {n:,} rows", "pandas and linregress", peer_time, own_time, target)
    start = time.perf_counter()
    own(NUMBA_CACHE_DIR=str(folder / "empty"))
    print(f"\nThe very first run adds {time.perf_counter() - start - own_time:.1f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
