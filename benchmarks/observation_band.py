"""How often the default 95 % band for an observation holds a new reading, in simulated studies.

python benchmarks/observation_band.py [RUNS]

Each cell has the figures at the 5th, 50th and 95th percentiles of the levels.
"""

import sys
from pathlib import Path

import numpy as np
from interval_coverage import heading, row

import obliq

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
from simulated_readings import DESIGNS, band_figures

OTHERS = {
    "deming": (obliq.Deming(lam=1), {}),
    "x-on-y": ("x-on-y", {}),
    "y-on-x through 0": ("y-on-x", {"through": (0, 0)}),
    "y-on-x, jackknife": ("y-on-x", {"interval": "jackknife"}),
    "weighted-deming": (obliq.WeightedDeming(lam=1), {}),
}
COLUMNS = "n", "Held, %", "Held with even scatter, %", "Width over that", "Width over the ideal"


def report(label, rng, design, n, runs, *method, **options):
    held, if_even, *widths = band_figures(rng, design, n, runs if n < 1000 else runs // 10, *method, **options)
    shares = (" ".join(f"{100 * share:.0f}" for share in some) for some in (held, if_even))
    row(label, f"{n:,}", *shares, *(" ".join(f"{ratio:.2f}" for ratio in some) for some in widths))


def main(runs):
    rng = np.random.default_rng(2027)
    heading("Scatter, for y on x", *COLUMNS)
    for design in DESIGNS:
        for n in (10, 20, 50, 200, 10_000):
            report(design, rng, design, n, runs)
    heading("Line and scatter", *COLUMNS)
    for name, (method, options) in OTHERS.items():
        for design in ("even, normal levels", "constant CV", "constant CV, log-normal levels"):
            for n in (20, 50, 200):
                report(f"{name}; {design}", rng, design, n, runs, method, **options)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
