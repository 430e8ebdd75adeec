"""York, BCES, weighted Deming and the scatter model: batches against single fits, and influences against refits."""

import numpy as np
import pytest
from many_fits import assert_is_fit, assert_same, awkward_groups

import obliq
from obliq.data.sample import Sample
from obliq.data.spans import Spans
from obliq.methods.batch import InMemory
from obliq.methods.bces import LINES
from obliq.methods.clouds import CloudEstimate, CloudMethod
from obliq.methods.request import Request

ERRORS = {"x_sd": 0.2, "y_sd": 0.3, "corr": 0.25}
METHODS = [
    obliq.York(**ERRORS),
    obliq.IntrinsicScatter(**ERRORS),
    obliq.WeightedDeming(x_cv=0.03, y_cv=0.05),
    obliq.WeightedDeming(lam=2),
    *(obliq.BCES(**ERRORS, line=line) for line in LINES),
]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)


def fit_singly(monkeypatch):
    monkeypatch.setattr(CloudMethod, "estimate_batch", lambda *_: None)


@each_method
@pytest.mark.parametrize("options", [{}, {"through": (0.5, 1.0)}, {"interval": None}, {"counts": True}], ids=str)
def test_groups_give_the_single_fits_numbers_statuses_and_notes(method, options, monkeypatch):
    x, y, keys = awkward_groups(rng := np.random.default_rng(3))
    options = {"counts": rng.integers(0, 4, len(x))} if "counts" in options else options
    with monkeypatch.context() as patch:
        patch.setattr(CloudMethod, "estimate", None)  # None of these clouds may be left to a single fit.
        batch = obliq.fit_groups(x, y, method, by=keys, **options)
    fit_singly(monkeypatch)
    assert_same(batch, obliq.fit_groups(x, y, method, by=keys, **options))


@pytest.mark.parametrize(
    "options", [{}, {"interval": "scaled"}, {"interval": "envelope"}, {"interval": "analytic"}, {"log": "xy"}], ids=str
)
def test_york_words_each_note_for_the_first_cloud_that_has_it(options, monkeypatch):
    x, y, keys = awkward_groups(rng := np.random.default_rng(4))
    x_sd, y_sd = rng.lognormal(2.5, 1, (2, len(x)))
    method = obliq.York(x_sd=x_sd, y_sd=y_sd, corr=rng.uniform(-0.9, 0.9, len(x)), sigma=2, percent=True)
    batch = obliq.fit_groups(x, y, method, by=keys, **options)
    assert any("MSWD" in note for note in batch.notes)
    fit_singly(monkeypatch)
    assert_same(batch, obliq.fit_groups(x, y, method, by=keys, **options))


@pytest.mark.parametrize("method", [*METHODS[:3], obliq.York(**ERRORS, resistant=True), obliq.YOnX(weights="1/x")])
@pytest.mark.parametrize("options", [{}, {"through": (0, 2)}, {"time": np.arange(2400) * 7 % 40}], ids=len)
def test_the_few_lines_that_need_a_wider_interval_get_the_same_one_apart(method, options, monkeypatch):
    x, keys = (rng := np.random.default_rng(6)).uniform(1, 9, 2400), np.arange(2400) // 40
    y = 2 + x + rng.normal(0, 0.3, 2400) + (keys % 20 == 3) * np.sin(np.arange(2400) / 3)
    y += (keys % 20 == 7) * rng.normal(0, 0.5, 2400)
    y[:39] = np.nan
    together, sizes, among = obliq.fit_groups(x, y, method, by=keys, **options), [], CloudEstimate.among
    monkeypatch.setattr("obliq.intervals._WORTH_SPARING", 0)
    monkeypatch.setattr(CloudEstimate, "among", lambda *given: sizes.append(given[1].sum()) or among(*given))
    assert_same(obliq.fit_groups(x, y, method, by=keys, **options), together)
    assert 3 <= sizes[0] <= 20


