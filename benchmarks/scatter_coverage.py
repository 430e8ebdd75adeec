"""How often the 95 % intervals of York, the scatter model and BCES cover, on simulated points with real scatter."""

import sys
from functools import partial
from pathlib import Path

import numpy as np

import obliq

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
from simulated_scatter import Design, fit_runs, judge, share_covered, simulate

RUNS = 2000
DESIGNS = {
    "even errors, no scatter": Design(),
    "uneven errors, no scatter": Design("uneven"),
    "errors understated by half": Design("uneven", understated=2),
    "slight scatter": Design("uneven", 0.4),
    "scatter": Design("uneven", 1),
    "much scatter": Design("even", 2.5),
    "very uneven errors": Design("very uneven", 0.6),
    "errors correlated at −0.7": Design("uneven", 1.5, corr=-0.7),
    "proportional errors, skewed levels": Design("proportional", 1, levels="skewed"),
    "heavy-tailed scatter": Design("uneven", 1.5, shape="heavy"),
    "scatter that grows with x": Design("uneven", 1, levels="skewed", shape="growing"),
    "two precise points, slight scatter": Design("2 precise", 0.15),
    "two precise points, scatter": Design("2 precise", 0.5),
}


def published_limits(kind, design, data):
    """The slope's analytic limits, or York's scaled ones where χ² has p < 0.05."""
    fits = fit_runs(kind, design, data, interval="analytic")
    if kind is not obliq.York:
        return np.array(fits.slope_ci)
    return np.where(fits.mswd_p_value < 0.05, fit_runs(kind, design, data, interval="scaled").slope_ci, fits.slope_ci)


def percent(*shares):
    return ", ".join(f"{100 * share:.0f}" for share in shares)


def main():
    print("The published limits of the slope → the default's slope, intercept and mid-height (mean width, as a ratio)")
    print("\n| Design | n | York | Intrinsic scatter | BCES, y-on-x |\n|---|---|---|---|---|")
    rng = np.random.default_rng(7)
    for name, design in DESIGNS.items():
        for n in (8, 20, 100):
            data, cells = simulate(rng, design, n, RUNS), []
            for kind in (obliq.York, obliq.IntrinsicScatter):
                limits, (shares, widths) = published_limits(kind, design, data), judge(kind, design, data)
                ratio = np.nanmean(widths) / np.nanmean(limits[1] - limits[0])
                cells.append(f"{percent(share_covered(limits, 1.5))} → {percent(*shares)} ({ratio:.2f})")
            cells.append(percent(*judge(partial(obliq.BCES, line="y-on-x"), design, data)[0]))
            print(f"| {name} | {n} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
