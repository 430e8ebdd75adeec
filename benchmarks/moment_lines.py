"""Deming regression beside scipy.stats.linregress, on simulated data."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import linregress
from timing import HEADER, best_times, report

import obliq

TARGETS = {(100, "exact"): 3, (100, "auto"): 2, (10**7, "exact"): 10, (10**7, "auto"): 5}


def main():
    print(HEADER)
    deming = obliq.Deming(lam=2)
    for n in (100, 10**4, 10**7):
        x, y = obliq.Moments.from_y_given_x(3, 1.5, 1, mean=(10, 20)).sample(n, rng=1)
        for interval in ("exact", "auto"):
            times = best_times(partial(linregress, x, y), partial(obliq.fit, x, y, deming, interval=interval))
            report(f"{n:,} rows, {interval}", "linregress", *times, TARGETS.get((n, interval)))
        frame = pd.DataFrame({"x": x, "y": y})
        times = best_times(lambda f=frame: linregress(f["x"], f["y"]), partial(obliq.fit, "x", "y", deming, data=frame))
        report(f"{n:,} rows of a pandas frame, auto", "linregress", *times)
    y[::10] = np.nan
    times = best_times(partial(linregress, x, y, nan_policy="omit"), partial(obliq.fit, x, y, deming), rounds=3)
    report(f"{n:,} rows, 10 % missing, auto", "linregress", *times)


if __name__ == "__main__":
    main()
