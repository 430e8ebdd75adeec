"""Groups simulated from one line, and how often each test between them rejects."""

import numpy as np

import obliq

SLOPE = 1.5
TESTS = ("slope", "interval", "all slopes", "each slope", "elevation", "shift", "pairs' slopes", "pairs' elevations")
TESTS += ("elevation by χ²",)


def groups_on_a_line(rng, method, sizes, noise=0.4, heavy=False):
    """x, y and labels. The groups differ in their spread along the line, and in nothing that is tested."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    along = rng.normal(size=len(labels)) * np.linspace(1, 1.5, len(sizes))[labels]
    shape = (2, len(labels))
    x_error, y_error = noise * (rng.standard_t(3, shape) / np.sqrt(3) if heavy else rng.normal(size=shape))
    return 5 + along + x_error, 2 + SLOPE * along + y_error * (SLOPE if method == "sma" else 1), labels


def rejections(rng, method, sizes, runs, **shape):
    """The share of studies in which each of TESTS rejects at 5 %."""
    p_values = []
    for _ in range(runs):
        x, y, labels = groups_on_a_line(rng, method, sizes, **shape)
        found = obliq.compare_groups(x, y, method, by=labels, test_slope=SLOPE, interval=None)
        low, high = found.common_slope_ci
        p_values.append(
            [
                found.slopes_equal.p_value,
                low <= SLOPE <= high,
                found.all_slopes_equal_value.p_value,
                found.each_slope_equals_value["0"].p_value,
                found.elevation.small_sample_p_value,
                found.shift.small_sample_p_value,
                min(pair.slopes_equal.adjusted_p_value for pair in found.pairs),
                min(pair.elevation.adjusted_p_value for pair in found.pairs),
                found.elevation.p_value,
            ]
        )
    return np.mean(np.array(p_values) < 0.05, axis=0)
