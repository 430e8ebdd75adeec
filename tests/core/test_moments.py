import multiprocessing
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import MOMENT_LINES, exact_line

import obliq
from obliq import Moments, ObliqError


@given(st.lists(st.integers(0, 60), max_size=6), st.sampled_from([0, 1e9, 1e13]))
def test_any_split_merges_to_the_whole(cuts, offset):
    x, y = np.add(Moments.from_y_given_x(5, 2, 1).sample(60), offset)
    parts = [Moments.from_data(u, v) for u, v in zip(np.split(x, sorted(cuts)), np.split(y, sorted(cuts)), strict=True)]
    merged = sum(parts)
    assert merged.n == 60
    assert merged.covariance == pytest.approx(np.cov(x - offset, y - offset, bias=True), rel=1e-13)
    assert merged.r == pytest.approx(np.corrcoef(x - offset, y - offset)[0, 1], rel=1e-13)


def test_counts_are_repeats(cloud, rng):
    counts = rng.integers(0, 4, 30)
    counted, repeated = Moments.from_data(*cloud, counts=counts), np.repeat(cloud, counts, axis=1)
    assert counted.n == counts.sum()
    assert counted.mean == pytest.approx(repeated.mean(axis=1))
    assert counted.covariance == pytest.approx(np.cov(repeated, bias=True))


def test_a_summary_gives_the_fit_of_its_data(cloud):
    moments = Moments.from_covariance(np.cov(cloud, bias=True), mean=np.mean(cloud, axis=1), n=30)
    from_data = obliq.fit(*cloud, "orthogonal", interval="exact")
    assert obliq.fit_moments(moments, "tls", interval="exact").intercept_ci == pytest.approx(from_data.intercept_ci)
    assert obliq.fit_moments(moments, "orthogonal").interval is None


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Moments.from_covariance([[1, 2], [2, 1]]), "semi-definite"),
        (lambda: Moments.from_covariance([[1, 0.1], [0.2, 1]]), "symmetric"),
        (lambda: Moments.from_covariance([[-1, 0], [0, 1]]), "negative"),
        (lambda: Moments.from_covariance([1, 2]), "2 × 2"),
        (lambda: Moments.from_covariance(np.eye(2), n=2.5), "whole"),
        (lambda: Moments.from_y_given_x(1e-200, 1, 1), "Rescale"),
        (lambda: Moments.from_data([], []).mean, "no points"),
        (lambda: Moments.from_data([1, 2], [3, 4]).inertia_ellipse(), "one line"),
        (lambda: obliq.fit_moments(Moments.from_covariance(np.eye(2)), "ols", interval="exact"), "number of points"),
        (lambda: obliq.fit_moments(Moments.from_covariance(np.eye(2)), "ols", interval="robust"), "points themselves"),
        (lambda: obliq.fit_moments(Moments.from_covariance(np.eye(2)), "ranged-ma"), "ranges"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ObliqError, match=cause):
        call()


def test_vertical_and_horizontal_are_ordinary_slopes():
    moments = Moments.from_covariance([[4, 0], [0, 9]], n=10)
    assert list(moments.conjugate([0, np.inf, -np.inf])) == [np.inf, 0, 0]
    assert moments.orthogonal_ss([0, np.inf]) == pytest.approx([90, 40])
    assert moments.oblique_ss([0, np.inf, 1], [np.inf, 0, 1]) == pytest.approx([90, 40, np.inf])
    assert moments.concentration_ellipse().semi_diameter([0, np.inf]) == pytest.approx([4, 6])


@pytest.fixture(scope="module")
def large():
    return Moments.from_y_given_x(3, 1.5, 1, mean=(1e9, -1e9)).sample(800_001)


def test_many_chunks_give_the_centred_answer(large):
    wanted = np.cov(large.x - 1e9, large.y + 1e9, bias=True)
    assert Moments.from_data(*large).covariance == pytest.approx(wanted, rel=1e-12)


@pytest.mark.parametrize("method", ["sma", "ranged-ma"])
def test_the_thread_count_changes_no_digit(large, monkeypatch, method):
    fits = []
    for threads in "137":
        monkeypatch.setenv("OBLIQ_THREADS", threads)
        fits.append(obliq.fit(*large, method))
    assert fits[0] == fits[1] == fits[2]


def test_ranges_are_found_across_chunks(large):
    wanted = obliq.fit(*large, obliq.Deming(x_sd=np.ptp(large.x), y_sd=np.ptp(large.y))).slope
    assert obliq.fit(*large, "ranged-ma").slope == wanted


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_does_not_wait_for_its_parents_threads(large):
    wanted = obliq.fit(*large, "sma")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(obliq.fit, (*large, "sma")).get(60) == wanted


def test_float64_input_is_neither_copied_nor_locked(large):
    obliq.fit(*large, "orthogonal")
    tracemalloc.start()
    obliq.fit(*large, "orthogonal")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(large.x) / 4
    assert large.x.flags.writeable


@pytest.mark.parametrize("method", MOMENT_LINES, ids=repr)
def test_results_pickle(cloud, method):
    fit = pickle.loads(pickle.dumps(obliq.fit(*cloud, method)))
    assert fit.predict(0) == pytest.approx(float(exact_line(*cloud, method)[1]))
    assert fit.band(0)[1:] == pytest.approx(fit.intercept_ci)
