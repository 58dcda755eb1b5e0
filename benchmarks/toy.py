"""Small real videos, a tiny backbone and an untrained model, for runs that must be cheap."""

from pathlib import Path

import av
import numpy as np
import torch
import transformers

from vidtell.architecture import Architecture, Search
from vidtell.backbones.choice import FeatureChoice
from vidtell.model.folder import save_model
from vidtell.model.model import Model
from vidtell.text.vocabulary import Vocabulary

WORDS = ["a", "cat", "dog", "man", "robot", "runs", "jumps", "eats", "sleeps", "red", "blue"]


def write_video(path: Path, seed: int, shots: int = 1) -> Path:
    """Each shot is four seconds of its own coloured blocks."""
    random = np.random.default_rng(seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream("mpeg4", rate=5)
        stream.codec_context.width = stream.codec_context.height = 48
        for _ in range(shots):
            blocks = random.integers(0, 128, (3, 3, 3)) + random.integers(0, 128, 3)
            picture = blocks.astype(np.uint8).repeat(16, 0).repeat(16, 1)
            for _ in range(20):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    return path


def write_backbone(folder: Path) -> Path:
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = transformers.ViTConfig(
        **sizes, num_hidden_layers=1, image_size=32, initializer_range=1.0
    )
    transformers.logging.disable_progress_bar()
    transformers.ViTModel(config).save_pretrained(folder)
    transformers.ViTImageProcessorPil(size=32).save_pretrained(folder)
    return folder


def write_model(folder: Path, backbone: Path, seed: int = 0) -> Path:
    """Its captions are nonsense that differs from one picture to another."""
    features = FeatureChoice(appearance=str(backbone), motion="none").resolve()
    sizes = Architecture(fusion="appearance", hidden=16, pathway=16, attention=8, embedding=16)
    model = Model(sizes, Search(beam=2, max_words=5), features, Vocabulary(WORDS))
    torch.manual_seed(seed)
    for weights in model.decoder.parameters():
        torch.nn.init.normal_(weights, std=0.5)
    folder.mkdir(parents=True)
    save_model(model, folder)
    return folder
