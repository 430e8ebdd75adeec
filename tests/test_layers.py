"""Imports follow the layers, and start-up loads nothing heavy."""

import ast
import graphlib
import re
import subprocess
import sys
from collections import Counter

import pytest
from conftest import ROOT

from obliq.methods import METHODS

SOURCE = ROOT / "src" / "obliq"
BASE = ("arrays", "errors", "elementwise", "forks", "memory", "progress", "threads", "times", "kernels", "kernel_cache")
BASE += ("uncompiled", "words")
LAYERS = ("io", "data", "core", "methods", "intervals", "fitting", "studies", "show", "cli")
FRONT = ("__init__", "__main__", "plot", "sklearn", "testing")
RANKS = dict.fromkeys(BASE, -1) | {name: rank for rank, name in enumerate(LAYERS)} | dict.fromkeys(FRONT, len(LAYERS))
RANKS["app"] = RANKS["cli"]  # The command starts the app, which writes commands.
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


def modules(*packages):
    """The dotted name and syntax tree of each module in these packages."""
    for path in sorted(SOURCE.rglob("*.py")):
        parts = path.relative_to(SOURCE).with_suffix("").parts
        if parts[0] in packages:
            yield ".".join(("obliq", *parts)).removesuffix(".__init__"), ast.parse(path.read_text("utf-8"))


def imported(*packages):
    return {name for _, tree in modules(*packages) for name, _ in imports(tree) if name.startswith("obliq.")}


def methods_called(tree):
    return {getattr(node.func, "attr", None) for node in ast.walk(tree) if isinstance(node, ast.Call)}


def questions_of_kind(tree):
    """The expressions that ask which method or estimate something is."""
    classes = {"Method", "Estimate"}
    defined = [node for _, each in modules("methods") for node in ast.walk(each) if isinstance(node, ast.ClassDef)]
    for node in defined * 4:
        classes |= {node.name} if classes & set(map(ast.unparse, node.bases)) else set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Subscript) and ast.unparse(node.value) == "METHODS":
            yield ast.unparse(node)
        is_type_test = isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass")
        if is_type_test or isinstance(node, ast.Compare | ast.MatchClass | ast.MatchValue):
            words = {getattr(part, "id", None) for part in ast.walk(node)} & classes - {"Method"}
            if words or any(isinstance(part, ast.Constant) and part.value in METHODS for part in ast.walk(node)):
                yield ast.unparse(node)


@pytest.mark.parametrize(
    "line",
    ["isinstance(m, MomentLine)", "kind is York", "fit.method == 'sma'", "m.name != SMA.name", "METHODS[fit.method]"],
)
def test_a_question_of_kind_is_seen(line):
    assert list(questions_of_kind(ast.parse(line))) == [line]


def test_only_methods_ask_which_method_they_hold():
    outside = [node for _, tree in modules(*RANKS.keys() - {"methods"}) for node in tree.body]
    found = questions_of_kind(ast.Module(outside, []))
    # As a value of `along`, "orthogonal" is a direction and not the method.
    assert [question for question in found if not question.startswith("along ")] == []


def test_studies_fit_through_the_routes():
    ways_in = {"estimate", "estimate_rows", "estimate_batch", "estimate_moments"}
    assert [
        name for name, tree in modules("studies", "show", "cli", "app", "plot") if methods_called(tree) & ways_in
    ] == []


def test_show_fits_no_line():
    """It may import results, and the constants that describe them, but no function that makes one."""
    functions = {
        f"{name}.{node.name}"
        for name, tree in modules("fitting", "studies")
        for node in tree.body
        if isinstance(node, ast.FunctionDef)
    }
    routes = ("obliq.methods", "obliq.intervals", "obliq.fitting.batch", "obliq.core.solver", "obliq.data.gather")
    assert "obliq.fitting.single.fit_rows" in functions
    assert {name for name in imported("show") if name in functions or name.startswith(routes)} == set()


def test_core_imports_no_reader():
    outside = {name.rpartition(".")[0] for name in imported("core") if name.startswith(("obliq.io", "obliq.data"))}
    assert outside <= {"obliq.data.sample", "obliq.data.values"}


@pytest.mark.parametrize("package", ["io", "data"])
def test_no_circle_of_imports(package):
    """Imports inside functions, and those for type checking alone, count too."""
    graph = {
        name: {part for each, _ in imports(tree) for part in (each, each.rpartition(".")[0])}
        for name, tree in modules(package)
    }
    assert len(graph) > 10
    graphlib.TopologicalSorter(graph).prepare()


def test_no_name_is_used_for_two_classes():
    names = Counter(node.name for _, tree in modules(*RANKS) for node in tree.body if isinstance(node, ast.ClassDef))
    assert {name for name, count in names.items() if count > 1 and not name.startswith("_")} <= {
        "Batch",
        "Layout",
    }


def test_studies_and_show_name_no_flag():
    strings = [
        node.value
        for _, tree in modules("studies", "show", "plot")
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant)
    ]
    assert [text for text in strings if isinstance(text, str) and re.search(r"(^|[ (])--[a-z]", text)] == []


def run(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)


def test_importing_loads_nothing_heavy():
    heavy = {"numba", "scipy", "polars", "pandas", "matplotlib", "jinja2", "dask", "sklearn", "narwhals", "psutil"}
    heavy |= {"shiny", "starlette", "uvicorn"}
    script = f"import sys, obliq.cli.app; obliq.cli.app.application(); print(sys.modules.keys() & {heavy})"
    assert run(script).stdout == "set()\n"


@pytest.mark.parametrize(
    ("package", "use", "extra"),
    [
        ("pandas", "import obliq; obliq.fit_axis([1, 2], [1, 2], 'sma').to_frame('pandas')", "frames"),
        ("sklearn", "import obliq.sklearn", "sklearn"),
        ("shiny", "sys.argv = ['obliq', 'app']; import obliq.cli.app as a; a.main()", "app"),
        ("dask", "sys.argv = 'obliq fit a.csv --scheduler x'.split(); import obliq.cli.app as a; a.main()", "dask"),
    ],
)
def test_a_missing_extra_names_its_install_line(package, use, extra):
    assert f'pip install "obliq[{extra}]"' in run(f"import sys; sys.modules[{package!r}] = None; {use}").stderr
