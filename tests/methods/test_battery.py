"""Every method faces the same changes to its data, and every option."""

import itertools
import pickle

import numpy as np
import pytest
from many_fits import NUMBERS, assert_same

import obliq
from obliq.methods import METHODS
from obliq.methods.bces import LINES


def methods(x_sd, y_sd, swapped=False, ratio=1.0):
    """`ratio` is the factor by which a change of units has multiplied slopes."""
    errors = {"x_sd": x_sd, "y_sd": y_sd, "corr": 0.25}
    cvs = (0.05, 0.03) if swapped else (0.03, 0.05)
    plain = ("y-on-x", "x-on-y", "orthogonal", "sma", "bisector", "ranged-ma", "theil-sen", "repeated-median")
    return {name: METHODS[name]() for name in plain} | {
        "oblique": obliq.Oblique(-2.0 if swapped else -0.5 * ratio),
        "deming": obliq.Deming(lam=0.25 if swapped else 4 * ratio**2, mu=0.125 if swapped else 0.5 * ratio),
        "weighted-deming": obliq.WeightedDeming(x_cv=cvs[0], y_cv=cvs[1]),
        "linnet": obliq.WeightedDeming(lam=0.25 if swapped else 4 * ratio**2),
        "york": obliq.York(**errors),
        **{f"bces {line}": obliq.BCES(**errors, line=line) for line in LINES},
        "intrinsic-scatter": obliq.IntrinsicScatter(**errors),
        "passing-bablok": obliq.PassingBablok(),
        "equivariant": obliq.PassingBablok(equivariant=True),
    }


NAMES = list(methods(1.0, 1.0))
each_method = pytest.mark.parametrize("name", NAMES)


@pytest.fixture
def points(rng):
    """x, y and their errors. They are multiples of 2⁻¹⁶, so that a shift by 10⁹ is exact."""
    level, x_sd, y_sd = rng.uniform(5, 20, 40), rng.uniform(0.2, 0.6, 40), rng.uniform(0.3, 0.9, 40)
    x, y = level + x_sd * rng.normal(size=40), 3 + 1.7 * level + (1 + y_sd) * rng.normal(size=40)
    return np.round(np.array([x, y, x_sd, y_sd]) * 2**16) / 2**16


def fit(name, points, changes=(), **options):
    x, y, x_sd, y_sd = points
    return obliq.fit(x, y, methods(x_sd, y_sd, *changes)[name], **{"resamples": 199} | options)


def test_no_method_is_left_out():
    assert {method.name for method in methods(1.0, 1.0).values()} == set(METHODS)


@each_method
@pytest.mark.parametrize("change", ["swap", "units", "shift"])
def test_a_method_keeps_just_the_promises_that_it_makes(points, name, change):
    line, at = fit(name, points), np.array([6.0, 19.0])
    if change == "swap":
        moved = fit(name, points[[1, 0, 3, 2]], [True])
        slope, heights, limits = 1 / moved.slope, moved.predict_x(at), None
    elif change == "units":
        moved = fit(name, points * [[1e-3], [7], [1e-3], [7]], [False, 7e3])
        slope, heights, limits = moved.slope / 7e3, moved.predict(at * 1e-3) / 7, np.divide(moved.slope_ci, 7e3)
    else:
        moved = fit(name, points + np.array([[1e9], [1e9], [0], [0]]))
        slope, heights, limits = moved.slope, moved.predict(at + 1e9) - 1e9, moved.slope_ci
    is_promised = change in methods(1.0, 1.0)[name].promises
    assert (slope == pytest.approx(line.slope, rel=1e-9)) == is_promised
    if is_promised:
        assert heights == pytest.approx(line.predict(at), abs=1e-6)
        assert limits is None or limits == pytest.approx(line.slope_ci, rel=1e-7)


def numbers(line, but=()):
    values = (getattr(line, name) for name in NUMBERS if name not in but)
    return np.hstack([value for value in values if value is not None])


@each_method
def test_order_counts_missing_rows_and_pickling(points, name, rng):
    # A bootstrap draws other rows when they are in another order.
    options = {"interval": None} if name == "repeated-median" else {}
    line = fit(name, points, **options)
    np.testing.assert_allclose(numbers(fit(name, rng.permutation(points, axis=1), **options)), numbers(line), rtol=1e-7)

    counts = rng.integers(0, 4, 40)
    repeated = fit(name, np.repeat(points, counts, axis=1), **options)
    np.testing.assert_allclose(numbers(fit(name, points, counts=counts, **options)), numbers(repeated), rtol=1e-7)

    holed = fit(name, np.insert(points, [0, 17], [[np.nan, 1], [1, np.nan], [1, 1], [1, 1]], axis=1), **options)
    np.testing.assert_allclose(numbers(holed, ["n_dropped"]), numbers(line, ["n_dropped"]), rtol=1e-12)
    assert holed.n_dropped == 2

    copy = pickle.loads(pickle.dumps(line := fit(name, points)))
    assert_same(copy, line, rel=0)
    np.testing.assert_array_equal(copy.band([7, 9]), line.band([7, 9]))
    method = methods(points[2], points[3])[name]
    assert pickle.loads(pickle.dumps(method)) == method


INTERVALS = [None, "auto", "exact", "robust", "analytic", "scaled", "rank", "jackknife", "bootstrap", "bca"]


@each_method
def test_every_pairing_of_options_works_or_is_refused(points, name):
    counts, answers = np.arange(40) % 3 + 1, {}
    for counted, through, log, interval in itertools.product([False, True], [None, (1, 4)], [None, "xy"], INTERVALS):
        options = {"through": through, "log": log, "interval": interval}
        try:
            line = fit(name, points, counts=counts if counted else None, **options)
        except obliq.ObliqError as refusal:
            reasons = {"interval": interval not in (None, "auto"), "through": through, "log": log}
            if not any(given and word in str(refusal) for word, given in reasons.items()):
                raise
            continue
        assert line.n == (counts.sum() if counted else 40)
        assert through is None or line.predict(1) == pytest.approx(4)
        assert line.predict(10) == pytest.approx(
            10 ** (line.intercept + line.slope) if log else line.intercept + 10 * line.slope
        )
        assert (line.slope < 1.2) == bool(log)
        assert line.interval == interval or interval == "auto"
        assert np.isnan(line.slope_ci[0]) if interval is None else line.slope_ci[0] < line.slope < line.slope_ci[1]
        if interval not in (None, "auto"):
            answers[counted, through, log, interval] = numbers(line).tobytes()
    assert len(set(answers.values())) == len(answers) > 0
