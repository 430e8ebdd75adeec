"""How often the 95 % intervals cover a known line, in simulated studies. It prints the manual's table.

python benchmarks/interval_coverage.py [RUNS]
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

import obliq

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
import median_designs
import simulated_scatter
from dependent import sensor, species, trend
from simulated_groups import rejections
from simulated_readings import band_figures
from simulated_scatter import Design, share_covered
from simulation import ERRORS, LINES, studies

SIZES = (15, 40, 150)
MEDIANS = ("theil-sen", "passing-bablok")
rng = np.random.default_rng(2027)


def heading(*cells):
    print(f"\n| {' | '.join(cells)} |\n{'|---' * len(cells)}|")


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def span(shares):
    if not len(shares := shares[~np.isnan(shares)]):
        return ""
    low, high = (f"{100 * share:.0f}" for share in (shares.min(), shares.max()))
    return low if low == high else f"{low}–{high}"


def report(data, line, sizes, study, *cases):
    """`study` gives the shares covered by the default slope, by its intercept, and by the published slope."""
    shares = np.array([study(n, *case) for n in sizes for case in (zip(*cases, strict=True) if cases else [()])])
    row(data, line, "–".join(dict.fromkeys(map(str, (sizes[0], sizes[-1])))), *map(span, shares.T))


def judged(x, y, method, published, slope=1.0, intercept=1.0, **options):
    own = obliq.fit_axis(x, y, method, **options)
    other = share_covered(obliq.fit_axis(x, y, method, interval=published).slope_ci, slope) if published else np.nan
    return share_covered(own.slope_ci, slope), share_covered(own.intercept_ci, intercept), other


def main(runs):
    def moment(n, line, errors, r=None, interval="auto"):
        x, y, slope, intercept = studies(rng, line, errors, n, runs if interval == "auto" else runs // 4, r)
        published = "exact" if interval == "auto" and line not in ("bisector", "ranged-ma") else None
        return judged(x, y, LINES[line][0], published, slope, intercept, interval=interval)

    def median(n, name, design):
        own, rank = (median_designs.judge(rng, name, design, n, runs, each).covered for each in ("auto", "rank"))
        return own[0], own[1], rank[0]

    def known(kind, design, published, n):
        data = simulated_scatter.simulate(rng, design, n, runs)
        own, other = (simulated_scatter.fit_runs(kind, design, data, interval=each) for each in ("auto", published))
        return share_covered(own.slope_ci, 1.5), share_covered(own.intercept_ci, 2), share_covered(other.slope_ci, 1.5)

    def clustered(n, method, published, is_named=False, **design):
        x, y, labels = species(rng, runs, **design)
        return judged(x, y, method, published, cluster=labels if is_named else None)

    def in_time(x, y):
        return judged(x, y, "y-on-x", "exact", time=x)

    def reading(n):
        figures = band_figures(rng, "constant CV", n, runs // 4)
        return figures.held[2], np.nan, figures.held_if_even[2]

    def groups(n, method):
        own, published = rejections(rng, method, (n, n, n), runs // 4, levels=0.8, power=1, noise=0.05)
        return 1 - own["slope"], 1 - own["elevation"], 1 - published["slope"]

    heading("Simulated data", "Line", "n", "Slope", "Intercept", "Slope, published")
    names = ("even errors", "constant CV, skewed levels", "heavy tails", "heavy tails, skewed levels")
    for name, errors in zip(names, ERRORS, strict=True):
        report(name, "moment lines", SIZES, partial(moment, errors=errors), LINES)
    weak = [line for line, (*_, corr) in LINES.items() if corr <= 0]
    report("weak, r = 0.3", "moment lines", SIZES, partial(moment, errors="even", r=0.3), weak)
    for interval in ("jackknife", "bootstrap", "bca"):
        study = partial(moment, line="deming", errors=ERRORS[1], interval=interval)
        report(names[1], f"Deming, `{interval}`", SIZES[:2], study)

    for sizes in ((120, 365), (40, 60), (20, 30)):
        report("a trend, AR(1) 0.8", "y on x", sizes, lambda n: judged(*trend(rng, runs, n), "y-on-x", "exact"))
    report("the same, with `time`", "y on x", (20, 30), lambda n: in_time(*trend(rng, runs, n)))
    report(
        "pixel series, AR(1) 0.5", "y on x", (40, 100), lambda n: judged(*trend(rng, runs, n, 0.5), "y-on-x", "exact")
    )
    report("the same, with `time`", "y on x", (40, 100), lambda n: in_time(*trend(rng, runs, n, 0.5)))
    lines = ["orthogonal", "sma", "passing-bablok"], ["exact", "exact", "rank"]
    some = "orthogonal, SMA, Passing-Bablok"
    report("a sensor, hourly, AR(1) 0.8", some, (336,), lambda n, *line: judged(*sensor(rng, runs, n), *line), *lines)
    for name, n, design in (("20 species of 8 leaves", 160, {}), ("5 species of 10", 50, {"sizes": (10,) * 5})):
        report(f"{name}, stored together", some, (n,), partial(clustered, **design), *lines)
        report("the same, with `cluster`", some, (n,), partial(clustered, is_named=True, **design), *lines)

    for name, design in (
        ("even errors", "even"),
        ("constant CV, skewed levels", "CV, log-normal"),
        ("even errors, x from near 0", "even, log-normal"),
        ("whole numbers, slope 1.07", "whole, 1.07"),
    ):
        report(name, "Theil-Sen, Passing-Bablok", SIZES[1:], partial(median, design=design), MEDIANS)

    for name, design, sizes in (
        ("errors as stated", Design("uneven"), (8, 100)),
        ("errors understated by half", Design("uneven", understated=2), (20, 100)),
        ("real scatter", Design("uneven", 1), (20, 100)),
        ("real scatter", Design("uneven", 1), (8,)),
        ("slight scatter, two very precise points", Design("2 precise", 0.15), (20, 100)),
    ):
        published = "scaled" if design.scatter or design.understated > 1 else "analytic"
        report(name, "York", sizes, partial(known, obliq.York, design, published))
    growing = Design("uneven", 1, levels="skewed", shape="growing")
    for name, design in (
        ("real scatter", Design("uneven", 1)),
        ("slight scatter, two very precise points", Design("2 precise", 0.15)),
    ):
        report(name, "intrinsic scatter", (8, 20, 100), partial(known, obliq.IntrinsicScatter, design, "analytic"))
    for name, design, sizes in (
        ("scatter that grows with x", growing, (50, 100)),
        ("scatter that grows with x", growing, (8, 20)),
        ("real scatter, constant CV, skewed levels", Design("proportional", 1, levels="skewed"), (20, 100, 1000)),
    ):
        report(name, "intrinsic scatter", sizes, partial(known, obliq.IntrinsicScatter, design, "analytic"))
    bces = partial(known, partial(obliq.BCES, line="y-on-x"), growing, "auto")
    report("scatter that grows with x", "BCES, y on x", (20, 100), lambda n: (*bces(n)[:2], np.nan))
    weighted = partial(judged, method=obliq.WeightedDeming(lam=1), published=None, intercept=0)
    draw = partial(median_designs.draw, rng, "CV, log-normal", is_x_exact=False)
    report(names[1], "weighted Deming", SIZES, lambda n: weighted(*draw((runs, n))))

    report("constant CV: a new reading at a high level", "y on x", (20, 50, 200), reading)
    report("constant CV: three groups found alike", "SMA, major axis", (15, 40), groups, ["sma", "orthogonal"])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
