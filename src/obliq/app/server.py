"""The web application, and the process that serves it on this machine."""

import gc
import re
import secrets
import signal
import socket
import webbrowser
from functools import partial
from importlib.resources import files
from pathlib import Path
from threading import Thread

import uvicorn
from shiny import App, ui
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp

from obliq.app.examples import EXAMPLES
from obliq.app.figures import warm_up
from obliq.app.guard import HOST, Guard
from obliq.app.session import run_session
from obliq.app.uploads import MOST_BYTES, TOO_LARGE, Uploads
from obliq.cli.output import say
from obliq.errors import ObliqError
from obliq.show.pages import render_page

_ASSETS = ("palette.css", "app/app.css", "app/morph.js", "app/app.js")


def _front_page(uploads: Uploads) -> str:
    return f"/?key={uploads.given_id}" if uploads.given else "/"


def application(uploads: Uploads, port: int, ticket: str) -> ASGIApp:
    unspent = {ticket}

    async def admit(request: Request) -> Response:
        """Other users can read the command that starts a browser, so it holds a ticket, which gives the key once."""
        if (shown := request.query_params.get("ticket", "")) not in unspent:
            return RedirectResponse("/")
        unspent.remove(shown)
        return RedirectResponse(_front_page(uploads))

    async def receive(request: Request) -> Response:
        """Shiny's own uploads have no limit, and end with their session."""
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > MOST_BYTES or "transfer-encoding" in request.headers:
            return JSONResponse({"refusal": TOO_LARGE}, 413)
        try:
            return JSONResponse(uploads.add(request.query_params.get("name", ""), await request.body()))
        except ClientDisconnect:
            return Response(status_code=400)

    page = render_page("app/page.html", examples=EXAMPLES, given=uploads.given, most=MOST_BYTES, too_large=TOO_LARGE)
    assets = {f"/static/{Path(name).name}": Path(str(files("obliq.show") / name)) for name in _ASSETS}
    shiny = App(ui.page_html(page), partial(run_session, uploads), static_assets=assets, test_mode=False)
    # Shiny adds a script for its own spinners, which the app does not show and its policy would refuse.
    assert isinstance(shiny.ui, dict)
    shiny.ui["html"] = re.sub("<script>.*?</script>", "", shiny.ui["html"])
    routes = [Route("/open", admit), Route("/upload", receive, methods=["POST"]), Mount("/", shiny)]
    return Guard(Starlette(routes=routes), port)


def serve(file: str | None, port: int, opens_browser: bool) -> None:
    uploads = Uploads(file)
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise ObliqError(f"Cannot listen on port {port}: {error}. Leave out `port`, to take a free one.") from None
    port, ticket = listener.getsockname()[1], secrets.token_hex(16)
    config = uvicorn.Config(
        application(uploads, port, ticket),
        log_level="warning",
        lifespan="off",
        proxy_headers=False,
        ws_per_message_deflate=False,
        ws_ping_interval=None,  # A page on a sleeping laptop does not answer, and has not gone.
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    # However it is stopped, the process must end in the ordinary way, which deletes its temporary files.
    for stop in signal.Signals:
        if stop.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
    gc.set_threshold(20_000)  # The command all but turns collection off, which suits only a short run.
    Thread(target=warm_up).start()
    address = f"http://{HOST}:{port}"
    say(f"obliq is at {address}{_front_page(uploads)} until you press Ctrl-C.")
    if opens_browser:
        Thread(target=webbrowser.open, args=[f"{address}/open?ticket={ticket}"], daemon=True).start()
    server.run([listener])
