"""Sentences to vectors in a channel's own space, through its backbone's text tower."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from vidtell.errors import VidtellError
from vidtell.features.hub import fetch
from vidtell.features.int8 import quantise
from vidtell.features.networks import loading
from vidtell.features.spec import SIGLIP, XCLIP, Channel, Extracted
from vidtell.hardware import Hardware, keep_freed_memory

_TOKENS = 64  # SigLIP reads the last place, so it needs exactly this many, padded with its END
_PADDING = 1
_BATCH = 12


def embed_texts(
    channel: Channel, texts: Sequence[str], hardware: Hardware
) -> Iterator[NDArray[np.float32]]:
    """Yield a unit vector for each text, of which only the first 64 tokens count."""
    from tokenizers import Tokenizer
    from transformers import AutoModel

    known = (SIGLIP.backbone, XCLIP.backbone)
    if not isinstance(channel, Extracted) or channel.backbone not in known:
        raise VidtellError(f"{channel.label} has no text tower, so it cannot learn from text alone")
    (folder,) = fetch([(channel.backbone, channel.revision)], (*channel.files, "tokenizer.json"))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(_TOKENS)
    tokenizer.enable_padding(length=_TOKENS, pad_id=_PADDING)
    with loading(folder):
        model = AutoModel.from_pretrained(folder)
    model.to(hardware.device, hardware.dtype)
    if hardware.precision == "int8":
        quantise(model.text_model.encoder)
    keep_freed_memory()
    for first in range(0, len(texts), _BATCH):
        tokens = [text.ids for text in tokenizer.encode_batch(texts[first : first + _BATCH])]
        with torch.inference_mode():
            output = model.get_text_features(input_ids=torch.tensor(tokens, device=hardware.device))
        yield from torch.nn.functional.normalize(output.pooler_output.float()).cpu().numpy()
