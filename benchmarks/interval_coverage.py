"""How often the default 95 % interval covers a known line, in simulated studies.

python benchmarks/interval_coverage.py [RUNS]
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
from simulated_errors import DESIGNS, METHODS, fits, shares_covered
from simulation import ERRORS, LINES, coverage

SIZES = (15, 40, 150)


def span(shares):
    return f"{100 * shares.min():.1f} to {100 * shares.max():.1f}"


def heading(*cells):
    print(f"\n| {' | '.join(cells)} |\n{'|---' * len(cells)}|")


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main(runs):
    rng = np.random.default_rng(2027)
    heading("Data", "Line", "Slope, %", "Intercept, %", "Unbounded, %")
    for label, r in (("ordinary", None), ("r = 0.3", 0.3)):
        for line, (*_, corr) in LINES.items():
            if r is None or corr <= 0:
                shares = np.array([coverage(rng, line, errors, n, runs, r) for errors in ERRORS for n in SIZES])
                row(label, line, *map(span, shares.T))

    heading("Slope; intercept, %", *DESIGNS)
    for name in METHODS:
        cells = []
        for design in DESIGNS:
            if name == "weighted-deming" and design != "proportional":
                cells.append("")
                continue
            shares = np.array([shares_covered(fits(rng, name, design, n, runs // 2)) for n in SIZES])
            cells.append("; ".join(f"{100 * some.min():.0f}–{100 * some.max():.0f}" for some in shares.T))
        row(name, *cells)

    heading("Deming's slope, %", *(f"{e}, n = {n}" for e in ERRORS[:2] for n in SIZES))
    for interval in ("robust", "exact", "jackknife", "bootstrap", "bca"):
        shares = [coverage(rng, "deming", e, n, runs // 2, interval=interval)[0] for e in ERRORS[:2] for n in SIZES]
        row(f"`{interval}`", *(f"{100 * share:.0f}" for share in shares))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4000)
