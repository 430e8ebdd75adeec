import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

import obliq
from obliq.cli.output import whole_file

EXAMPLE = ROOT / "examples" / "simulated_assays.csv"
X, Y = np.loadtxt(EXAMPLE, delimiter=",", skiprows=1, usecols=(1, 2), unpack=True)


def test_without_a_method_the_lines_stand_side_by_side(command):
    code, out, _ = command("fit", EXAMPLE)
    row = next(line for line in out.splitlines() if line.startswith("y-on-x")).split()
    assert code == 0
    assert float(row[1]) == pytest.approx(np.polyfit(X, Y, 1)[0], abs=1e-4)
    assert all(words in out for words in ("x-on-y", "orthogonal", "sma", "depends on the units", "choice of line"))


@pytest.mark.parametrize(
    ("flags", "method", "options"),
    [
        ("--method deming --lam 2 --mu -0.5", obliq.Deming(lam=2, mu=-0.5), {}),
        ("--method deming --x-sd 9 --y-sd 10 --level 0.9", obliq.Deming(x_sd=9, y_sd=10), {"level": 0.9}),
        ("--method oblique --direction -2 --interval exact", obliq.Oblique(direction=-2), {"interval": "exact"}),
        ("--method sma --log xy --through 1 1", "sma", {"log": "xy", "through": (1, 1)}),
    ],
)
def test_flags_follow_the_library(command, flags, method, options):
    _, out, _ = command("fit", EXAMPLE, "--json", *flags.split())
    names = {"x_name": "reference", "y_name": "candidate"}
    assert json.loads(out) == obliq.fit(X, Y, method, **options).to_dict() | names


def test_one_named_column_leaves_the_other(command):
    assert (
        json.loads(command("fit", EXAMPLE, "-x", "candidate", "--method", "ols", "--json")[1])["y_name"] == "reference"
    )


def test_json_is_strict(command, tmp_path):
    (tmp_path / "upright.csv").write_text("a,b\n1,4\n2,1\n3,0\n4,1\n5,4\n")
    answer = json.loads(command("fit", tmp_path / "upright.csv", "--method", "orthogonal", "--json")[1])
    assert (answer["slope"], answer["intercept"], answer["slope_ci"]) == ("inf", None, ["-inf", "inf"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-x serum -y candidate", "'reference', 'candidate'"),
        ("--method deming", "--lam"),
        ("--method sma --lam 2", "takes no --lam"),
        ("--lam 2", "--method"),
        ("--method rma", "ranged-ma"),
        ("-x sample -y candidate", "S01"),
    ],
)
def test_bad_input_exits_2_with_the_cause(command, flags, cause):
    code, out, err = command("fit", EXAMPLE, *flags.split())
    assert (code, out) == (2, "")
    assert cause in err


def test_three_numeric_columns_need_naming(command, tmp_path):
    (tmp_path / "three.csv").write_text("a,b,c\n1,2,3\n2,5,4\n3,4,9\n")
    code, _, err = command("fit", tmp_path / "three.csv")
    assert code == 2
    assert "-x and -y" in err


def test_a_column_name_cannot_drive_the_terminal(command, tmp_path):
    (tmp_path / "escape.csv").write_text("\x1b[2Ja,[red]b\n1,2\n2,5\n3,4\n")
    _, out, _ = command("fit", tmp_path / "escape.csv")
    assert "\x1b" not in out
    assert "[red]b" in out


def test_a_small_fit_loads_only_what_it_needs():
    script = (
        "import atexit, sys, obliq.__main__; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
        f"sys.argv[1:] = ['fit', {str(EXAMPLE)!r}, '--method', 'sma']; obliq.__main__.run()"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr.split()
    assert "obliq.cli.fit" in loaded
    assert not {"numba", "matplotlib", "numpy.f2py.rules", "obliq.cli.agree", "obliq.fitting.rolling"} & set(loaded)


def test_help_has_examples_and_version_is_the_packages(command):
    for arguments in (["--help"], ["fit", "--help"], ["plot", "-h"], ["explore", "-h"]):
        assert "Examples:" in command(*arguments)[1]
    assert command("--version")[:2] == (0, f"obliq {obliq.__version__}\n")


def test_the_shell_completes_method_names(command, monkeypatch):
    for name, value in {
        "_OBLIQ_COMPLETE": "complete_bash",
        "COMP_WORDS": "obliq fit --method or",
        "COMP_CWORD": "3",
    }.items():
        monkeypatch.setenv(name, value)
    assert command()[1].split() == ["orthogonal"]


def test_points_keep_their_rows_and_their_labels_stay_text(command, tmp_path):
    (tmp_path / "in.csv").write_text('id,a,b\n=1+1,1,2\n"@x,y",2,\n-7,3,5\n+A1,4,9\nS5,6,10\n')
    code, _, _ = command("fit", tmp_path / "in.csv", "--method", "tls", "--points", tmp_path / "out.csv", "--id", "id")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert code == 0
    assert [row["id"] for row in rows] == ["'=1+1", "'@x,y", "-7", "'+A1", "S5"]
    assert rows.pop(1)["residual"] == ""
    centred = np.array([[1, 3, 4, 6], [2, 5, 9, 10]]).T - [3.5, 6.5]
    across = np.linalg.svd(centred)[2][1]
    assert [float(row["residual"]) for row in rows] == pytest.approx(centred @ across * np.sign(across[1]))
    assert [float(row["projected_x"]) for row in rows] == pytest.approx(
        3.5 + centred[:, 0] - centred @ across * across[0]
    )


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_input_is_never_overwritten(command, tmp_path, link):
    source = target = Path(shutil.copy(EXAMPLE, tmp_path))
    if link:
        link(source, target := tmp_path / "other.csv")
    code, _, err = command("fit", source, "--method", "sma", "--points", target)
    assert (code, source.read_bytes()) == (2, EXAMPLE.read_bytes())
    assert "never overwritten" in err


@pytest.mark.parametrize(("fault", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, obliq.ObliqError)])
def test_an_output_is_whole_or_absent(tmp_path, fault, raised):
    def write_half():
        with whole_file(tmp_path / "out.csv") as file:
            file.write(b"half")
            raise fault

    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(raised):
        write_half()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out.csv": "earlier"}


