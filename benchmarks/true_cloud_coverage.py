"""How often the scatter model's default intervals hold the truth, with limits, outliers and each of its lines.

Run `python benchmarks/true_cloud_coverage.py [RUNS] [WORD ...]`, where the words choose designs by their names.
"""

import sys
from dataclasses import dataclass

import numpy as np

import obliq

SLOPE, INTERCEPT = 1.5, 2.0


@dataclass
class Design:
    n: int
    scatter: float = 0.6
    error: float = 0.25
    y_limits: float = 0.0
    x_limits: float = 0.0
    outliers: str = ""
    resistant: bool = False
    skewed: bool = False
    line: str = "y-on-x"

    def __str__(self):
        words = [f"{key}={value}" for key, value in vars(self).items() if value != getattr(Design, key, None)]
        return " ".join(words)

    def truth(self):
        x, e = np.array([[1.0, 1, -1, -1], [1, -1, 1, -1]])
        slope = obliq.fit(x, SLOPE * x + self.scatter * e, self.line, interval=None).slope
        return slope, INTERCEPT, np.hypot(self.scatter, slope - SLOPE)

    def fit(self, rng):
        """The fit, and which points are outliers."""
        n = self.n
        x = rng.exponential(size=n) - 1 if self.skewed else rng.normal(size=n)
        y = INTERCEPT + SLOPE * x + self.scatter * rng.normal(size=n)
        x_sd, y_sd = self.error * np.exp(0.5 * rng.normal(size=(2, n)))
        x, y = x + x_sd * rng.normal(size=n), y + y_sd * rng.normal(size=n)
        # Each point has its own limit, as in a survey of uneven depth.
        x_least = np.quantile(x, self.x_limits) + 0 * x if self.x_limits else -np.inf
        y_least = np.quantile(y, self.y_limits) + 0.3 * rng.normal(size=n) if self.y_limits else -np.inf
        is_bad = np.arange(n) < (n // 5 if self.outliers else 0)
        sd, noise = np.sqrt(self.scatter**2 + y_sd**2 + (SLOPE * x_sd) ** 2), rng.normal(size=(2, n))
        bad_x, bad_y = {
            "": (x, y),
            "above": (x, y + sd * rng.uniform(8, 15, n)),
            "around": (x, y + sd * rng.uniform(6, 30, n) * np.sign(noise[0])),
            "clump": (8 + 0.3 * noise[0], INTERCEPT + 1 + 0.3 * noise[1]),
            "end": (-2 + 0.3 * noise[0], INTERCEPT + 6 + 0.5 * noise[1]),
        }[self.outliers]
        x, y = np.where(is_bad, bad_x, x), np.where(is_bad, bad_y, y)
        method = obliq.IntrinsicScatter(
            x_sd=x_sd,
            y_sd=y_sd,
            line=self.line,
            x_upper_limit=x < x_least if self.x_limits else None,
            y_upper_limit=y < y_least if self.y_limits else None,
            resistant=self.resistant or bool(self.outliers),
        )
        return obliq.fit(np.maximum(x, x_least), np.maximum(y, y_least), method), is_bad & (y >= y_least)


DESIGNS = [
    *(Design(n, y_limits=share) for n in (20, 50, 200) for share in (0.3, 0.6)),
    Design(50, y_limits=0.6, error=0),
    Design(50, y_limits=0.6, scatter=0.1),
    Design(50, y_limits=0.6, skewed=True),
    Design(50, x_limits=0.6),
    *(Design(n, x_limits=0.5, skewed=True) for n in (50, 200)),
    *(Design(n, x_limits=0.5, skewed=True, line=line) for line in ("x-on-y", "sma") for n in (50, 200)),
    Design(50, x_limits=0.4, y_limits=0.4),
    *(Design(n, resistant=True) for n in (10, 20, 100)),
    Design(30, resistant=True, error=0, skewed=True),
    Design(50, resistant=True, y_limits=0.6),
    *(Design(n, outliers=kind) for n in (15, 100) for kind in ("above", "around", "clump", "end")),
    *(Design(100, outliers=kind, y_limits=0.5) for kind in ("above", "clump", "end")),
    Design(100, outliers="above", x_limits=0.3, y_limits=0.3),
    *(
        Design(n, scatter=scatter, line=line)
        for line in ("x-on-y", "orthogonal", "sma", "bisector")
        for n, scatter in ((12, 0.6), (50, 0.2), (50, 2.0))
    ),
    Design(50, line="sma", y_limits=0.5),
]


def main(runs="1000", *words):
    print(f"{'design':52} slope  height scatter  margin  rms error  lost  missed  no line")
    for design in (each for each in DESIGNS if all(word in str(each) for word in words)):
        rng, rows, truth = np.random.default_rng(list(str(design).encode())), [], design.truth()
        for _ in range(int(runs)):
            try:
                fit, is_bad = design.fit(rng)
            except obliq.NoLine:
                continue
            limits = fit.slope_ci, fit.intercept_ci, fit.scatter_ci or (0, np.inf)
            kept = np.ones(design.n) if fit.outlier_weights is None else fit.outlier_weights
            holds = [low <= true <= high for (low, high), true in zip(limits, truth, strict=True)]
            shares = 1 - kept[~is_bad].mean(), kept[is_bad].sum() / max(is_bad.sum(), 1)
            rows.append([*holds, *shares, (fit.slope - truth[0]) ** 2, np.ptp(fit.slope_ci) / 2])
        *covers, lost, missed, square, _ = np.mean(rows, axis=0)
        print(
            f"{design!s:52} {'  '.join(f'{each:6.1%}' for each in covers)} {np.nanmedian(np.array(rows)[:, -1]):7.3f} "
            f"{square**0.5:9.3f} {lost:6.1%} {missed:6.1%} {int(runs) - len(rows):6}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
