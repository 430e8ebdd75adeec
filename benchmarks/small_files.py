"""Read a folder of many small files, and workbooks, beside Polars, which checks nothing. The data are simulated."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
from timing import best_times, show_seconds

import obliq

rng = np.random.default_rng(0)


def simulated(length):
    x = rng.normal(10, 2, length)
    y = 2 * x + rng.normal(size=length)
    return pl.DataFrame({"id": [f"S{row}" for row in range(length)], "x": x.round(3), "y": y.round(3)})


def read(path):
    return obliq.open_table(path).read(["x", "y"])


def scan(kind, pattern):
    return getattr(pl, f"scan_{kind}")(pattern).select("x", "y").collect()


def report(job, peer, peer_time, own_time):
    print(f"| {job} | {peer} | {show_seconds(peer_time)} | {show_seconds(own_time)} | {own_time / peer_time:.1f}× |")


print("| Job | Peer | Peer's time | obliq | Over the peer's |\n|---|---|---|---|---|")
with tempfile.TemporaryDirectory() as name:
    for kind in ("csv", "parquet"):
        for number in range(200):
            getattr(simulated(500), f"write_{kind}")(Path(name, f"{number}.{kind}"))
        pattern = f"{name}/*.{kind}"
        times = best_times(partial(scan, kind, pattern), partial(read, pattern), rounds=3)
        report(f"200 {kind} files of 500 rows", f"polars.scan_{kind}", *times)
    for length in (100, 100_000):
        book, frame, path = openpyxl.Workbook(write_only=True), simulated(length), Path(name, "book.xlsx")
        sheet = book.create_sheet()
        for row in (frame.columns, *frame.rows()):
            sheet.append(row)
        book.save(path)
        times = best_times(partial(pl.read_excel, path), partial(read, path), rounds=3)
        report(f"a workbook of {length:,} rows", "polars.read_excel", *times)
