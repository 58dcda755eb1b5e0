"""The frozen language model's states for the training captions, computed once and kept on disk."""

import hashlib
from collections import defaultdict
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from vidtell import workers
from vidtell.backbones.spec import KEYFRAME
from vidtell.files import atomic_path
from vidtell.nn.prefix_cache import NO_PARENT, PrefixCache
from vidtell.nn.pretrained import PROMPT, PretrainedDecoder
from vidtell.progress import Reporter
from vidtell.training.dataset import model_sentences
from vidtell.training.parallel import all_reduce
from vidtell.training.trainer import Trainer

_HARD_NEGATIVES = 6


class StateStore:
    """A file for each key frame, named by its content. It takes about 2 kB for each token."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def restore(self, keyframe: Tensor, cache: PrefixCache) -> None:
        if (path := self._path(keyframe)).exists():
            stored = load_file(path)
            edges = map(tuple, stored["edges"].tolist())
            cache.nodes = {edge: node for node, edge in enumerate(edges)}
            cache.hidden, cache.likely = stored["hidden"], stored["likely"].long()

    @torch.no_grad()
    def fill(self, trainer: Trainer, report: Reporter) -> None:
        """Add what is missing, and have the decoders read from here. Workers share the clips."""
        model, features, team = trainer.model, trainer.corpus.features, workers.current()
        decoder, averaged = model.decoder, trainer.averaged.decoder
        assert isinstance(decoder, PretrainedDecoder) and isinstance(averaged, PretrainedDecoder)
        decoder.restore = averaged.restore = self.restore
        sentences = defaultdict(list, model_sentences(model, trainer.corpus.validation))
        for example in trainer.dataset.examples:
            sentences[example.clip] += map(list, example.sentences)
        self._folder.mkdir(parents=True, exist_ok=True)
        clips = list(sentences)[team.rank :: team.count]
        for clip in report.track(clips, len(clips), "Reading the captions"):
            keyframe = torch.from_numpy(features[clip].tracks[KEYFRAME].vectors[0]).float()
            keyframe = keyframe.to(model.device)
            cache = decoder.new_cache(keyframe)
            for sentence in sentences[clip]:
                node = NO_PARENT
                for token in (model.tokenizer.bos, *sentence[:-1]):
                    node = cache.child(node, token)
            if len(cache.hidden) == len(cache.nodes):
                continue
            hidden = cache.states(range(len(cache.nodes)))
            likely = decoder.language_model.logits(hidden).topk(_HARD_NEGATIVES).indices
            edges = torch.tensor(list(cache.nodes), dtype=torch.int32)
            tensors = {"edges": edges, "hidden": hidden.half().cpu(), "likely": likely.int().cpu()}
            with atomic_path(self._path(keyframe)) as temporary:
                temporary.write_bytes(save(tensors))
        decoder.language_model.close()
        all_reduce([torch.zeros(1, device=model.device)])  # wait for the other workers

    def _path(self, keyframe: Tensor) -> Path:
        digest = hashlib.sha256(PROMPT.encode() + keyframe.cpu().numpy().tobytes())
        return self._folder / f"{digest.hexdigest()[:32]}.safetensors"
