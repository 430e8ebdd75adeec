"""Redraw the manual's figures from the simulated example: python docs/images/redraw.py"""

import io
from pathlib import Path

from PIL import Image

import obliq
from obliq.show.figures.groups import SIZE
from obliq.show.figures.kinds import draw
from obliq.show.figures.page import offscreen_axes, to_bytes
from obliq.studies.figures import study_figure

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "simulated_assays.csv"
ERRORS = obliq.Deming(x_sd=12, y_sd=15)
FIGURES = {
    "lines": None,
    "fit": ERRORS,
    "projections": ERRORS,
    "diameters": ERRORS,
    "sheared": None,
    "error-ratio": ERRORS,
}


def save(ax, name):
    picture = Image.open(io.BytesIO(to_bytes(ax, "png", dpi=110)))
    # A palette makes the files a third of the size.
    picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(HERE / f"{name}.png", optimize=True)


for kind, method in FIGURES.items():
    save(
        draw(study_figure(kind, "reference", "candidate", method, data=EXAMPLE, interval="auto"), offscreen_axes), kind
    )
leaves = {"data": EXAMPLE.with_name("simulated_leaves.csv"), "by": "site", "log": "xy"}
save(obliq.plot.groups("mass", "area", "sma", ax=offscreen_axes(SIZE), **leaves), "groups")
