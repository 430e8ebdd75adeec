"""Coverage of unknowns and false detection of blanks, in simulated calibrations.

python benchmarks/calibration.py [RUNS] [WEIGHTS]
python benchmarks/calibration.py speed
"""

import sys
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from timing import best_times, show_seconds

import obliq

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
from simulated_calibration import ERRORS, FALLING, rates

# The levels, the readings of each, and the step to which readings are rounded.
# The constants of the error model were chosen with the first nine designs in view. Its rule for a single blank came
# from the tenth, and the last two are checks.
DESIGNS = {
    "1, 2, 5 … 50": ([1, 2, 5, 10, 20, 50], 3, 0),
    "1, 2, 3 … 6": ([1, 2, 3, 4, 5, 6], 3, 0),
    "1, 5, 10 … 1000": ([1, 5, 10, 50, 100, 1000], 3, 0),
    "0, 1, 2 … 5": ([0, 1, 2, 3, 4, 5], 3, 0),
    "0, 1, 3 … 100": ([0, 1, 3, 10, 30, 100], 3, 0),
    "1, 2, 4 … 32": ([1, 2, 4, 8, 16, 32], 3, 0),
    "1, 20, 40 … 100": ([1, 20, 40, 60, 80, 100], 3, 0),
    "1, 2, 4 … 128, once each": ([1, 2, 4, 8, 16, 32, 64, 128], 1, 0),
    "0, 1, 3 … 100, rounded to 0.25": ([0, 1, 3, 10, 30, 100], 3, 0.25),
    "0, 0.5, 1.5 … 40, once each": ([0, 0.5, 1.5, 4, 8, 15, 25, 40], 1, 0),
    "2, 5, 10 … 80, twice each, rounded to 0.4": ([2, 5, 10, 20, 40, 60, 80], 2, 0.4),
    "5, 10, 15 … 25, four times": ([5, 10, 15, 20, 25], 4, 0),
}


def main(runs: int, method: obliq.Method | None) -> None:
    print("Coverage at the lowest and top standard, blanks detected, detection at the limit, false alarms, widths (%)")
    for seed, ((name, (levels, repeats, step)), error) in enumerate(product(DESIGNS.items(), [*ERRORS, *FALLING])):
        found = rates(levels, repeats, error, runs, method, step, seed)
        print(f"{name:42}{error:17}", *(f"{value:6.1f}" for value in found), flush=True)


def speed() -> None:
    rng = np.random.default_rng(0)
    for analytes, unknowns in ((1, 20), (200, 100), (1, 99_000)):
        x = np.tile(np.append(np.repeat([0, 1, 2, 5, 10, 20, 50], 3), np.full(unknowns, np.nan)), analytes)
        true = np.where(np.isnan(x), rng.uniform(0, 50, len(x)), x)
        y, by = rng.normal(true, np.hypot(0.1, 0.03 * true)), np.repeat(np.arange(analytes), 21 + unknowns)
        (taken,) = best_times(partial(obliq.calibrate, x, y, by=by), rounds=1)
        print(f"{analytes} × {unknowns:,} unknowns: {show_seconds(taken)}")


if __name__ == "__main__":
    if (arguments := sys.argv[1:]) == ["speed"]:
        speed()
    else:
        main(int(arguments[0]) if arguments else 1000, obliq.YOnX(weights=arguments[1]) if arguments[1:] else None)
