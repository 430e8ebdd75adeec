"""`obliq app` as a process of its own, in Chromium. The guards are tried on that process alone."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from http.client import HTTPConnection
from typing import NamedTuple

import psutil
import pytest
from browser import chromium  # noqa: F401
from conftest import ROOT

import obliq
from obliq.app.uploads import MOST_BYTES

pytest.importorskip("shiny")
expect = pytest.importorskip("playwright.sync_api").expect

ASSAYS = ROOT / "examples" / "simulated_assays.csv"
# On a fresh machine the first fit compiles its kernels.
PATIENCE_MS = 180_000
DESKTOP = {"width": 1100, "height": 700}
# Drawing a figure takes most of the time, so the tests keep away from the screens that have one where they can.
AT_THE_TABLE = {"turn": 0, "values": {}, "omitted": {}, "view": "table"}


class Served(NamedTuple):
    process: subprocess.Popen
    port: int
    temporary: object
    key: str


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("temporary")
    words = [sys.executable, "-m", "obliq", "app", str(ASSAYS), "--no-browser"]
    with subprocess.Popen(
        words, stderr=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(folder)}
    ) as process:
        try:
            address = re.compile(r"127\.0\.0\.1:(\d+)/\?key=(\w+)")
            port, key = next(found.groups() for line in process.stderr if (found := address.search(line)))
            yield Served(process, int(port), folder, key)
        finally:
            process.terminate()
            messages = process.communicate(timeout=60)[1]
    assert "Traceback" not in messages


@pytest.fixture(scope="module")
def visit(chromium, served):  # noqa: F811
    """Each visit is another browser's. A script error, or a request to anywhere else, fails the last test."""
    faults, own = [], f"http://127.0.0.1:{served.port}/"

    def open_app():
        page = chromium.new_page(viewport=DESKTOP, reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url.removeprefix("blob:").startswith(own) or faults.append(request))
        page.add_init_script(f"if (window === top) sessionStorage.obliq ??= '{json.dumps(AT_THE_TABLE)}'")
        page.goto(f"{own}?key={served.key}")
        page.wait_for_selector("#table")
        return settled(page)

    yield open_app
    assert not faults


@pytest.fixture(scope="module")
def shared(visit):
    page = visit()
    page.on("dialog", lambda question: question.accept())
    return page


@pytest.fixture
def page(shared):
    """One page serves every test, each from the screen that opens a table."""
    shared.set_viewport_size(DESKTOP)
    shared.click("#of-source")
    return shared


def settled(page):
    page.wait_for_selector("body:not([data-busy])")
    return page


def slope(page):
    return float(settled(page).locator("tr:has(th:text-is('slope')) td").first.inner_text())


def send(page, name, text):
    page.set_input_files("#file", {"name": name, "mimeType": "text/csv", "buffer": text.encode()})
    page.wait_for_selector(f".is-source:has-text('{name[-7:]}')")
    return settled(page)


