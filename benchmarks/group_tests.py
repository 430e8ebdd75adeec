"""How often each 5 % test between groups rejects, in simulated studies in which nothing differs.

python benchmarks/group_tests.py [RUNS]
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))
from simulated_groups import TESTS, rejections

DESIGNS = {
    "3 of 30": ([30] * 3, {}),
    "2 of 10": ([10] * 2, {}),
    "6 of 15": ([15] * 6, {}),
    "10 of 6": ([6] * 10, {}),
    "3 of 30, r near 0.4": ([30] * 3, {"noise": 1.5}),
    "3 of 30, heavy tails": ([30] * 3, {"heavy": True}),
}


def main(runs):
    rng = np.random.default_rng(2027)
    print(f"| Groups | {' | '.join(TESTS)} |\n{'|---' * (len(TESTS) + 1)}|")
    for name, (sizes, shape) in DESIGNS.items():
        both = [100 * rejections(rng, method, sizes, runs, **shape) for method in ("sma", "orthogonal")]
        print(f"| {name} | {' | '.join(f'{sma:.1f}, {ma:.1f}' for sma, ma in zip(*both, strict=True))} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
