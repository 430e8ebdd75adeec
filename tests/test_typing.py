"""A type checker catches a user's slips, and knows the types of the results."""

import os
import re
import subprocess
import sys

from conftest import ROOT

PROGRAM = """
from typing import assert_type
import numpy as np
from numpy.typing import NDArray
import obliq

Floats = NDArray[np.float64]
x = np.arange(5.0)
line = assert_type(obliq.fit(x, x, obliq.Deming(lam=1), interval="bootstrap"), obliq.Fit)
assert_type(obliq.fit_groups(x, x, "sma", by=x).slope, Floats)
assert_type(line.predict(1), float)
assert_type(line.predict(x), Floats)
assert_type(line.predict_x(1.5), float)
assert_type(line.predict_x([1, 2]), Floats)
assert_type(line.band(1).low, float)
assert_type(line.band(x, observation=True).high, Floats)
assert_type(line.bias(1).value, float)
assert_type(line.bias([1.0]).value, Floats)
assert_type(line.residuals(1, 2), float)
assert_type(line.residuals(x, x, "y"), Floats)
moments = obliq.Moments.from_data(x, x)
assert_type(moments.conjugate(1), float)
assert_type(moments.orthogonal_ss(x), Floats)
assert_type(moments.oblique_ss(1, 2), float)
assert_type(moments.oblique_ss(1, x), Floats)
assert_type(moments.inertia_ellipse().semi_diameter(1), float)
assert_type(moments.inertia_ellipse().conjugate(x), Floats)
obliq.sklearn.ObliqRegressor, obliq.plot, obliq.agreement, obliq.open_table

obliq.Demming  # attr-defined
obliq.fit(x, x, "sma", interval="bootstarp")  # arg-type
obliq.fit_groups(x, x, "sma", by=x, levle=0.9)  # call-arg
obliq.compare_groups(x, x, "sma", by=x, levle=0.9)  # call-arg
obliq.fit_axis(x, x, "sma", interval="bootstarp")  # arg-type
obliq.fit_rolling(x, x, "sma", window=2.5)  # arg-type
line.band(1, observaton=True)  # call-overload
"""


def test_mypy_finds_the_marked_errors_and_no_others(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    options = ["--strict", "--follow-imports=silent", f"--config-file={ROOT / 'pyproject.toml'}"]
    run = subprocess.run(
        [sys.executable, "-m", "mypy", *options, str(tmp_path / "program.py")],
        cwd=ROOT,  # mypy keeps its cache here, which makes later runs quick.
        env=os.environ | {"MYPYPATH": str(ROOT / "src")},
        capture_output=True,
        text=True,
    )
    found = re.findall(r"program\.py:(\d+): error: .*\[([a-z-]+)\]$", run.stdout, re.MULTILINE)
    lines = enumerate(PROGRAM.splitlines(), start=1)
    marked = [(str(number), line.split("# ")[1]) for number, line in lines if "# " in line]
    assert set(found) == set(marked), run.stdout + run.stderr
