"""Listening on a port, and stopping in good order."""

import asyncio
import os
import signal
import socket

import uvicorn
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vidtell.errors import VidtellError

_GRACE = 3  # seconds that open requests get to finish


def listen(host: str, port: int) -> socket.socket:
    """Take the port. Clients that come while the model loads wait for it."""
    try:
        family, *_, address = socket.getaddrinfo(
            host, port, socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM
        )[0]
        return socket.create_server(address, family=family)
    except socket.gaierror as error:
        raise VidtellError(f"--host {host}: no such address") from error
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise VidtellError(
            f"cannot listen on {host}, port {port}: {cause}; try another --port or --host"
        ) from error


def address_of(listener: socket.socket) -> str:
    """Where a browser on this machine finds the server."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def make_server(app: ASGIApp) -> uvicorn.Server:
    async def answer_even_if_cut_short(scope: Scope, receive: Receive, send: Send) -> None:
        """uvicorn cancels what outlasts the grace, and would log each as a crash."""
        begun = False

        async def note_start(message: Message) -> None:
            nonlocal begun
            begun = True
            await send(message)

        try:
            await app(scope, receive, note_start)
        except asyncio.CancelledError:
            if not begun:
                await JSONResponse({"detail": "the server is stopping"}, 503)(scope, receive, send)

    config = uvicorn.Config(
        answer_even_if_cut_short,
        log_level="warning",
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=_GRACE,
    )
    return uvicorn.Server(config)


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until told to stop, by Ctrl+C, `kill` or the closing of the terminal."""
    server = make_server(app)
    # uvicorn raises its signal again when it is done, which by default would end the process
    # before the requests that it cancelled have removed their files.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    server.run([listener])
