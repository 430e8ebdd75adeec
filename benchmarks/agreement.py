"""A method-comparison study on simulated data.

`speed` times it beside R's mcr. `errors [STUDIES]` and `dependent [STUDIES]` give the tests' sizes and the coverage.
`panel` times 30 analytes through the command, and `plan [STUDIES]` holds planned sizes against fresh studies.
"""

import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
from command import run
from r_peer import r_time
from timing import best_times, show_seconds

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
COLUMNS = ["slope", "intercept", "joint", "curve", "ESD", "trend", "spread", "low bias", "high bias", "mean", "limit"]
MCR = (
    '{{ f <- mcreg(x, y, method.reg = "{}", method.ci = "bootstrap", nsamples = 1999); '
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
    """It prints the table of docs/agreement-methods.md, and the figures under it."""
    print("| Job | mcr | obliq | Faster by |\n|---|---|---|---|")
    rng = np.random.default_rng(0)
    for n, method in ((120, "Passing-Bablok"), (500, "Passing-Bablok"), (120, "Deming")):
        x, y = (values[:, 0] for values in Design(n, **RELATIVE).draw(rng))
        (own,) = best_times(partial(obliq.agreement, x, y, method, [60, 200], interval="bootstrap"), rounds=5)
        other = r_time("mcr", MCR.format(method.replace("Passing-Bablok", "PaBa")), x, y)
        print(f"| {method}, {n} samples | {show_seconds(other)} | {show_seconds(own)} | {other / own:.1f}× |")
    print()
    for n in (120, 10_000, 100_000):
        (own,) = best_times(partial(obliq.agreement, *Design(n, **RELATIVE).draw(rng)), rounds=3)
        print(f"With the default interval, {n:,} samples take {show_seconds(own)}.")
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-x", "reference", "-y", "candidate", "--id", "sample", "--at", "50,126", "--allowable", 4]
        file = ROOT / "examples" / "simulated_glucose.csv"
        job = partial(run, "-m", "obliq", "agree", file, *flags, "-o", f"{folder}/report.html", NUMBA_CACHE_DIR=folder)
        start = time.perf_counter()
        job()
        first, (warm,) = time.perf_counter() - start, best_times(job, rounds=5)
    print(f"The command writes a 120-sample report in {warm:.2f} s, and in {first:.1f} s the first time.")


def panel():
    rng, design = np.random.default_rng(0), Design(120, **RELATIVE)
    with tempfile.TemporaryDirectory() as folder:
        export, spec, book = (Path(folder) / name for name in ("export.csv", "spec.csv", "book.xlsx"))
        lines, workbook = ["id,analyte,analyser,result"], openpyxl.Workbook()
        for analyte in range(30):
            sheet = workbook.create_sheet(f"A{analyte}")
            sheet.append(["id", "old", "new"])
            for k, (x, y) in enumerate(np.hstack(design.draw(rng)).round(1).tolist()):
                sheet.append([f"S{k}", x, y])
                lines += [f"S{k},A{analyte},old,{x}", f"S{k},A{analyte},new,{y}"]
        export.write_text("\n".join(lines))
        workbook.save(book)
        spec.write_text("analyte,at,allowable,tea\n" + "".join(f"A{k},60 200,5%,20%\n" for k in range(30)))
        shared = ["--id", "id", "-x", "old", "-y", "new", "--spec", spec, "-o", f"{folder}/report.html"]
        layouts = {export: "--by analyte --instrument analyser --result result", book: "--by sheet"}
        for file, flags in layouts.items():
            (taken,) = best_times(partial(run, "-m", "obliq", "agree", file, *flags.split(), *shared), rounds=3)
            print(f"30 analytes of 120 samples from {file.name}, with the page: {taken:.2f} s.")


PLANS = [
    ("CV 4%", Design(sd=0, cv=0.04), {"at": [70, 200], "allowable_percent": 3}, 0.9),
    ("SD 3, bias 1", Design(bias=1), {"at": 100, "allowable": 3}, 0.8),
    ("SD and CV, deming", Design(sd=2, cv=0.02), {"at": [60, 300], "allowable": 2, "allowable_percent": 3}, 0.9),
    ("duplicates, deming", Design(replicates=2, y_error=2), {"at": [60, 300], "allowable": 4}, 0.8),
    ("whole numbers", Design(sd=0.8, levels=(125, 155), step=1), {"at": [132, 147], "allowable": 1}, 0.9),
    ("total error", Design(sd=0, cv=0.03), {"total_error_percent": 12}, 0.8),
]


def plan(studies=500):
    """The studies that check a plan come from another generator, with another seed."""
    print("| Data | Chance wanted, % | Samples | Passed, % | With 20 % fewer, % | CPU, s |\n|---|---|---|---|---|---|")
    rng = np.random.default_rng(1)
    for name, design, limits, chance in PLANS:
        errors = {"sd": (design.sd, design.sd * design.y_error), "cv_percent": 100 * design.cv, "spacing": "log"}
        errors |= {"bias": design.bias, "replicates": design.replicates, "step": design.step}
        method, start = "deming" if "deming" in name else "passing-bablok", time.process_time()
        found = obliq.plan_agreement(design.levels, **limits, **errors, chance=chance, method=method)
        taken, passed = time.process_time() - start, []
        for n in (found.n, round(0.8 * found.n)):
            drawn = (replace(design, n=n).draw(rng) for _ in range(studies))
            line = obliq.Deming(lam=found.lam) if found.lam else method
            passed.append(100 * np.mean([obliq.agreement(*each, line, **limits).verdict == "pass" for each in drawn]))
        print(
            f"| {name} | {100 * chance:g} | {found.n} | {passed[0]:.0f} | {passed[1]:.0f} | {taken:.0f} |", flush=True
        )


if __name__ == "__main__":
    jobs = {"speed": speed, "errors": errors, "dependent": dependent, "panel": panel, "plan": plan}
    jobs[sys.argv[1] if sys.argv[1:] else "speed"](*map(int, sys.argv[2:]))
