"""How often the verdicts of a method-comparison study are wrong, on simulated data.

`bias [STUDIES] [WORD]` tries the verdict on the bias, and `screens [STUDIES]` the test for a curve, the outliers and
the limits by level. With a word, only the designs whose names hold it are run.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import obliq


@dataclass(frozen=True)
class Study:
    """The SD of a result is hypot(sd, cv·level), for x and then y. `bias` is a function of the true level."""

    n: int
    levels: Callable
    bias: Callable
    at: float
    sd: tuple = (0.0, 0.0)
    cv: tuple = (0.0, 0.0)
    tail_df: float = 1e9
    step: float = 0.0
    replicates: int = 1
    method: str = "passing-bablok"

    def sd_at(self, level):
        return [np.hypot(sd, cv * level) for sd, cv in zip(self.sd, self.cv, strict=True)]

    def draw(self, rng):
        level, shape = self.levels(rng, (self.n, 1)), (2, self.n, self.replicates)
        errors = rng.standard_t(self.tail_df, shape) * np.sqrt(1 - 2 / self.tail_df)
        results = np.array([level, level + self.bias(level)]) + errors * self.sd_at(level)
        return np.round(results / self.step) * self.step if self.step else results


def normal(mean, sd):
    return lambda rng, shape: rng.normal(mean, sd, shape)


def even(low, high):
    return lambda rng, shape: rng.uniform(low, high, shape)


def skewed(median, spread):
    return lambda rng, shape: median * rng.lognormal(0, spread, shape)


def line(at, value, slope=0.0):
    return lambda level: value + slope * (level - at)


SODIUM, CV = normal(140, 3), {"cv": (0.03, 0.03)}
DESIGNS = {
    "wide, even errors": Study(40, even(40, 400), line(120, 4), 120, sd=(3, 3)),
    "wide, CV 3 %, low level": Study(80, skewed(50, 1), line(15, 0.75, 0.05), 15, **CV),
    "wide, CV 2 and 6 %, heavy tails": Study(60, skewed(100, 0.6), line(150, 9, 0.06), 150, cv=(0.02, 0.06), tail_df=3),
    "narrow, equal errors": Study(80, SODIUM, line(144, 1), 144, sd=(1, 1)),
    "narrow, y noisier": Study(100, SODIUM, line(145, 1), 145, sd=(0.5, 2.5)),
    "narrow, y noisier, slope 0.8": Study(300, SODIUM, line(145, -1, -0.2), 145, sd=(0.3, 1.8)),
    "narrow, x noisier, deming": Study(150, even(95, 110), line(97, 1), 97, sd=(2, 0.6), method="deming"),
    "narrow, y noisier, duplicates": Study(60, SODIUM, line(144, 1), 144, sd=(0.5, 2.5), replicates=2),
    "the same, deming": Study(60, SODIUM, line(144, 1), 144, sd=(0.5, 2.5), replicates=2, method="deming"),
    "whole numbers": Study(120, SODIUM, line(141, 0.45), 141, sd=(0.7, 0.7), step=1),
    "whole numbers, CV 3 %": Study(100, skewed(25, 0.7), line(20, 0.4, 0.02), 20, step=1, **CV),
    "other: skewed, tenths, heavy tails": Study(
        50, skewed(4.2, 0.15), line(5, 0.1), 5, sd=(0.05, 0.1), tail_df=4, step=0.1
    ),
    "other: narrow, CV 1 and 4 %": Study(200, normal(2.4, 0.15), line(2.2, -0.05), 2.2, cv=(0.01, 0.04)),
    "other: 20 samples, CV 5 %": Study(20, even(10, 200), line(60, 3, 0.05), 60, cv=(0.05, 0.05)),
    "other: saturation, CV 2 %": Study(120, even(50, 600), lambda t: -t * (t / 900) ** 4, 500, cv=(0.02, 0.02)),
    "curve: parabola": Study(60, even(20, 400), lambda t: -((t / 100) ** 2), 370, sd=(2, 2)),
    "curve: slight parabola": Study(40, even(20, 400), lambda t: -0.5 * (t / 100) ** 2, 370, sd=(2, 2)),
    "curve: hook, CV 3 %": Study(80, skewed(100, 0.7), lambda t: -0.4 * np.maximum(t - 220, 0), 300, **CV),
    "curve: floor, CV 3 %": Study(80, skewed(20, 1), lambda t: np.hypot(t, 3) - t, 4, **CV),
    "curve: parabola, at mid-range": Study(
        60, even(20, 400), lambda t: 8 - 0.8 * ((t - 210) / 100) ** 2, 210, sd=(2, 2)
    ),
    "other: slight root, CV 3 %": Study(50, skewed(100, 0.7), lambda t: 1.2 * np.sqrt(t), 110, **CV),
    "other: slight wave": Study(80, even(20, 400), lambda t: 6 + np.sin(t / 70), 110, sd=(2, 2)),
    "other: slight S": Study(100, even(0, 100), lambda t: 5 + 0.9 * np.tanh((t - 50) / 8), 68, sd=(1.5, 1.5)),
    "other: slight kink, at its corner": Study(
        60, even(10, 200), lambda t: 8 - 0.06 * np.maximum(t - 150, 0), 150, sd=(2, 2)
    ),
}


def bias(studies=400, word=""):
    """The limit is a hair below the true bias, a hair above it, and one SD of a difference above it."""
    print("| Data | Samples | False passes | False fails | Sound passes | Curve found |\n|---|---|---|---|---|---|")
    for seed, (name, design) in enumerate(DESIGNS.items()):
        if word not in name:
            continue
        rng, true, counts = np.random.default_rng([seed, studies]), abs(design.bias(design.at)), np.zeros(4)
        limits = [0.999 * true, 1.001 * true, true + np.hypot(*design.sd_at(design.at))]
        for _ in range(studies):
            study = obliq.agreement(*design.draw(rng), design.method, [design.at] * 3, limits, resamples=199)
            found = [
                each.verdict == verdict for each, verdict in zip(study.bias, ("pass", "fail", "pass"), strict=True)
            ]
            counts += [*found, bool(study.linearity.significant)]
        print(f"| {name} | {design.n} | {' | '.join(f'{100 * count / studies:.1f}' for count in counts)} |", flush=True)


SCREENED = {
    "even errors": Study(20, even(40, 400), line(0, 0), 100, sd=(3, 3)),
    "CV 3 %": Study(40, skewed(50, 1), line(0, 0), 50, **CV),
    "even and CV, duplicates": Study(100, skewed(50, 1), line(0, 0), 50, sd=(1, 2), replicates=2, **CV),
    "whole numbers, duplicates": Study(60, SODIUM, line(0, 0), 140, sd=(0.5, 0.5), step=1, replicates=2),
}


def screens(studies=400):
    """False alarms where nothing is wrong, and how many new differences the limits by level hold."""
    print("| Data | Samples | Curve | Outlier | Replicates | Within the limits by level |\n|---|---|---|---|---|---|")
    for seed, (name, design) in enumerate(SCREENED.items()):
        rng, counts = np.random.default_rng([seed, studies]), np.zeros(4)
        for _ in range(studies):
            study = obliq.agreement(*design.draw(rng), at=design.at, resamples=199)
            kinds, lines = {bool(each.replicates_of) for each in study.outliers}, study.regression_limits
            x, y = design.draw(rng)[..., 0]
            lower, upper = (a + b * (x + y) / 2 for a, b in (lines.lower, lines.upper))
            held = np.mean((lower < y - x) & (y - x < upper))
            counts += [bool(study.linearity.significant), False in kinds, True in kinds, held]
        print(f"| {name} | {design.n} | {' | '.join(f'{100 * count / studies:.1f}' for count in counts)} |", flush=True)


if __name__ == "__main__":
    job, *arguments = sys.argv[1:] or ["bias"]
    {"bias": bias, "screens": screens}[job](*map(int, arguments[:1]), *arguments[1:])
