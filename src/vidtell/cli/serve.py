"""`vidtell serve`."""

from typing import Annotated

import typer

from vidtell import server
from vidtell.cli.common import DeviceOption, ModelOption, PrecisionOption


def serve(
    model: ModelOption = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str,
        typer.Option(help="Where to listen. 0.0.0.0 lets in the whole network, with no password."),
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME...", help="Host names that clients use, besides localhost."),
    ] = None,
    max_upload: Annotated[
        int, typer.Option(min=1, metavar="MB", help="The largest upload.")
    ] = 4000,
    queue: Annotated[
        int, typer.Option(min=1, help="Uploads to hold at once. Further ones get 503.")
    ] = 16,
    device: DeviceOption = None,
    precision: PrecisionOption = None,
) -> None:
    """Caption videos in a web page, and over HTTP."""
    server.serve(model, host, port, allow_host or (), max_upload, queue, device, precision)
