"""Words to vectors in a channel's own space, through its backbone's text tower."""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray

from vidtell.backbones.int8 import quantise
from vidtell.backbones.networks import loading
from vidtell.backbones.spec import Channel, Extracted
from vidtell.hardware import Hardware
from vidtell.hub import fetch

_TOKENS = 64
_BATCH = 12


def embed_words(
    channel: Channel, words: Sequence[str], hardware: Hardware
) -> Iterator[NDArray[np.float32]]:
    """Yield a unit vector for each word. The channel must have a text tower."""
    from tokenizers import Tokenizer
    from transformers import AutoModel

    channel = cast(Extracted, channel)
    (folder,) = fetch([(channel.backbone, channel.revision)], (*channel.files, "tokenizer.json"))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(_TOKENS)
    # X-CLIP's tower only looks back. SigLIP's reads the last of exactly 64 places, padded with its
    # END, and so is the one that is worth quantising.
    siglip = channel.network != "xclip"
    tokenizer.enable_padding(length=_TOKENS if siglip else None, pad_id=1)
    with loading(folder):
        model = AutoModel.from_pretrained(folder)
    model.to(hardware.device, hardware.dtype)
    if siglip and hardware.precision == "int8":
        quantise(model.text_model.encoder)
    for first in range(0, len(words), _BATCH):
        tokens = [word.ids for word in tokenizer.encode_batch(words[first : first + _BATCH])]
        with torch.inference_mode():
            output = model.get_text_features(input_ids=torch.tensor(tokens, device=hardware.device))
        yield from torch.nn.functional.normalize(output.pooler_output.float()).cpu().numpy()