def run_moments(environment, prelude=""):
    script = f"{prelude}\nimport obliq.kernels as k, obliq.core.summary as s\n"
    script += "k.before_first_compile(lambda: print('compiling'))\nprint(s.merge(s.EMPTY, s.EMPTY).n)"
    options = {"env": os.environ | environment, "capture_output": True, "text": True, "check": True}
    return subprocess.run([sys.executable, "-c", script], **options).stdout.split()


def test_only_the_first_run_compiles_and_it_says_so(tmp_path):
    runs = [run_moments({"NUMBA_CACHE_DIR": str(tmp_path)}) for _ in range(2)]
    assert runs == [["compiling", "0.0"], ["0.0"]]


def test_kernels_run_where_no_cache_can_be_written():
    """File modes do not stop root, so make the write that Numba probes each folder with fail."""
    prelude = "import tempfile\ndef refuse(*a, **k): raise PermissionError\ntempfile.TemporaryFile = refuse"
    assert run_moments({}, prelude) == ["compiling", "0.0"]


@pytest.mark.parametrize(
    ("flags", "method"),
    [
        (
            "york --x-sd x_sd --y-sd 4 --corr corr --sigma 2 --percent",
            obliq.York(x_sd="x_sd", y_sd=4, corr="corr", sigma=2, percent=True),
        ),
        ("bces --x-sd 0.2 --y-sd Y_SD --line bisector", obliq.BCES(x_sd=0.2, y_sd="y_sd", line="bisector")),
        ("intrinsic-scatter --x-sd x_sd --y-sd y_sd", obliq.IntrinsicScatter(x_sd="x_sd", y_sd="y_sd")),
        ("passing-bablok --equivariant", obliq.PassingBablok(equivariant=True)),
        ("theil-sen", obliq.TheilSen()),
        ("repeated-median", obliq.RepeatedMedian()),
        ("weighted-deming --x-cv 3 --y-cv 5", obliq.WeightedDeming(x_cv=3, y_cv=5)),
    ],
)
def test_every_method_fits_draws_and_projects(command, tmp_path, flags, method):
    path = ROOT / "examples" / "simulated_errors.csv"
    words = [path, "-x", "x", "-y", "y", "--method", *flags.split()]
    resampling = ["--interval", "bootstrap", "--resamples", 99, "--rng", 3]
    answer = json.loads(command("fit", *words, *resampling, "--json", "--points", tmp_path / "points.csv")[1])
    fit = obliq.fit("x", "y", method, data=path, interval="bootstrap", resamples=99, rng=3)
    assert answer["slope_ci"] == list(fit.slope_ci)
    points = np.genfromtxt(tmp_path / "points.csv", delimiter=",", names=True, encoding="utf-8-sig")
    assert points["projected_y"] == pytest.approx(fit.predict(points["projected_x"]))
    if fit.adjusted:
        assert (points["projected_x"], points["chi2_share"].sum()) == (pytest.approx(fit.adjusted.x), pytest.approx(1))
    for kind in ("fit", "projections"):
        assert command("plot", *words, "--kind", kind, "-o", tmp_path / f"{kind}.svg")[0] == 0
    drawn = (tmp_path / "fit.svg").read_text()
    assert ("1σ errors" in drawn, "intrinsic scatter," in drawn) == ("-sd" in flags, fit.scatter is not None)


@pytest.mark.parametrize("verb", ["fit", "plot", "explore"])
def test_a_decimal_comma_in_a_flag_is_named(command, tmp_path, verb):
    output = {"fit": [], "plot": ["-o", tmp_path / "a.png"], "explore": ["-o", tmp_path / "a.html"]}[verb]
    flags = ["--method", "deming", "--x-sd", "0,5", "--y-sd", 1, *output]
    code, _, message = command(verb, ROOT / "examples" / "simulated_assays.csv", *flags)
    assert code == 2
    assert "decimal comma" in message
    assert "0.5" in message
