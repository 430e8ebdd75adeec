import os
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

# These reach the test workers and the processes that tests start. Without them each would compile obliq's source anew,
# and the threads of one worker's linear algebra would spin while the other worker has the core.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def close_figures():
    """So that no test finds another's figure open."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def rng():
    return np.random.default_rng(20270102)


@pytest.fixture
def cloud(rng):
    level = rng.uniform(2, 12, 30)
    x, y = level + rng.normal(0, 0.6, 30), 3 + 1.7 * level + rng.normal(0, 1.1, 30)
    # As drawn, neighbouring residuals correlate at 0.47, which is one of the 1 % of chances that count as serial.
    order = np.arange(30) * 7 % 30
    return x[order], y[order]


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `obliq …` in this process; return its exit code, output and messages."""
    from obliq.cli.app import main

    # The notice of compiling would depend on which tests ran before.
    monkeypatch.setattr("obliq.cli.app.before_first_compile", lambda notice: None)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["obliq", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code or 0, *capsys.readouterr())

    return run
