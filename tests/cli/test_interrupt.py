"""Ctrl-C ends a long run, and leaves nothing behind."""

import signal
import subprocess
import sys

import polars as pl
import pytest

# The command itself, but for a word once the work has begun.
SCRIPT = """
import contextlib, obliq, obliq.cli.app, obliq.__main__
obliq.cli.app.progress_bar = lambda: obliq.report_progress(lambda *_: print("working", flush=True))
obliq.__main__.run()
"""
HOURS_OF_WORK = {
    "windows": ["--method", "theil-sen", "--window", "50000", "-o", "lines.csv"],
    "bootstrap": ["--method", "sma", "--interval", "bootstrap", "--resamples", "10000000", "--points", "lines.csv"],
}


@pytest.mark.parametrize("job", HOURS_OF_WORK)
def test_ctrl_c(tmp_path, rng, job):
    x = rng.normal(size=500_000)
    pl.DataFrame({"x": x, "y": x + rng.normal(size=len(x))}).write_parquet(tmp_path / "in.parquet")
    (tmp_path / "lines.csv").write_text("kept")
    arguments = [sys.executable, "-c", SCRIPT, "fit", "in.parquet", *HOURS_OF_WORK[job]]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path}
    # A shell ignores the signal for what it runs in the background, and that is inherited.
    with subprocess.Popen(arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options) as run:
        try:
            assert run.stdout.readline() == "working\n"
            run.send_signal(signal.SIGINT)
            _, messages = run.communicate(timeout=60)
        finally:
            run.kill()
    assert run.returncode == 130
    assert "Traceback" not in messages
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.parquet", "lines.csv"]
    assert (tmp_path / "lines.csv").read_text() == "kept"