def is_soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def test_from_questions_to_a_line_less_one_point(page, command):
    page.click("#given")
    page.click("#tab-take")
    page.get_by_label("What is it for?").select_option("true")
    page.get_by_label("What do you know of the errors?").select_option("ratio")
    expect(settled(page).locator(".is-advice")).to_contain_text("Deming")
    page.click("#tab-result")
    ratio = page.get_by_label("Error ratio λ")
    ratio.fill("1.5")
    whole = slope(page)
    assert whole == pytest.approx(
        obliq.fit("reference", "candidate", obliq.Deming(lam=1.5), data=ASSAYS).slope, abs=1e-3
    )

    ratio.fill("0,5")
    expect(settled(page).locator(".control", has=ratio).locator(".refusal")).to_contain_text("point for decimals")
    expect(ratio).to_be_focused()
    assert page.locator("#panel :is(table, img)").count() == 0
    ratio.fill("1.5")

    # The keyboard finds a point, and a click at that place finds the same.
    settled(page).locator("#picture").press("ArrowRight")
    ring, named = page.wait_for_selector("#ring").bounding_box(), page.inner_text("#point tbody")
    page.keyboard.press("Escape")
    page.mouse.click(ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2)
    expect(page.locator("#point tbody")).to_have_text(named, use_inner_text=True)
    line, sample, *_ = named.split()
    assert ASSAYS.read_text().splitlines()[int(line) - 1].startswith(sample)
    page.keyboard.press("Enter")
    page.keyboard.type("haemolysed\n")
    fewer = slope(page)
    assert fewer != whole

    page.click("#tab-take")
    settled(page).reload()
    expect(page.locator(".is-omitted")).to_contain_text("haemolysed", timeout=PATIENCE_MS)
    with page.expect_download() as download:
        page.click("#get-json")
    words = shlex.split(page.inner_text("#command").replace("\\\n", ""))
    found = json.loads(download.value.path().read_text())
    assert (found["slope"], found["n_omitted"]) == (json.loads(command(*words[1:], "--json")[1])["slope"], 1)
    assert found["slope"] == pytest.approx(fewer, abs=1e-3)

    page.click("#tab-explorer")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("haemolysed", timeout=PATIENCE_MS)
    page.go_back()
    expect(page.locator("#command")).to_contain_text("haemolysed", timeout=PATIENCE_MS)
    page.get_by_role("button", name="Put back").click()
    expect(settled(page).locator("#command")).not_to_contain_text("omit")


def test_pasted_cells_and_a_mark_that_mends_them(page):
    page.set_viewport_size({"width": 768, "height": 700})
    page.fill("#pasted", cells := "Plate 3\n\ndose\tsignal\n1\t2,1\n2\tOVER\n3\t6,2\n4\t7,8\n5\t10,1\n")
    page.click("#use-pasted")
    expect(page.locator(".left-out").first).to_contain_text("Plate 3", timeout=PATIENCE_MS)
    marks = page.get_by_label("Missing marks")
    expect(settled(page).locator(".control", has=marks).locator(".refusal")).to_be_visible()
    marks.fill("OVER")

    # Corrected cells keep the choices.
    settled(page).click("#of-source")
    page.fill("#pasted", cells + "6\t12,2\n")
    page.click("#use-pasted")
    expect(page.locator("#table")).to_contain_text("6 rows", timeout=PATIENCE_MS)
    page.get_by_role("button", name="See the result").click()
    expect(settled(page).locator(".headline")).to_have_text("The lines side by side")
    expect(page.locator("#panel")).to_contain_text("5 used, 1 row dropped")
    assert page.evaluate("document.documentElement.scrollWidth") <= 768


def test_a_point_of_a_panel_is_omitted_from_its_own_study(page):
    page.get_by_role("button", name="A panel of analytes").click()
    page.get_by_role("button", name="Urea").click()
    settled(page).locator("[data-figure=scatter] circle").first.click(force=True)
    expect(page.locator("#point")).to_contain_text("Urea", timeout=PATIENCE_MS)
    page.locator("#reason").fill("clotted")
    page.keyboard.press("Enter")
    expect(settled(page).locator("#study")).to_contain_text("With and without")
    page.go_back()
    counts = page.locator("[aria-label='Verdict of each study'] tbody td:nth-child(3)")
    expect(counts).to_have_text(["40", "40", "39"], timeout=PATIENCE_MS)


def test_long_work_shows_progress_and_gives_way(page):
    page.click("#given")
    page.click("#tab-take")
    page.get_by_label("Method").select_option("sma")
    page.get_by_text("More settings").click()
    page.get_by_label("Resamples").fill("10000000")
    page.select_option("#of-interval", "bootstrap")
    page.wait_for_selector("#status progress[value]")
    expect(page.locator("#panel")).to_have_attribute("aria-busy", "true")
    page.select_option("#of-interval", "exact")
    expect(settled(page).locator("#command")).to_contain_text("--interval exact")


