"""How often the median lines' 95 % intervals cover a known line, in simulated studies, and how wide they are.

python benchmarks/median_coverage.py [RUNS [DESIGN ...]]
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
from median_designs import DESIGNS, METHODS, judge

SIZES = (10, 20, 40, 150, 1000)


def main(runs, designs):
    print("Each cell has the robust interval's coverage, the rank interval's, and the ratio of their median widths.\n")
    print("| Design | Line | n | Slope | Intercept | Band, low level | Band, high level |\n" + "|---" * 7 + "|")
    for design in designs:
        for name in METHODS:
            for n in SIZES:
                count = runs if n < 1000 else runs // 4
                new, old = (judge(np.random.default_rng(n), name, design, n, count, each) for each in ("auto", "rank"))
                ratios = np.divide(new.widths, old.widths, out=np.full(4, np.inf), where=old.widths > 0)
                cells = [f"{100 * new.covered[k]:.1f}, {100 * old.covered[k]:.1f}, {ratios[k]:.2f}" for k in range(2)]
                cells += [f"{100 * share:.1f}" for share in new.covered[2:]]
                print(f"| {design} | {name} | {n} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000, sys.argv[2:] or DESIGNS)
