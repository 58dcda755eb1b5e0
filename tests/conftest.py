from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest

from vidtell.cli import main


@pytest.fixture(scope="session")
def shared():
    """Real clips and recorded scores, where they lie beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no benchmark data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def write_video():
    """Encode frames x height x width x RGB into a real video file."""

    def write(path, frames, rate=10, codec="libx264", pix_fmt="yuv420p", options=None, stamps=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(f"file:{path}", "w") as container:
            stream = container.add_stream(codec, rate=rate, options=options)
            stream.height, stream.width = frames[0].shape[:2]
            stream.pix_fmt = pix_fmt
            for index, picture in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
                frame.pts = index if stamps is None else stamps[index]  # in frames
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write


@pytest.fixture
def run(capsys, monkeypatch):
    """Call the command line in this process, where torch is imported once."""

    def call(*args):
        capsys.readouterr()
        monkeypatch.setattr("sys.argv", ["vidtell", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=out, err=err)

    return call