def test_text_stays_text_in_one_browser_and_leaves_no_file(page, visit, served):
    mine, name = visit(), "<img src=x onerror=alert(1)>"
    mine.click("#of-source")
    send(mine, "<b>secret.csv", f"id,{name},y\n" + "".join(f"<i>{k}</i>,{k},{k * k % 7 + k}\n" for k in range(9)))
    expect(mine.locator("#table th", has_text=name)).to_be_visible()
    mine.get_by_role("button", name="Omit line 2").click()
    mine.get_by_label("Reason").fill("<i>why</i>")
    mine.keyboard.press("Enter")
    for choice in ("#tab-take", "#tab-result", "#of-task label:has-text('Agreement')"):
        mine.click(choice)
        expect(settled(mine).locator("#panel")).to_contain_text(name)
        assert mine.locator("i, img[src=x]").count() == 0
    mine.reload()
    expect(mine.locator("#panel")).to_contain_text(name, timeout=PATIENCE_MS)
    page.reload()
    page.wait_for_selector("#work")
    assert "secret" not in settled(page).content()
    assert list(served.temporary.rglob("*secret.csv"))
    mine.context.close()
    assert is_soon(lambda: not list(served.temporary.rglob("*secret.csv")))


def status(served, path="/", method="GET", **headers):
    connection = HTTPConnection("127.0.0.1", served.port, timeout=60)
    try:
        connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        return connection.getresponse().status
    finally:
        connection.close()


def test_it_listens_on_the_loopback_address_alone(served):
    sockets = psutil.Process(served.process.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


def test_it_answers_only_its_own_page(served):
    own, other = f"127.0.0.1:{served.port}", f"elsewhere.invalid:{served.port}"
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec_WebSocket_Version": "13"}
    upgrade["Sec_WebSocket_Key"] = "MDEyMzQ1Njc4OWFiY2RlZg=="
    for path, method, more, welcome in [
        ("/", "GET", {}, 200),
        ("/upload", "POST", {}, 200),
        ("/websocket/", "GET", upgrade, 101),
    ]:
        assert status(served, path, method, Origin=f"http://{own}", **more) == welcome
        for origin in (f"http://{other}", "null", f"http://127.0.0.1:{served.port + 1}"):
            assert status(served, path, method, Origin=origin, **more) == 403
        assert status(served, path, method, Host=other, Origin=f"http://{other}", **more) == 403
    assert status(served, Host=other) == status(served, "/static/app.js", Sec_Fetch_Site="cross-site") == 403


def test_it_serves_no_other_path_and_takes_no_larger_upload(served):
    assert status(served, "/static/app.js") == 200
    assert status(served, "/static/../page.html") == status(served, "/static/page.html") == 404
    assert status(served, str(ASSAYS)) == status(served, "/session/1/upload/1", "POST") == 403
    assert status(served, "/upload", "POST", Content_Length=str(MOST_BYTES + 1)) == 413


def test_the_file_opens_only_with_its_key(chromium, served):  # noqa: F811
    page = chromium.new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.goto(f"http://127.0.0.1:{served.port}/open?ticket=wrong")
    page.wait_for_selector("#no-key")
    assert served.key not in page.url + page.content()
    page.goto(f"http://127.0.0.1:{served.port}/?key=given")
    page.evaluate("sessionStorage.clear()")
    page.reload()
    page.wait_for_selector("#start-refusal")
    assert "candidate" not in settled(page).inner_text("#work")
    page.context.close()


def test_a_missing_file_and_a_port_in_use_are_refused(served, command, tmp_path):
    assert "There is no file" in command("app", tmp_path / "none.csv")[2]
    assert "Leave out --port" in command("app", "--port", served.port)[2]


def test_stopping_it_leaves_nothing_and_tells_the_page(page, served):
    """This comes last, since it ends the process that the others share."""
    send(page, "run.csv", "x,y\n1,2\n2,3\n3,5\n")
    served.process.send_signal(signal.SIGTERM)
    assert (served.process.wait(60), list(served.temporary.iterdir())) == (0, [])
    expect(page.get_by_role("alert")).to_contain_text("lost the app")
