"""Imports follow the layers, and start-up loads nothing heavy."""

import ast
import subprocess
import sys

import pytest
from conftest import ROOT

SOURCE = ROOT / "src" / "obliq"
BASE = ("arrays", "errors", "elementwise", "forks", "memory", "progress", "threads", "times", "kernels", "kernel_cache")
LAYERS = ("io", "data", "core", "methods", "intervals", "fitting", "studies", "show", "cli")
FRONT = ("__init__", "__main__", "plot", "sklearn", "testing")
RANKS = dict.fromkeys(BASE, -1) | {name: rank for rank, name in enumerate(LAYERS)} | dict.fromkeys(FRONT, len(LAYERS))
DISPLAY = ("__str__", "_repr_html_", "to_html")


def imports(node, inside=None):
    """Each module of ours that is imported, with the function that does it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ImportFrom):
            assert not child.level
            yield from ((f"{child.module}.{name.name}", inside) for name in child.names)
        elif isinstance(child, ast.Import):
            yield from ((name.name, inside) for name in child.names)
        yield from imports(child, child.name if isinstance(child, ast.FunctionDef) else inside)


def test_imports_point_down():
    upward, private = [], []
    for path in SOURCE.rglob("*.py"):
        own = path.relative_to(SOURCE).with_suffix("").parts[0]
        for name, inside in imports(ast.parse(path.read_text("utf-8"))):
            package, *parts = name.split(".")
            if package != "obliq" or parts in ([], ["__version__"]):
                continue
            if RANKS[parts[0]] > RANKS[own] and not (parts[0] == "show" and inside in DISPLAY):
                upward.append((path.name, name))
            if parts[-1].startswith("_"):
                private.append((path.name, name))
    assert upward == []
    assert private == []


def run(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)


def test_importing_loads_nothing_heavy():
    heavy = {"numba", "scipy", "polars", "pandas", "matplotlib", "jinja2", "dask", "sklearn", "narwhals", "psutil"}
    assert run(f"import sys, obliq, obliq.cli.app; print(sys.modules.keys() & {heavy})").stdout == "set()\n"


@pytest.mark.parametrize(
    ("package", "use", "extra"),
    [
        ("pandas", "import obliq; obliq.fit_axis([1, 2], [1, 2], 'sma').to_frame('pandas')", "frames"),
        ("sklearn", "import obliq.sklearn", "sklearn"),
        ("dask", "sys.argv = 'obliq fit a.csv --scheduler x'.split(); import obliq.cli.app as a; a.main()", "dask"),
    ],
)
def test_a_missing_extra_names_its_install_line(package, use, extra):
    assert f'pip install "obliq[{extra}]"' in run(f"import sys; sys.modules[{package!r}] = None; {use}").stderr
