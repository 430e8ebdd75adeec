"""A method-comparison study on simulated data.

`speed` times it beside R's mcr. `errors [STUDIES]` and `dependent [STUDIES]` give the tests' sizes and the coverage.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from command import run
from r_peer import r_time
from timing import HEADER, best_times, report

import obliq

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests" / "helpers"))
from simulated_agreement import Design, Sensor, Subjects, error_rates  # noqa: E402

EVEN, RELATIVE = {}, {"sd": 0, "cv": 0.04, "levels": (5, 500)}
GAPS = {"replicates": 3, "gaps": 0.4, "y_error": 2}
DESIGNS = [
    *((f"even, n = {n}", Design(n, **EVEN), "passing-bablok") for n in (10, 40, 120)),
    *((f"CV, n = {n}", Design(n, **RELATIVE), "passing-bablok") for n in (40, 120)),
    ("even and CV", Design(sd=2, cv=0.03), "passing-bablok"),
    ("rounded", Design(sd=0.6, levels=(130, 150), step=1, bias=0.3), "passing-bablok"),
    *((f"even, n = {n}", Design(n, **EVEN), "deming") for n in (10, 40)),
    ("CV", Design(**RELATIVE), "weighted-deming"),
    *(("replicates", Design(**GAPS), method) for method in ("deming", "york")),
    ("replicates, CV, sample effects", Design(**GAPS, **RELATIVE, sample_effect=1), "weighted-deming"),
]
LARGE = ("CV, n = 12,000", Design(12_000, **RELATIVE), "passing-bablok")
COLUMNS = ["slope", "intercept", "joint", "CUSUM", "ESD", "trend", "spread", "low bias", "high bias", "mean", "limit"]
MCR = (
    '{{ f <- mcreg(x, y, method.reg = "{}", method.ci = "{}", nsamples = 1999); '
    "list(calcBias(f, c(60, 200)), calcCUSUM(f)) }}"
)


UNEQUAL = Subjects(sizes=(2, 3, 4, 6, 30, 10, 1, 15, 5, 3, 8, 20))
DEPENDENT = [
    ("sensor, 500 hours", Sensor(), {}),
    ("sensor, 72 hours", Sensor(n=72), {}),
    ("20 subjects of 8", Subjects(), {}),
    ("the same, with `cluster`", Subjects(), {"cluster": Subjects().labels}),
    ("12 subjects of 1 to 30, with `cluster`", UNEQUAL, {"cluster": UNEQUAL.labels}),
]


def print_header():
    print(f"| Data | Line | {' | '.join(COLUMNS)} |\n|---|---|{'---|' * len(COLUMNS)}")


def print_rates(name, method, rates):
    cells = (f"{100 * rates[column]:.1f}" if column in rates else "" for column in COLUMNS)
    print(f"| {name} | {method} | {' | '.join(cells)} |", flush=True)


def dependent(studies=400):
    print_header()
    for method in ("passing-bablok", "deming"):
        for seed, (name, design, options) in enumerate(DEPENDENT):
            print_rates(name, method, error_rates(design, method, studies, seed, resamples=99, **options))


def errors(studies=2000):
    print_header()
    for seed, (name, design, method) in enumerate([*DESIGNS, LARGE]):
        rates = error_rates(design, method, studies // 4 if design is LARGE[1] else studies, seed, resamples=399)
        print_rates(name, method, rates)


def speed():
    print(HEADER)
    rng = np.random.default_rng(0)
    for n, method, peer, interval in (
        (120, "passing-bablok", "PaBa", "bootstrap"),
        (500, "passing-bablok", "PaBa", "bootstrap"),
        (120, "deming", "Deming", "bootstrap"),
    ):
        x, y = (values[:, 0] for values in Design(n, **RELATIVE).draw(rng))
        (own,) = best_times(partial(obliq.agreement, x, y, method, [60, 200], interval=interval), rounds=5)
        report(f"{method}, {n} samples", "mcr", r_time("mcr", MCR.format(peer, interval), x, y), own, 2)
    print()
    for n in (10_000, 100_000):
        (own,) = best_times(partial(obliq.agreement, *Design(n, **RELATIVE).draw(rng)), rounds=1)
        print(f"{n:,} samples take {own:.2f} s.")
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-x", "reference", "-y", "candidate", "--id", "sample", "--at", "50,126", "--allowable", 4]
        file = ROOT / "examples" / "simulated_glucose.csv"
        job = partial(run, "-m", "obliq", "agree", file, *flags, "-o", f"{folder}/report.html", NUMBA_CACHE_DIR=folder)
        start = time.perf_counter()
        job()
        first, (warm,) = time.perf_counter() - start, best_times(job, rounds=5)
    print(f"The command writes a 120-sample report in {warm:.2f} s (target 3 s), and in {first:.1f} s the first time.")


if __name__ == "__main__":
    jobs = {"speed": speed, "errors": errors, "dependent": dependent}
    jobs[sys.argv[1] if sys.argv[1:] else "speed"](*map(int, sys.argv[2:]))
