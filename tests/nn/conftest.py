import pytest
import torch

from vidtell.architecture import Architecture
from vidtell.nn import Decoder
from vidtell.nn.attention import Steps


@pytest.fixture
def tiny():
    """A seeded float64 decoder with lively weights, and clips of unequal lengths, padded."""

    def make(seed, words=7, clips=3, **shape):
        torch.manual_seed(seed)
        sizes = Architecture(hidden=6, pathway=5, attention=4, embedding=3, dropout=0, **shape)
        widths = {"appearance": 4, "motion": 7}
        widths = {name: widths[name] for name in sizes.channels(widths)}
        decoder = Decoder(sizes, widths, words, ["motion"]).double().eval()
        for parameter in decoder.parameters():
            torch.nn.init.normal_(parameter, std=0.7)
        if decoder.lexicon:
            decoder.lexicon.codes.random_(-127, 128)
        channels = []
        for width, steps in zip(widths.values(), (3, 5), strict=False):
            lengths = torch.randint(1, steps + 1, (clips, 1))
            vectors = torch.randn(clips, steps, width, dtype=torch.float64)  # the padding is junk
            channels.append(Steps(vectors, torch.arange(steps) < lengths))
        return decoder, channels

    return make
