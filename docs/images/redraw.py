"""Redraw the manual's figures from the simulated examples: python docs/images/redraw.py

The pictures of reports need Chromium.
"""

import io
import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from scipy.signal import lfilter

import obliq
from obliq.show.figures.groups import SIZE
from obliq.show.figures.kinds import draw
from obliq.show.figures.page import offscreen_axes, to_bytes
from obliq.show.figures.style import BLUE, GREY, INK, VERMILION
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


def simulated(table):
    return EXAMPLE.with_name(f"simulated_{table}.csv")


def save(ax, name, dpi=110):
    save_png(to_bytes(ax, "png", dpi), name)


def save_png(content, name):
    picture = Image.open(io.BytesIO(content))
    # A palette makes the files a third of the size.
    picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(HERE / f"{name}.png", optimize=True)


for kind, method in FIGURES.items():
    save(
        draw(study_figure(kind, "reference", "candidate", method, data=EXAMPLE, interval="auto"), offscreen_axes), kind
    )
leaves = {"data": simulated("leaves"), "by": "site", "log": "xy"}
save(obliq.plot.groups("mass", "area", "sma", ax=offscreen_axes(SIZE), **leaves), "groups")


def paper(name, table, x, y, fits, **keywords):
    """`fits` has each fit's label and method."""
    ax, data = None, simulated(table)
    for label, method in fits.items():
        size = {"ax": ax} if ax else {"width": 85}
        ax = obliq.plot.fit(x, y, method, data=data, label=label, **size, **keywords)
    save(ax, name, dpi=160)


errors = {"x_sd": "x_sd", "y_sd": "y_sd", "corr": "corr"}
both = {"with scatter": obliq.IntrinsicScatter(**errors), "York": obliq.York(**errors)}
paper("two-fits", "errors", "x", "y", both, keys=False)

scatter = {"resistant fit": obliq.IntrinsicScatter(x_sd="mass_sd", y_sd="lx_sd", resistant=True)}
words = {"x_label": r"$\log\,M/M_\odot$", "y_label": r"$\log\,L_X$ (erg/s)", "math": True, "title": ""}
paper("scaling-relation", "galaxies", "log_mass", "log_lx", scatter, **words)

spine = {"spine": obliq.York(x_sd="rb_sr_2s", y_sd="sr_sr_2s", corr="rho", sigma=2, resistant=True)}
words = {"x_label": "⁸⁷Rb/⁸⁶Sr", "y_label": "⁸⁷Sr/⁸⁶Sr", "title": ""}
paper("isochron", "isochron", "rb_sr", "sr_sr", spine, error_level=0.95, **words)

axes = {"SMA": obliq.SMA(), "resistant": obliq.SMA(resistant=True)}
paper("allometry", "mammals", "mass", "rate", axes, log="xy", x_label="mass (g)", y_label="metabolic rate (W)")


def plain_axes(x_label, y_label):
    ax = offscreen_axes((6.4, 4.0))
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def beside(name, x, y, fits, **keywords):
    """`fits` has each fit's label, and what is given for it alone."""
    ax = offscreen_axes((6.4, 4.4))
    for label, own in fits.items():
        obliq.plot.fit(x, y, label=label, ax=ax, residuals=False, title="", **keywords | own)
    save(ax, name)


method = obliq.IntrinsicScatter(x_sd=["sigma_sd", "mu_sd"], y_sd="radius_sd")
options = {"data": simulated("ellipticals"), "log": ["sigma", "radius"], "ax": offscreen_axes((7.8, 3.7))}
save(obliq.plot.partials(["sigma", "mu"], "radius", method, **options), "planes")

york = obliq.plot.fit("x", "y", both["York"], data=simulated("errors"), ax=offscreen_axes((6.4, 6.0)), residuals=True)
save(york, "york")

x, y = np.loadtxt(EXAMPLE, delimiter=",", skiprows=1, usecols=(1, 2), unpack=True)
ax, ends = plain_axes("reference", "candidate"), np.array([20, 175])
ax.plot(x, y, "o", color=INK, alpha=0.6, markersize=4)
ax.plot(ends, 4 + 1.1 * ends, color=GREY, alpha=0.4, linewidth=6, label="the true line: slope 1.1")
for label, method, color, dashes in [("Deming", ERRORS, BLUE, "-"), ("ordinary regression", "y-on-x", VERMILION, "--")]:
    line = obliq.fit(x, y, method)
    ax.plot(ends, line.predict(ends), dashes, color=color, label=f"{label}: slope {line.slope:.2f}")
ax.legend(frameon=False)
save(ax, "too-flat")

# The data from here on are those of the examples on each picture's page.
rng = np.random.default_rng(6)
level = rng.lognormal(3, 1, 40)
x, y = level * rng.normal(1, 0.1, 40), level * rng.normal(1, 0.1, 40)
kinds = {"default": {}, "textbook": {"interval": "exact"}}
beside("intervals", x, y, kinds, method="orthogonal", estimates="interval")

