"""York, batches and resampling beside odrpack, NumPy and R's mcr, on simulated data.

python benchmarks/uneven_errors.py [york] [resampling] [growth] [batches]
"""

import os
import sys
import time
import tracemalloc
from contextlib import contextmanager
from functools import partial
from unittest import mock

import numpy as np
from odrpack import odr_fit
from r_peer import r_time
from timing import HEADER, best_times, report, show_seconds

import obliq
from obliq import kernels


def assays(n, seed=1):
    rng = np.random.default_rng(seed)
    level = rng.lognormal(2, 0.8, n)
    x_sd, y_sd = level * rng.uniform(0.02, 0.08, (2, n))
    return rng.normal(level, x_sd), rng.normal(0.2 + 1.1 * level, y_sd), x_sd, y_sd


def york_in_numpy(x, y, x_sd, y_sd):
    """Ten rounds of York's formula on every row of a table at once, with no search and no errors."""
    x_var, y_var, slope = x_sd**2, y_sd**2, np.ones((len(x), 1))
    for _ in range(10):
        weights = 1 / (y_var + slope**2 * x_var)
        total = weights.sum(1, keepdims=True)
        u, v = x - (weights * x).sum(1, keepdims=True) / total, y - (weights * y).sum(1, keepdims=True) / total
        weighted = weights * weights * (u * y_var + slope * v * x_var)
        slope = (weighted * v).sum(1, keepdims=True) / (weighted * u).sum(1, keepdims=True)
    return slope


@contextmanager
def timing_kernels(seconds):
    """On one thread, list the time of each call from Python to a kernel of the methods."""
    call = kernels._Kernel.__call__

    def timed(kernel, *arguments):
        start, result = time.perf_counter(), call(kernel, *arguments)
        if kernel.__module__.startswith("obliq.methods"):
            seconds.append(time.perf_counter() - start)
        return result

    with mock.patch.object(kernels._Kernel, "__call__", timed), mock.patch.dict(os.environ, OBLIQ_THREADS="1"):
        yield


def whole_and_kernels(job):
    with timing_kernels(seconds := []):
        start = time.perf_counter()
        job()
        return time.perf_counter() - start, sum(seconds)


def each_method(x_sd, y_sd):
    errors = {"x_sd": x_sd, "y_sd": y_sd}
    return (
        obliq.York(**errors),
        obliq.WeightedDeming(x_cv=1, y_cv=1),
        obliq.BCES(**errors, line="orthogonal"),
        obliq.IntrinsicScatter(**errors),
    )


def batches():
    print("\n| 10,000 fits of 20 points | All threads | One thread | Its kernels | Ratio |\n|---|---|---|---|---|")
    x, y, x_sd, y_sd = assays(200_000)
    keys, rows = np.arange(len(x)) // 20, slice(10_019)
    for whole, part in zip(each_method(x_sd, y_sd), each_method(x_sd[rows], y_sd[rows]), strict=True):
        for name, job in (
            ("groups", partial(obliq.fit_groups, x, y, whole, by=keys)),
            ("windows", partial(obliq.fit_rolling, x[rows], y[rows], part, window=20, interval="auto")),
        ):
            times = *best_times(job, rounds=3), *min(whole_and_kernels(job) for _ in range(3))
            print(f"| {whole.name}, {name} |", *(f"{show_seconds(t)} |" for t in times), f"{times[1] / times[2]:.1f} |")


def york():
    print(HEADER)
    x, y, x_sd, y_sd = columns = assays(200_000)
    peer = partial(york_in_numpy, *(column.reshape(-1, 20) for column in columns))
    own = partial(obliq.fit_groups, x, y, obliq.York(x_sd=x_sd, y_sd=y_sd), by=np.arange(len(x)) // 20)
    report("York, 10,000 groups of 20", "ten NumPy iterations", *best_times(peer, own), 1)
    # A tenth of sound small sets take the slower envelope by chance, so the time is the mean over many.
    for n, count, target in ((30, 200, 2), (10**5, 1, 10)):
        sets = [assays(n, seed) for seed in range(1, count + 1)]
        peers = [
            partial(odr_fit, lambda x, b: b[0] + b[1] * x, x, y, [0.0, 1.0], weight_x=x_sd**-2, weight_y=y_sd**-2)
            for x, y, x_sd, y_sd in sets
        ]
        own = [partial(obliq.fit, x, y, obliq.York(x_sd=x_sd, y_sd=y_sd)) for x, y, x_sd, y_sd in sets]
        times = best_times(*(partial(run_each, jobs) for jobs in (peers, own)))
        report(f"York, {n:,} points", "odrpack", *(each / count for each in times), target)


def run_each(jobs):
    for job in jobs:
        job()


def resampling():
    print(HEADER)
    for job, n, method, name, interval, target in (
        ("Deming jackknife, 5,000 points", 5000, obliq.Deming(lam=1), "Deming", "jackknife", 500),
        ("Deming bootstrap, 1,000 points × 1,999", 1000, obliq.Deming(lam=1), "Deming", "bootstrap", 10),
        ("Weighted Deming bootstrap, the same", 1000, obliq.WeightedDeming(lam=1), "WDeming", "bootstrap", 4),
    ):
        x, y, *_ = assays(n)
        call = (
            f'mcreg(x, y, method.reg="{name}", method.ci="{interval}", method.bootstrap.ci="quantile", nsamples=1999)'
        )
        own = best_times(partial(obliq.fit, x, y, method, interval=interval))
        report(job, "mcr", r_time("mcr", call, x, y), *own, target)


def growth():
    """With the default interval. Errors that are stated too small send York's to the scatter model as well."""

    def jobs(n):
        x, y, x_sd, y_sd = assays(n)
        found = {method.name: method for method in each_method(1.02 * x_sd, 1.02 * y_sd)}
        found["york, overdispersed"] = obliq.York(x_sd=0.8 * x_sd, y_sd=0.8 * y_sd)
        return {name: partial(obliq.fit, x, y, method) for name, method in found.items()}

    print("\n| Method | 10⁴ rows | 10⁶ rows | Ratio | Bytes a row |\n|---|---|---|---|---|")
    for (name, small), large in zip(jobs(10**4).items(), jobs(10**6).values(), strict=True):
        times = best_times(small, large, rounds=2)
        tracemalloc.start()
        large()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"| {name} |", *(f"{show_seconds(t)} |" for t in times), f"{times[1] / times[0]:.0f}× | {peak / 1e6:.0f} |"
        )


if __name__ == "__main__":
    for part in (york, resampling, growth, batches):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
