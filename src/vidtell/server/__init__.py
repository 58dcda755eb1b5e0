"""The HTTP API and its page. They need the `serve` extra."""

from collections.abc import Iterable
from contextlib import closing
from importlib.util import find_spec

from vidtell.errors import VidtellError
from vidtell.options import Precision
from vidtell.terminal import note


def serve(
    model: str | None,
    host: str,
    port: int,
    allow_host: Iterable[str],
    max_upload: int,
    queue: int,
    device: str | None,
    precision: Precision | None,
) -> None:
    """Run `vidtell serve`, with its options, until the process is told to stop."""
    if not all(map(find_spec, ("fastapi", "fastapi_offline", "python_multipart", "uvicorn"))):
        raise VidtellError("serve needs an extra; in vidtell's folder, run: pip install '.[serve]'")

    from vidtell.server.running import address_of, listen, run

    with listen(host, port) as listener:
        note("Loading the model...")
        from vidtell.captioner import load
        from vidtell.server.app import create_app
        from vidtell.server.batcher import Batcher
        from vidtell.server.uploads import Limits

        captioner = load(model, device=device, precision=precision)
        with captioner, closing(Batcher(captioner)) as batcher:
            captioner.warm_up()
            app = create_app(batcher, Limits(max_upload * 10**6, queue), [host, *allow_host])
            note(f"Open {address_of(listener)} in a browser. Ctrl+C stops the server.")
            run(app, listener)
