"""GLS against plain minimisation, York's line and simulation."""

import json
import pickle

import numpy as np
import pytest
from scipy import linalg, optimize

import obliq
from obliq import GLS, NoLine, ObliqError, fit


def shared(rng, n, size=0.3):
    """The covariance of all x and all y: each value's own error, and three that are shared."""
    loadings = rng.normal(0, size, (2 * n, 3))
    return loadings @ loadings.T + np.diag(rng.uniform(0.3, 1, 2 * n) ** 2) * size**2


def parts(joint):
    n = len(joint) // 2
    return {"x_cov": joint[:n, :n], "y_cov": joint[n:, n:], "xy_cov": joint[:n, n:]}


def points(rng, joint, *runs):
    true = np.linspace(3, 12, n := len(joint) // 2)
    values = rng.multivariate_normal(np.append(true, 1 + 2 * true), joint, runs)
    return values[..., :n], values[..., n:]


JOINT = shared(np.random.default_rng(0), 10)
X, Y = points(np.random.default_rng(1), JOINT)
COV = parts(JOINT)


@pytest.mark.parametrize("through", [None, (0, 1)])
def test_it_is_the_least_squares_fit_of_the_line_and_the_true_points(through):
    whiten = np.linalg.inv(np.linalg.cholesky(JOINT))

    def misfits(p):
        return whiten @ np.append(X - p[:10], Y - (1 if through else p[11]) - p[10] * p[:10])

    found = optimize.least_squares(
        misfits, [*X, 2, 1][: 11 if through else 12], "3-point", xtol=1e-15, ftol=1e-15, gtol=1e-15
    )
    se, line = np.diag(np.linalg.inv(found.jac.T @ found.jac))[10:] ** 0.5, fit(X, Y, GLS(**COV), through=through)
    assert [*line.adjusted.x, line.slope, line.intercept][: len(found.x)] == pytest.approx(found.x, rel=1e-6)
    assert [line.slope_se, line.intercept_se][: len(se)] == pytest.approx(se, rel=1e-6)
    assert line.mswd == pytest.approx(2 * found.cost / (9 if through else 8))
    assert pickle.loads(pickle.dumps(line)).slope_ci == line.slope_ci


@pytest.mark.parametrize("options", [{}, {"log": "xy"}, {"slope": 2}], ids=str)
def test_diagonal_matrices_give_york(options):
    x_sd, y_sd = np.diag(JOINT).reshape(2, 10) ** 0.5
    gls = GLS(x_cov=np.diag(x_sd**2), y_cov=np.diag(y_sd**2), xy_cov=np.diag(0.5 * x_sd * y_sd))
    own, york = (
        fit(X, Y, each, interval="scaled", **options) for each in (gls, obliq.York(x_sd=x_sd, y_sd=y_sd, corr=0.5))
    )
    assert (*own.slope_ci, *own.intercept_ci, own.mswd) == pytest.approx(
        (*york.slope_ci, *york.intercept_ci, york.mswd)
    )


def test_a_measured_anchor_is_one_more_point():
    own = fit(X, Y, GLS(**COV), through=(0, 1), through_sd=(0.1, 0.2))
    more = {
        name: linalg.block_diag(each, extra) for (name, each), extra in zip(COV.items(), (0.01, 0.04, 0), strict=True)
    }
    other = fit([*X, 0], [*Y, 1], GLS(**more))
    assert (own.slope, own.intercept, own.mswd) == pytest.approx((other.slope, other.intercept, other.mswd))
    assert own.slope_se == pytest.approx(other.slope_se, rel=0.01)


def test_the_minimum_is_global_on_wild_data():
    rng = np.random.default_rng(2)
    for n in [3, 4, 5, 8] * 8:
        (x, y), (x_sd, y_sd), corr = rng.normal(size=(2, n)), rng.lognormal(-1, 2, (2, n)), rng.uniform(-0.95, 0.95, n)
        own = fit(x, y, GLS(x_cov=np.diag(x_sd**2), y_cov=np.diag(y_sd**2), xy_cov=np.diag(corr * x_sd * y_sd)))
        assert own.slope == pytest.approx(fit(x, y, obliq.York(x_sd=x_sd, y_sd=y_sd, corr=corr), interval=None).slope)


def test_the_line_keeps_its_promises():
    line = fit(X, Y, GLS(**COV))
    swapped = fit(Y, X, GLS(x_cov=COV["y_cov"], y_cov=COV["x_cov"], xy_cov=COV["xy_cov"].T))
    scale = np.repeat([1e-20, 1e30], 10)
    scaled = fit(X * 1e-20, Y * 1e30, GLS(**parts(JOINT * scale * scale[:, None])))
    shifted = fit(X + 1e8, Y - 1e8, GLS(**COV))
    assert [1 / swapped.slope, scaled.slope / 1e50, shifted.slope] == pytest.approx([line.slope] * 3, rel=1e-7)
    exact = fit(X, 3 - 2 * X, GLS(x_cov=0, y_cov=COV["y_cov"]))
    assert (exact.slope, exact.intercept) == pytest.approx((-2, 3), rel=1e-12)


def test_the_interval_holds_where_the_diagonal_alone_does_not():
    levels = np.linspace(3, 12, 10)
    joint = np.diag(np.full(20, 0.05**2))
    joint[:10, :10] += 0.04**2 * np.outer(levels, levels)
    x, y = points(np.random.default_rng(3), joint, 200)
    x_sd, y_sd = np.diag(joint).reshape(2, 10) ** 0.5
    held = []
    for method in (GLS(**parts(joint)), obliq.York(x_sd=x_sd, y_sd=y_sd)):
        low, high = obliq.fit_axis(x, y, method).slope_ci
        held.append(np.mean((low < 2) & (high > 2)))
    assert held[1] < 0.9 < 0.92 < held[0] < 0.99


def test_a_drift_that_the_matrix_explains_is_no_news():
    rows = np.arange(150)
    drift = 0.95 ** np.abs(rows - rows[:, None])
    y = rows + np.random.default_rng(4).multivariate_normal(0 * rows, drift)
    assert (fit(rows, y, GLS(x_cov=0, y_cov=drift)).interval, fit(rows, y, "y-on-x").interval) == ("analytic", "serial")


def test_dropped_omitted_and_grouped_rows_leave_the_matrices():
    def alone(kept):
        return fit(X[kept], Y[kept], GLS(**{name: each[np.ix_(kept, kept)] for name, each in COV.items()})).slope_ci

    rows, holed = np.arange(10), COV["x_cov"].copy()
    holed[7] = holed[:, 7] = np.nan
    line = fit(X, np.where(rows == 2, np.nan, Y), GLS(**COV | {"x_cov": holed}), omit=rows == 4)
    assert (line.n_dropped, line.n_omitted) == (2, 1)
    assert line.slope_ci == pytest.approx(alone(np.delete(rows, [2, 4, 7])))
    assert np.flatnonzero(np.isnan(line.adjusted.y)).tolist() == [2, 4, 7]
    low, high = obliq.fit_groups(X, Y, GLS(**COV), rows % 2).slope_ci
    assert (low[1], high[1]) == pytest.approx(alone(rows[1::2]))


def test_matrices_come_from_files(tmp_path):
    import pandas as pd

    matrix, labels = COV["y_cov"], list("abcdefghij")
    np.save(tmp_path / "a.npy", matrix)
    np.savetxt(tmp_path / "b.txt", matrix)
    pd.DataFrame(matrix).to_csv(tmp_path / "c.csv")
    pd.DataFrame(matrix).to_csv(tmp_path / "d.csv", index=False)
    pd.DataFrame(matrix, labels, labels).to_csv(tmp_path / "e.csv", sep=";", decimal=",")
    for given in (*tmp_path.iterdir(), pd.DataFrame(matrix), matrix.tolist()):
        assert fit(X, Y, GLS(x_cov=0, y_cov=given)).slope == pytest.approx(fit(X, Y, GLS(x_cov=0, y_cov=matrix)).slope)


@pytest.mark.parametrize("n_files", [1, 2])
def test_rows_that_a_condition_removes_leave_the_matrices(tmp_path, n_files):
    rng = np.random.default_rng(3)
    x, root = np.arange(10.0), rng.normal(size=(10, 12))
    y, cov, kept = 2 * x + rng.normal(size=10), root @ root.T / 12, (x != 2) & (x != 7)
    for number, rows in enumerate(np.array_split(np.c_[x, y], n_files)):
        np.savetxt(tmp_path / f"{number}.csv", rows, delimiter=",", header="x,y", comments="")
    table, fewer = obliq.open_table(tmp_path, where="x not in (2, 7)"), GLS(x_cov=0, y_cov=cov[kept][:, kept])
    for method in (GLS(x_cov=0, y_cov=cov), fewer):
        assert fit("x", "y", method, data=table).slope == pytest.approx(fit(x[kept], y[kept], fewer).slope, rel=1e-12)
    with pytest.raises(ObliqError, match="9 by 9"):
        fit("x", "y", GLS(x_cov=0, y_cov=cov[1:, 1:]), data=table)


def test_a_matrix_with_units_is_converted():
    units = pytest.importorskip("astropy.units")
    line = fit(X * units.s, Y * units.m, GLS(x_cov=0, y_cov=COV["y_cov"] * 1e4 * units.cm**2))
    assert line.slope_se == pytest.approx(fit(X, Y, GLS(x_cov=0, y_cov=COV["y_cov"])).slope_se)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ({"y_cov": np.tril(COV["y_cov"])}, {}, "`y_cov` is not symmetric: row 1, column 2"),
        ({"x_cov": 2 - np.eye(10)}, {}, "`x_cov` is not positive semi-definite"),
        ({"x_cov": -np.eye(10)}, {}, "`x_cov` is not positive semi-definite"),
        ({"xy_cov": np.eye(10)}, {}, "`xy_cov` is too large"),
        ({"x_cov": np.eye(9)}, {}, "`x_cov` is 9 by 9 and `y_cov` is 10 by 10"),
        ({"x_cov": 0, "y_cov": np.eye(9)}, {}, "`y_cov` is 9 by 9, but x has 10"),
        ({"y_cov": np.ones(10)}, {}, "`y_cov` has 10 values"),
        ({"y_cov": 0.1}, {}, "`y_cov` has one number"),
        ({"y_cov": np.where(np.eye(10), 1, np.nan)}, {}, "`y_cov` is missing or infinite in row 1, column 2"),
        ({"y_cov": np.broadcast_to(1.0, (10**5, 10**5))}, {}, "at most 3,000"),
        ({"y_cov": "absent.csv"}, {}, "`y_cov` is 'absent.csv', which is no file"),
        ({"x_cov": 0, "y_cov": 0}, {}, "both 0"),
        ({"x_cov": None}, {}, "Use 0"),
        ({"x_cov": 0, "y_cov": np.ones((10, 10))}, {}, "no error at all"),
        *(({}, {"interval": name}, "cannot be resampled") for name in ("bootstrap", "bca", "jackknife", "serial")),
        ({}, {"cluster": np.arange(10) // 2}, "Leave out `cluster`"),
        ({}, {"counts": np.full(10, 2)}, "no `counts`"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(given, options, message):
    with pytest.raises(ObliqError, match=message):
        fit(X, Y, GLS(**{"x_cov": COV["x_cov"], "y_cov": COV["y_cov"]} | given), **options)


def test_points_that_determine_no_line_are_refused():
    for x, y, x_cov in ((0 * X, Y, 0), (0 * X, 0 * Y, COV["x_cov"])):
        with pytest.raises(NoLine):
            fit(x, y, GLS(x_cov=x_cov, y_cov=COV["y_cov"]))
    with pytest.raises(ObliqError, match="groups as independent"):
        obliq.compare_groups(X, Y, GLS(**COV), by=np.arange(10) % 2)


def test_the_command_takes_files(command, tmp_path):
    np.savetxt(data := tmp_path / "points.csv", np.c_[X, Y], delimiter=",", header="x,y", comments="")
    np.savetxt(matrix := tmp_path / "y_cov.csv", COV["y_cov"], delimiter=",")
    code, output, _ = command("fit", data, "--method", "gls", "--x-cov", 0, "--y-cov", matrix, "--json")
    assert (code, json.loads(output)["slope"]) == (0, pytest.approx(fit(X, Y, GLS(x_cov=0, y_cov=COV["y_cov"])).slope))
    assert "--y-cov has 10 by 2 values" in command("fit", data, "--method", "gls", "--x-cov", 0, "--y-cov", data)[2]
