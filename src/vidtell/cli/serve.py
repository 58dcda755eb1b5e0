"""`vidtell serve`."""

from contextlib import closing
from importlib.util import find_spec
from typing import Annotated

import typer

from vidtell.cli.common import DeviceOption, ModelOption, PrecisionOption
from vidtell.cli.console import note
from vidtell.errors import VidtellError

_EXTRA = ("fastapi", "fastapi_offline", "python_multipart", "uvicorn")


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
    if not all(map(find_spec, _EXTRA)):
        raise VidtellError("serve needs an extra; in vidtell's folder, run: pip install '.[serve]'")

    from vidtell.server.running import address_of, listen, run

    with listen(host, port) as listener:
        note("Loading the model...")
        from vidtell.captioner import load
        from vidtell.server.app import create_app
        from vidtell.server.batcher import Batcher
        from vidtell.server.uploads import Limits

        limits, names = Limits(max_upload * 10**6, queue), [host, *(allow_host or ())]
        captioner = load(model, device=device, precision=precision)
        with captioner, closing(Batcher(captioner)) as batcher:
            captioner.warm_up()
            app = create_app(batcher, limits, names)
            note(f"Open {address_of(listener)} in a browser. Ctrl+C stops the server.")
            run(app, listener)
