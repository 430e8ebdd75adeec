"""Only the app's own page may talk to it, and that page may load nothing from elsewhere."""

import re
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
_POLICY = "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; "
# The explorer carries its scripts inside it. The sandbox keeps them from the app's page and from its server.
EXPLORER_POLICY = _POLICY + "script-src 'unsafe-inline'; frame-ancestors 'self'; sandbox allow-scripts"
# Shiny has further routes, such as one for uploads to disk, which the app does not use.
_PATHS = re.compile(r"/|/websocket/|/upload|/open|/(static|lib)/.*|/session/\w+/dynamic_route/\w+")


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    port: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = f"script-src 'self'; connect-src 'self' ws://{headers['host']}; frame-src 'self'; "
                added = MutableHeaders(scope=message)
                added.setdefault("Content-Security-Policy", f"{_POLICY}{own}frame-ancestors 'none'")
                added.update({"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"})
            await send(message)

        if self._admits(scope, headers):
            await self.app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            refusal = f"obliq answers only its own page, at http://{HOST}:{self.port}/."
            await PlainTextResponse(refusal, 403)(scope, receive, send)

    def _admits(self, scope: Scope, headers: Headers) -> bool:
        host, origin = headers.get("host"), headers.get("origin")
        # A name that someone else has pointed at this machine shows in the Host.
        if host not in (f"{HOST}:{self.port}", f"localhost:{self.port}") or not _PATHS.fullmatch(scope["path"]):
            return False
        if origin is not None or scope["type"] == "websocket":
            return origin == f"http://{host}"
        # Another site's images and scripts are fetched with no Origin. A link to the front page is harmless.
        is_link = scope["path"] in ("/", "/open") and headers.get("sec-fetch-dest") == "document"
        return is_link or headers.get("sec-fetch-site", "none") in ("none", "same-origin")