@each_method
def test_windows_with_gaps_are_single_fits(method):
    x = (rng := np.random.default_rng(5)).uniform(1, 9, 40)
    y = 2 + x + rng.normal(0, 0.5, 40)
    y[[7, 20, 21]] = np.nan
    fits = obliq.fit_rolling(x, y, method, window=9, interval="auto")
    for stop in range(9, 41):
        assert_is_fit(fits, stop - 1, x[stop - 9 : stop], y[stop - 9 : stop], method)


@each_method
def test_a_block_of_empty_pixels_has_no_numbers(method):
    x, y = np.arange(1.0, 7), np.full((5000, 6), np.nan)
    y[-1] = 2.3, 3.6, 6.4, 7.7, 10.4, 11.8
    fits = obliq.fit_axis(x, y, method)
    assert_is_fit(fits, -1, x, y[-1], method)
    assert set(fits.status[:-1]) == {"too few points"}
    for numbers in (fits.slope_se, *fits.slope_ci, *(fits.scatter_ci or ())):
        assert np.isnan(numbers[:-1]).all()


def test_a_batch_names_a_faulty_row_and_marks_a_cloud_out_of_range():
    x, y, keys = np.arange(1.0, 9), np.array([1, 2.2, 2.9, 4, 5.1, 6, 7.3, 8]), np.repeat([0, 1], 4)
    with pytest.raises(obliq.ObliqError, match=r"negative in .*: -0\.5"):
        obliq.fit_groups(x, y, obliq.York(x_sd=[0.1] * 7 + [-0.5], y_sd=0.1), by=keys)
    with pytest.raises(obliq.ObliqError, match="not positive"):
        obliq.fit_groups(x - 1, y, obliq.WeightedDeming(lam=1), by=keys)
    fits = obliq.fit_groups(x * np.where(keys, 1e200, 1), y, obliq.York(x_sd=0.1, y_sd=0.1), by=keys)
    assert fits.status.tolist() == ["ok", "out of range"]


def noisy_sample(n):
    level = (rng := np.random.default_rng(6)).uniform(4, 12, n)
    x_sd, y_sd = rng.uniform(0.4, 1.0, (2, n))
    x, y = rng.normal(level, x_sd), rng.normal(3 + 1.5 * level, np.hypot(y_sd, 1.0))
    return Sample.of(x=x, y=y, x_sd=x_sd, y_sd=y_sd, corr=rng.uniform(-0.5, 0.5, n), counts=rng.integers(1, 3, n) * 1.0)


@each_method
@pytest.mark.parametrize("anchor", [None, (0.0, 3.0)])
def test_influence_is_the_change_on_leaving_a_row_out(method, anchor):
    estimate = method.estimate(sample := noisy_sample(600), anchor)
    slope, height, leverage = estimate.influence()
    refits = obliq.Estimate.refit(estimate, (sample.counts - np.eye(600))[:60])
    # Weighted Deming's influence treats the weights as independent of the residuals, which is only nearly so.
    tolerance = 0.15 if method.name == "weighted-deming" else 0.02
    for found, change in ((slope, refits.slope), (height, refits.height)):
        assert np.linalg.norm(found[:60] + change) <= tolerance * np.linalg.norm(change) + 1e-12
    assert estimate.total(leverage) == pytest.approx(1)


@each_method
def test_a_batch_gives_each_clouds_own_influences(method):
    spans = Spans.over(noisy_sample(90), np.array([0, 40, 40]), np.array([40, 40, 90]))
    with np.errstate(all="ignore"):
        batch = method.estimate_batch(InMemory(spans), None, Request())
        found = batch.influence()
    alone = [method.estimate(spans.sample_at(k), None) for k in (0, 2)]
    assert batch.n.dtype.kind == "i"
    assert batch.n.tolist() == [alone[0].n, 0, alone[1].n]
    np.testing.assert_allclose(found, np.hstack([each.influence() for each in alone]), rtol=1e-9, atol=1e-15)
