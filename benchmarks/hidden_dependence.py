"""The coverage that a test for dependence could give a small simulated study, if it knew what to look for.

The test is told the true autocorrelation, or the true clusters. Where it finds dependence the interval is taken to
cover without fail, and elsewhere it is the robust one.
"""

import sys
from pathlib import Path

import numpy as np

import obliq

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
from dependent import covered, species, trend

RUNS = 10_000
FALSE_ALARMS = (0.01, 0.05, 0.15)


def fitted(x, y, method):
    """The residuals, and whether the robust interval holds the slope."""
    fits = obliq.fit_axis(x, y, method, interval="robust")
    low, high = fits.slope_ci
    return y - fits.intercept[:, None] - fits.slope[:, None] * x, (low <= 1) & (high >= 1)


def report(name, method, dependent, independent, statistic):
    residuals, holds = fitted(*dependent, method)
    bars = np.quantile(statistic(fitted(*independent, method)[0]), 1 - np.array(FALSE_ALARMS))
    shares = [covered(obliq.fit_axis(*dependent, method))[0]]
    shares += [np.mean(holds | (statistic(residuals) > bar)) for bar in bars]
    print(f"| {name} |", " | ".join(f"{100 * share:.0f}" for share in shares), "|")


def likelihood_ratio(n, correlation):
    """The most powerful test that ignores the line and the scale."""
    design = np.vander(np.arange(n), 2)
    precision = np.linalg.inv(correlation ** abs(np.subtract.outer(np.arange(n), np.arange(n))))
    precision -= precision @ design @ np.linalg.solve(design.T @ precision @ design, design.T @ precision)
    return lambda e: -np.sum(e @ precision * e, axis=1) / np.sum(e * e, axis=1)


def between_five(residuals):
    return residuals.reshape(RUNS, 5, -1).mean(axis=2).var(axis=1) / residuals.var(axis=1)


def main():
    rng = np.random.default_rng(3)
    print("| Data | Default |", " | ".join(f"{share:.0%} false alarms" for share in FALSE_ALARMS), "|")
    for n, correlation in ((20, 0.5), (20, 0.8), (30, 0.5), (30, 0.8)):
        studies = (trend(rng, RUNS, n, each) for each in (correlation, 0.0))
        report(f"{n} points, AR(1) {correlation}", "y-on-x", *studies, likelihood_ratio(n, correlation))
    for size in (5, 10):
        studies = (species(rng, RUNS, (size,) * 5, shared)[:2] for shared in (0.7, 0.0))
        report(f"5 clusters of {size}", "orthogonal", *studies, between_five)


if __name__ == "__main__":
    main()
