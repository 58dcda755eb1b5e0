"""Keeps other sites' pages out, and tells browsers what our own pages may do."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data:; media-src blob:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # or an upgrade would meet the last version's script
}


class Guard:
    """Middleware. `names` are the host names, besides localhost, that this server goes by."""

    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        self.app = app
        self.names = {"localhost", *map(_host_name, names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = scope["type"] == "http" and self._refusal(Headers(scope=scope))
        answer = JSONResponse({"detail": refusal}, 403) if refusal else self.app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers) -> str | None:
        host = headers.get("host", "").lower()
        name = _host_name(host)
        # A site can point its own name at this machine (DNS rebinding), but not a bare address.
        if not name or not (name in self.names or _is_address(name)):
            return f"this server does not go by the name {name!r}; see `vidtell serve --allow-host`"
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return "other sites' pages may not use this server"
        return None


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
