"""Orthogonal lines for groups, windows and an axis, beside the same job done by hand. The data are simulated.

python benchmarks/many_fits.py [groups] [text] [windows] [axis]
"""

import sys

import duckdb
import numpy as np
import polars as pl
from timing import HEADER, best_times, report

import obliq

np.seterr(invalid="ignore")  # A group of one row has no line.
ROWS = 10**7
rng = np.random.default_rng(0)
x = rng.normal(size=ROWS)
y = 2 * x + rng.normal(size=ROWS)


def closed_form(xx, yy, xy, mean_x, mean_y):
    slope = (yy - xx + ((yy - xx) ** 2 + 4 * xy**2) ** 0.5) / (2 * xy)
    return slope, mean_y - slope * mean_x


def polars_lines(moments):
    slope, intercept = closed_form(*map(pl.col, ("xx", "yy", "xy", "mean_x", "mean_y")))
    return moments.select(pl.col("^key$"), slope=slope, intercept=intercept).collect()


def groups(name, keys, target):
    frame = pl.DataFrame({"x": x, "y": y, "key": keys})
    database = duckdb.connect()
    database.from_arrow(frame.to_arrow()).create("points")

    def in_polars():
        moments = {"xx": pl.var("x"), "yy": pl.var("y"), "xy": pl.cov("x", "y")}
        return polars_lines(frame.lazy().group_by("key").agg(**moments, mean_x=pl.mean("x"), mean_y=pl.mean("y")))

    def in_duckdb():
        query = "select var_pop(x), var_pop(y), covar_pop(x, y), avg(x), avg(y), key from points group by key"
        return closed_form(*(column.to_numpy() for column in database.sql(query).pl()[:, :5]))

    def own():
        return obliq.fit_groups("x", "y", "orthogonal", "key", data=frame, interval=None)

    np.testing.assert_allclose(np.nanmedian(own().slope), np.nanmedian(in_duckdb()[0]), rtol=1e-3)
    *peers, own_time = best_times(in_duckdb, in_polars, own, rounds=3)
    report(f"10⁷ rows in {name}", ("DuckDB", "Polars")[np.argmin(peers)], min(peers), own_time, target)


def rolling(window, target):
    frame = pl.DataFrame({"x": x, "y": y})

    def in_polars():
        a, b = pl.col("x"), pl.col("y")
        spreads = {
            "xx": a.rolling_var(window),
            "yy": b.rolling_var(window),
            "xy": pl.rolling_cov(a, b, window_size=window),
        }
        return polars_lines(
            frame.lazy().select(**spreads, mean_x=a.rolling_mean(window), mean_y=b.rolling_mean(window))
        )

    def own():
        return obliq.fit_rolling(x, y, "orthogonal", window)

    np.testing.assert_allclose(own().slope[-5:], in_polars()["slope"][-5:], rtol=1e-6)
    report(f"10⁷ rows, window {window:,}", "Polars", *best_times(in_polars, own, rounds=5), target)


def rolling_in_time(n_groups, target):
    """Uneven times, about 250 to a window where the groups are long enough. The groups' rows are interleaved."""
    time = np.datetime64("2024-01-01", "us") + np.cumsum(rng.integers(1, 200, ROWS)).astype("m8[ms]")
    frame = pl.DataFrame({"x": x, "y": y, "time": time, "key": rng.integers(n_groups, size=ROWS)})
    window, by = f"{25 * min(n_groups, 20_000)}s", "key" if n_groups > 1 else None

    def in_polars():
        """It has no covariance by time, so that comes from the mean of the products."""
        a, b = pl.col("x"), pl.col("y")
        moments = {name: column.rolling_var_by("time", window, ddof=0) for name, column in (("xx", a), ("yy", b))}
        means = {"mean_x": a, "mean_y": b, "xy": a * b}
        moments |= {name: column.rolling_mean_by("time", window) for name, column in means.items()}
        found = frame.lazy().select(**{name: each.over(by) if by else each for name, each in moments.items()})
        return polars_lines(found.with_columns(xy=pl.col("xy") - pl.col("mean_x") * pl.col("mean_y")))

    def own():
        return obliq.fit_rolling("x", "y", "orthogonal", window, time="time", by=by, data=frame)

    np.testing.assert_allclose(own().slope[-5:], in_polars()["slope"][-5:], rtol=1e-6)
    job = "10⁷ rows, window in time" + (f", {n_groups:,} groups" if by else "")
    report(job, "Polars", *best_times(in_polars, own, rounds=3), target)


def along(shape, axis, target):
    a, b = x.reshape(shape), y.reshape(shape)

    def by_hand():
        means = a.mean(axis, keepdims=True), b.mean(axis, keepdims=True)
        u, v, product = a - means[0], b - means[1], "ij,ij->" + "ji"[axis]
        sums = np.einsum(product, u, u), np.einsum(product, v, v), np.einsum(product, u, v)
        return closed_form(*sums, *map(np.ravel, means))

    def own():
        return obliq.fit_axis(a, b, "orthogonal", axis, interval=None)

    np.testing.assert_allclose(own().slope, by_hand()[0], rtol=1e-9)
    report(f"10⁵ lines of 100 along axis {axis}", "centred NumPy", *best_times(by_hand, own), target)


print(HEADER)
parts = sys.argv[1:] or ["groups", "text", "windows", "axis"]
for count, name in ((10, "10"), (10**5, "10⁵"), (10**6, "10⁶")):
    if "groups" in parts:
        groups(f"{name} groups", rng.integers(count, size=ROWS), 2)
    if "text" in parts:
        groups(f"{name} groups, text keys", "site " + pl.Series(rng.integers(count, size=ROWS)).cast(pl.String), 2)
if "text" in parts:
    ids = pl.Series(rng.integers(10**6, size=ROWS))
    groups("10⁶ groups, long text keys", (ids % 3).cast(pl.String) + "/north/instrument/" + ids.cast(pl.String), None)
if "windows" in parts:
    rolling(250, 2)
    rolling(100_000, None)
    for count in (1, 100, 100_000):
        rolling_in_time(count, 2)
if "axis" in parts:
    along((10**5, 100), 1, 3)
    along((100, 10**5), 0, 2)
