"""A copy of the package runs its present code, whatever has become of the kernels that it saved."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT

MODULES = {
    "constant": "FACTOR = 2",
    "callee": """
from obliq.constant import FACTOR
from obliq.kernels import kernel

@kernel
def scale(x):
    return FACTOR * x

@kernel
def negate(x):
    return -x
""",
    "caller": """
from obliq.callee import negate, scale
from obliq.kernels import kernel

def one_more_than(inner):
    @kernel
    def outer(x):
        return inner(x) + 1
    return outer

@kernel
def answer(x):
    return scale(x) + 1

scaled, negated = one_more_than(scale), one_more_than(negate)
""",
}
SCRIPT = """
from obliq.caller import *
from obliq.kernels import before_first_compile
before_first_compile(lambda: print("compiled", end=" "))
"""


@pytest.fixture
def package(tmp_path):
    folder = shutil.copytree(ROOT / "src" / "obliq", tmp_path / "obliq", ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in MODULES.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def run(package, script="print(answer(10))"):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    options = {"cwd": package.parent, "env": environment, "capture_output": True, "text": True, "check": False}
    done = subprocess.run([sys.executable, "-B", "-W", "error", "-c", SCRIPT + script], **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def saved(package):
    return sorted(package.rglob("*.kernel"))


def test_an_upgrade_runs_the_new_code_and_clears_out_the_old(package):
    assert [run(package), run(package)] == ["compiled 21", "21"]
    (package / "callee.py").write_text(MODULES["callee"].replace("FACTOR * x", "FACTOR + x"))
    assert run(package) == "compiled 13"
    (package / "constant.py").write_text("FACTOR = 3")
    assert [run(package), run(package)] == ["compiled 14", "14"]
    assert len(saved(package)) == 2


def test_a_program_that_outlives_an_upgrade_saves_no_old_code_as_new(package):
    upgrade = "import pathlib, time; time.sleep(0.05); pathlib.Path('obliq/constant.py').write_text('FACTOR = 3')"
    assert run(package, f"{upgrade}; print(answer(10))") == "compiled 21"
    assert run(package) == "compiled 31"


def test_a_damaged_file_costs_one_compile(package):
    run(package)
    first, second = (path.read_bytes() for path in saved(package))
    damages = {
        "empty": [b"", b""],
        "cut short": [first[:-100], second[:40]],
        "zeros in the machine code": [each[:200] + bytes(800) + each[1000:] for each in (first, second)],
        "swapped": [second, first],
    }
    for damage, contents in damages.items():
        for path, content in zip(saved(package), contents, strict=True):
            path.write_bytes(content)
        assert run(package) == "compiled 21", damage
    assert run(package) == "21"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_write_that_fails_halfway_costs_a_compile_and_leaves_nothing(package):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    assert run(package, f"{full_disk}; print(answer(10))") == "compiled 21"
    assert saved(package) == []


def test_processes_that_save_at_once_keep_types_and_closures_apart(package):
    calls = ["scaled(10)", "negated(10)", "scaled(0.25)", "scaled(10)"]
    with ThreadPoolExecutor(len(calls)) as pool:
        printed = pool.map(lambda call: run(package, f"print({call})").split()[-1], calls)
    assert [*printed] == ["21", "-9", "1.5", "21"]
    assert run(package, f"print({', '.join(calls)})") == "21 -9 1.5 21"