day = np.arange(365)
level = 0.01 * day + lfilter([1], [1, -0.8], np.random.default_rng(2).normal(size=365))
kinds = {"default": {}, "days as independent": {"interval": "robust"}}
beside("serial", day, level, kinds, method="y-on-x", estimates="interval", x_label="day", y_label="level")

x = [3.0, 3.1, 4.1, 4.8, 5.0, 5.5, 5.8, 6.6, 7.4, 8.1]
y = [3.3, 2.9, 4.2, 4.6, 5.2, 5.9, 5.6, 6.7, 11.9, 8.2]
lines = {"Passing-Bablok": {"method": "passing-bablok"}, "least squares": {"method": "y-on-x"}}
beside("median", x, y, lines, interval=None)

x = [1.1, 1.9, 3.2, 3.8, 5.1, 6.0, 6.8, 8.2, 9.1, 9.8, 11.2, 11.9]
y = [1.7, 4.4, 5.8, 8.3, 9.6, 12.4, 14.1, 15.7, 31.5, 20.5, 38.8, 24.3]
lines = {"resistant": {"method": obliq.Deming(lam=4, resistant=True)}, "plain": {"method": obliq.Deming(lam=4)}}
beside("outliers", x, y, lines, interval=None)

conc = np.repeat([1, 2, 5, 10, 50, 100], 2)
area = [20.3, 19.5, 41.1, 39.2, 103.0, 98.4, 195.0, 204.0, 962.0, 1011.0, 2095.0, 2030.0]
ax = plain_axes("concentration", "error when read back, %")
ax.axhline(0, color=GREY, linewidth=0.8)
for label, weights, color, marker in [("weights of 1/x²", "1/x2", BLUE, "o"), ("no weights", None, VERMILION, "s")]:
    found = obliq.fit(conc, area, obliq.YOnX(weights=weights)).predict_x(area)
    ax.semilogx(conc, 100 * (found / conc - 1), marker, color=color, label=label)
ax.xaxis.set_major_formatter("{x:g}")
ax.legend(frameon=False)
save(ax, "weights")

x, y = [1, 2, 3, 4, 5, 6], [2.1, 3.9, 6.2, 7.8, 10.1, 12.2]
line, grid = obliq.fit(x, y, "y-on-x", interval="exact"), np.linspace(1.8, 5.2, 100)
ax = plain_axes("x", "y")
for label, observation, alpha in [("95 % band of a new reading", True, 0.15), ("95 % band of the line", False, 0.35)]:
    ax.fill_between(grid, *[*line.band(grid, observation=observation)][1:], color=BLUE, alpha=alpha, lw=0, label=label)
ax.plot(grid, line.predict(grid), color=BLUE)
ax.plot(x, y, "o", color=INK)
unknown = line.band_x(7.0, observation=True)
ax.hlines(7.0, grid[0], unknown.high, VERMILION, "--", linewidth=1, label="a reading of 7.0, and its limits in x")
ax.vlines([unknown.low, unknown.high], 3, 7.0, VERMILION, "--", linewidth=1)
ax.set(xlim=grid[[0, -1]], ylim=(3, 11.2))
ax.legend(frameon=False)
save(ax, "bands")

rng, reading = np.random.default_rng(0), np.arange(600)
level, gain = rng.uniform(10, 50, 600), 1 - 0.3 * (reading / 600) ** 2
x, y = level + rng.normal(0, 1, 600), gain * level + rng.normal(0, 1, 600)
fits = obliq.fit_rolling(x, y, "orthogonal", 60, interval="robust")
ax = plain_axes("reading", "slope against a reference")
ax.fill_between(reading, *fits.slope_ci, color=BLUE, alpha=0.2, linewidth=0)
ax.plot(reading, fits.slope, color=BLUE, label="the last 60 readings, with their 95 % interval")
ax.plot(reading, gain, "--", color=INK, label="the true slope")
ax.legend(frameon=False, loc="lower left")
save(ax, "rolling")


limits = {"at": [50, 126, 200], "allowable": 3, "allowable_percent": 2}
export = {"by": "analyte", "instrument": "analyser", "result": "result", "spec": simulated("limits")}
run = obliq.calibrate("conc", "area", data=simulated("calibration"), sample="sample", by="analyte")
study = obliq.agreement("reference", "candidate", data=simulated("glucose"), sample="sample", **limits)
panel = obliq.agreement_panel("Old", None, data=simulated("export"), sample="sample", **export)
# Each picture is the section of a report that has this heading.
REPORTS = {
    "calibration": (run["caffeine"], "The line"),
    "agreement": (study, "Bias against level"),
    "panel": (panel, "Verdicts"),
}
with sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 900, "height": 900}, device_scale_factor=1.25)
    for name, (result, heading) in REPORTS.items():
        page.set_content(result.to_html())
        save_png(page.locator(f"section:has(> h2:text-is('{heading}'))").first.screenshot(), name)
