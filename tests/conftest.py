from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
import torch

from vidtell.architecture import Architecture
from vidtell.backbones.spec import Imported
from vidtell.cli import main
from vidtell.features.clip import ClipFeatures, Track
from vidtell.features.store import FeatureStore, Origin
from vidtell.nn.attention import Steps
from vidtell.nn.lstm import LSTMDecoder
from vidtell.nn.registry import get_system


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
            stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
            stream.codec_context.pix_fmt = pix_fmt
            for index, picture in enumerate(frames):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
                frame.pts = index if stamps is None else stamps[index]  # in frames
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write


@pytest.fixture(scope="session")
def waves():
    """Smooth, moving pictures that differ in each colour and have no symmetry."""

    def make(frames, height=120, width=200, seed=0):
        t, y, x = np.mgrid[:frames, 0 : 1 : height * 1j, 0 : 1 : width * 1j]
        rates = np.random.default_rng(seed).uniform(3, 12, (3, 3))
        planes = [np.sin(a * x + b * y * y + c * t / 9) for a, b, c in rates]
        return (128 + 110 * np.stack(planes, -1)).astype(np.uint8)

    return make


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


@pytest.fixture(scope="session")
def samples():
    """The folder of three real clips that `make test` fetches."""
    folder = Path(__file__).parents[1] / "samples"
    if not folder.is_dir():
        pytest.skip("no sample clips; run `make samples`")
    return folder


@pytest.fixture(scope="session")
def toy_world():
    """Write a store and captions in which each word's evidence is in a known channel.

    "The NOUN is VERB PLACE": the noun is only in the appearance channel and the verb only in the
    motion channel. The place is the exclusive-or of a hidden bit in each, so it needs both.
    """
    nouns = ("dog", "cat", "man", "woman", "horse", "robot")
    verbs = ("running", "jumping", "eating", "dancing", "swimming", "sleeping")

    def write(folder, clips=120, splits=True):
        random = np.random.default_rng(0)
        codes = {name: random.normal(size=(8, 24)) for name in ("appearance", "motion")}
        spec = {name: Imported(backbone=f"toy-{name}", width=24) for name in codes}
        rows, stored = ["video,caption" + ",split" * splits], []
        for number in range(clips):
            noun, verb = random.integers(6, size=2)
            bits = random.integers(2, size=2)
            tracks = {}
            for (name, code), word, bit in zip(codes.items(), (noun, verb), bits, strict=True):
                steps = random.integers(2, 6)
                vectors = code[word] + code[6 + bit] + 0.3 * random.normal(size=(steps, 24))
                tracks[name] = Track(vectors.astype(np.float16), np.arange(steps) / steps)
            stored.append((f"clip{number}", ClipFeatures(0, 0, tracks)))
            place = ("indoors", "outdoors")[bits[0] ^ bits[1]]
            split = {0: ",val", 1: ",test"}.get(number % 6, ",train") * splits
            rows.append(f"clip{number},The {nouns[noun]} is {verbs[verb]} {place}.{split}")
        with FeatureStore.create(folder / "store", spec) as store:
            store.put_many((name, clip, Origin(folder, name)) for name, clip in stored)
        (folder / "captions.csv").write_text("\n".join(rows))
        return ("--captions", folder / "captions.csv", "--features", folder / "store")

    return write


@pytest.fixture
def tiny():
    """A seeded float64 decoder with lively weights, and clips of unequal lengths, padded."""

    def make(seed, words=7, clips=3, **shape):
        torch.manual_seed(seed)
        sizes = Architecture(hidden=6, pathway=5, attention=4, embedding=3, dropout=0, **shape)
        widths = {"appearance": 4, "motion": 7}
        widths = {name: widths[name] for name in get_system(sizes.fusion).select(widths)}
        decoder = LSTMDecoder(sizes, widths, range(words), ["motion"]).double().eval()
        for parameter in decoder.parameters():
            torch.nn.init.normal_(parameter, std=0.7)
        if decoder.lexicon:
            decoder.lexicon.codes.random_(-127, 128)
        channels = {}
        for (name, width), steps in zip(widths.items(), (3, 5), strict=False):
            lengths = torch.randint(1, steps + 1, (clips, 1))
            vectors = torch.randn(clips, steps, width, dtype=torch.float64)  # the padding is junk
            channels[name] = Steps(vectors, torch.arange(steps) < lengths)
        return decoder, channels

    return make
