"""The median lines beside R's robslopes and mcr, and SciPy, on simulated data."""

import subprocess
import sys
from functools import partial

import numpy as np
from r_peer import r_time
from scipy.stats import theilslopes
from timing import HEADER, best_times, report, show_seconds

import obliq
from obliq.data.values import for_kernels
from obliq.methods.median.listing import COLUMNS, find_slopes
from obliq.methods.median.quickselect import ONCE_EACH
from obliq.threads import map_chunks

EQUIVARIANT = obliq.PassingBablok(equivariant=True)
MEMORY = """
import resource, obliq
points = obliq.Moments.from_y_given_x(3, 1.1, 1, mean=(20, 22)).sample(10**7)
method = obliq.PassingBablok(equivariant=True)
obliq.fit(*points, method)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""


def points(n):
    return obliq.Moments.from_y_given_x(3, 1.1, 1, mean=(20, 22)).sample(n)


def own_time(x, y, method, interval=None):
    return best_times(partial(obliq.fit, x, y, method, interval=interval), rounds=3)[0]


def median_of_pairs(x, y):
    first, second = np.triu_indices(len(x), 1)
    return np.median((y[:, second] - y[:, first]) / (x[second] - x[first]), axis=1)


def kernel_alone(x, y, method, starts, rows):
    """The loop that finds the slopes, on as many threads as a batch has."""
    x, y, starts, stops = map(for_kernels, (x, y, starts, starts + rows))
    table, status = np.empty((len(starts), len(COLUMNS))), np.empty(len(starts), np.int8)
    settings = method.kind, method.name == "repeated-median" or None, np.nan, rows

    def work(some):
        find_slopes(x, y, ONCE_EACH, starts[some], stops[some], *settings, table[some], status[some])

    map_chunks(work, len(starts), 2500)


def batches(count=20_000, rows=40):
    x = np.arange(float(rows))
    y = x + np.random.default_rng(0).normal(0, 5, (count, rows))
    own = partial(obliq.fit_axis, x, y, "theil-sen")
    times = best_times(partial(median_of_pairs, x, y), partial(own, interval=None), rounds=5)
    report("Theil-Sen, 20,000 series of 40", "np.median of the pairs", *times, 4)
    times = best_times(partial(theilslopes, y, np.broadcast_to(x, y.shape), axis=1), own, rounds=1)
    report("The same with its interval", "theilslopes", *times, 20)
    x, y = points(count * rows)
    for method in (obliq.TheilSen(), obliq.PassingBablok(), EQUIVARIANT, obliq.RepeatedMedian()):
        series = partial(obliq.fit_axis, x.reshape(count, rows), y.reshape(count, rows), method, interval=None)
        windows = partial(obliq.fit_rolling, x[: count + rows - 1], y[: count + rows - 1], method, rows)
        for job, call, step in (("series", series, rows), ("windows", windows, 1)):
            times = best_times(partial(kernel_alone, x, y, method, step * np.arange(count), rows), call, rounds=3)
            report(f"{method!r}, 20,000 {job} of 40", "its kernel", *times, 0.33)


def main():
    print(HEADER)
    batches()
    for job, n, method, call, target in (
        ("Theil-Sen, 10⁶ points", 10**6, "theil-sen", "TheilSen", 5),
        ("Equivariant Passing-Bablok, 10⁶ points", 10**6, EQUIVARIANT, "PassingBablok", 5),
        ("Repeated median, 10⁵ points", 10**5, "repeated-median", "RepeatedMedian", 2),
    ):
        peer = r_time("robslopes", f"{call}(x, y, verbose=FALSE)", *points(n))
        report(job, "robslopes", peer, own_time(*points(n), method), target)
    call = 'mcreg(x, y, method.reg="PaBa", method.ci="bootstrap", method.bootstrap.ci="quantile", nsamples=1999)'
    own = own_time(*points(300), "passing-bablok", "bootstrap")
    report("Passing-Bablok bootstrap, 300 points × 1,999", "mcr", r_time("mcr", call, *points(300), rounds=1), own, 20)
    for n in (30, 100, 300, 400, 1000, 5000):
        x, y = points(n)
        times = best_times(partial(theilslopes, y, x), partial(obliq.fit, x, y, "theil-sen"))
        report(f"Theil-Sen with its interval, {n:,} points", "theilslopes", *times, 100 if n == 5000 else 2)

    print("\n| 10⁶ points | No interval | Default interval | On a 20 × 20 grid |\n|---|---|---|---|")
    grid = np.clip(np.round(np.subtract(points(10**6), 10)), 0, 19) / 10
    for name, method in (("Theil-Sen", "theil-sen"), ("1983", "passing-bablok"), ("Equivariant", EQUIVARIANT)):
        times = own_time(*points(10**6), method), own_time(*points(10**6), method, "auto"), own_time(*grid, method)
        print(f"| {name} | {' | '.join(map(show_seconds, times))} |")
    peak = float(subprocess.run([sys.executable, "-c", MEMORY], capture_output=True, check=True).stdout)
    print(f"\nAt 10⁷ points the hungriest, the equivariant line with its interval, peaks at {peak:.2f} GB.")


if __name__ == "__main__":
    main()
