"""A model's tensors under the names that format 1 stores, and the checks that find damage."""

import zlib
from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from vidtell.errors import VidtellError
from vidtell.files import atomic_path
from vidtell.model.model import Model
from vidtell.text.word_classes import content_tokens

_STORED_NAMES = {
    "word_predictor.idf": "forecast.rarity",
    "word_predictor.match_weight": "forecast.trust",
    "word_predictor.": "forecast.",
    "lexicon.match_weight": "lexicon.trust",
}


def stored_tensors(model: Model) -> dict[str, Tensor]:
    return {_stored_name(name): tensor for name, tensor in model.state_dict().items()}


def load_tensors(model: Model, stored: Mapping[str, Tensor]) -> None:
    names = {_stored_name(name): name for name in model.state_dict()}
    model.load_state_dict({names.get(name, name): tensor for name, tensor in stored.items()})


def write_weights(model: Model, path: Path) -> None:
    """Parameters are stored as float16, which halves the file."""
    parameters = {_stored_name(name) for name, _ in model.named_parameters()}
    tensors = {
        name: (tensor.half() if name in parameters else tensor).cpu().contiguous()
        for name, tensor in stored_tensors(model).items()
    }
    with atomic_path(path) as temporary:
        temporary.write_bytes(save(tensors, {"crc32": checksum(tensors)}))


def read_weights(model: Model, path: Path) -> None:
    try:
        with safe_open(path, "pt") as file:
            expected = (file.metadata() or {}).get("crc32")
        tensors = load_file(path)
        load_tensors(model, tensors)
    except (SafetensorError, RuntimeError) as error:
        raise VidtellError(f"{path}: damaged, or from another model") from error
    if checksum(tensors) != expected if expected else _has_holes(model):
        raise VidtellError(f"{path}: damaged; copy or download it again")


def checksum(tensors: Mapping[str, Tensor]) -> str:
    crc = 0
    for name in sorted(tensors):
        crc = zlib.crc32(tensors[name].cpu().numpy().tobytes(), crc)
    return f"{crc:08x}"


def _has_holes(model: Model) -> bool:
    """For a file without a checksum: whether there are zeros where training leaves none."""
    trained = [p for p in model.decoder.parameters() if p is not model.decoder.styles]
    if (predictor := model.word_predictor) and predictor.idf.any():
        trained += predictor.parameters()
    tensors: list[Tensor] = [*trained, *(b for b in model.standardisers.buffers() if not b.ndim)]
    if (lexicon := model.decoder.lexicon) and len(content := content_tokens(model.tokenizer)) > 1:
        tensors.append(lexicon.codes[lexicon.rows[content]])
    return not all(t.isfinite().all() and (t.any(-1) if t.ndim else t).all() for t in tensors)


def _stored_name(name: str) -> str:
    for ours, stored in _STORED_NAMES.items():
        name = name.replace(ours, stored)
    return name
