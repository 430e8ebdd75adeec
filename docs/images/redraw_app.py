"""Take the pictures of the app and the explorer, in Chromium: python docs/images/redraw_app.py"""

import io
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).resolve().parent
OBLIQ = [sys.executable, "-m", "obliq"]


def save(page, name):
    page.wait_for_selector("body:not([data-busy])")
    Image.open(io.BytesIO(page.screenshot())).convert("RGB").quantize(256, dither=0).save(HERE / name, optimize=True)


def worksheet():
    rng = np.random.default_rng(1)
    results = rng.normal(rng.uniform(3, 7, (8, 1)), [0.05, 0.08]).round(2)
    rows = [f"S{number},{old},{new}" for number, (old, new) in enumerate(results, 1)]
    means = "Mean,{:.3f},{:.3f}".format(*results.mean(axis=0))
    return "\n".join(["Potassium (simulated)", "", "specimen,old analyser,new analyser", *rows, means]).encode()


words = [*OBLIQ, "app", "--no-browser"]
with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as app, sync_playwright() as driver:
    try:
        address = next(found[0] for line in app.stderr if (found := re.search(r"http://\S+", line)))
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 880})
        page.set_default_timeout(180_000)
        page.goto(address)
        page.get_by_role("button", name="An isochron").click()
        page.locator("#picture").press("ArrowRight")
        page.wait_for_selector("#ring")
        page.keyboard.press("ArrowRight")
        page.wait_for_timeout(1500)
        page.locator("#reason").focus()
        save(page, "app.png")

        page.set_viewport_size({"width": 1200, "height": 660})
        page.get_by_role("button", name="Open another").click()
        page.set_input_files("#file", {"name": "potassium.csv", "mimeType": "text/csv", "buffer": worksheet()})
        page.get_by_role("button", name="Change how it is read").click()
        save(page, "app-table.png")

        with tempfile.TemporaryDirectory() as folder:
            explorer = Path(folder) / "page.html"
            command = [*OBLIQ, "explore", "examples/simulated_assays.csv", "-o", explorer]
            subprocess.run(command, cwd=HERE.parents[1], check=True)
            page.set_viewport_size({"width": 1280, "height": 830})
            page.goto(explorer.as_uri())
            save(page, "explorer.png")
    finally:
        app.terminate()
