"""Fitting the word predictor, which takes a small share of the decoder's training time."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from vidtell.nn.lexicon import Lexicon
from vidtell.nn.word_predictor import WordPredictor
from vidtell.progress import Reporter
from vidtell.training.dataset import Dataset

_RATE, _MATCH_RATE = 1.5e-3, 0.02
_MAX_BATCH = 128


def fit_word_predictor(
    predictor: WordPredictor,
    lexicon: Lexicon,
    dataset: Dataset,
    clips: Sequence[str],
    epochs: float,
    report: Reporter,
) -> None:
    """Continue from its weights, or initialise them if they are all zero."""
    device, statistics = predictor.idf.device, dataset.rewards.statistics
    size = min(max(len(clips) // 12, 8), _MAX_BATCH)
    predictor.idf.copy_(torch.tensor(statistics.idf))

    def targets(batch: Sequence[str]) -> Tensor:
        cells = [(n, *item) for n, clip in enumerate(batch) for item in statistics.tf(clip).items()]
        table = torch.zeros(len(batch), len(predictor.idf))
        if cells:
            rows, tokens, values = zip(*cells, strict=True)
            table[rows, tokens] = torch.tensor(values)
        return table.to(device)

    if not predictor.hidden.any():
        with torch.no_grad():
            width, inputs = predictor.hidden.shape
            predictor.hidden.normal_(std=(3 * inputs) ** -0.5)
            projection = torch.randn(lexicon.codes.shape[1], width, device=device)
            predictor.vectors.copy_(0.5 * nn.functional.normalize(lexicon.codes @ projection))
            for first in range(0, len(clips), size):
                predictor.word_bias.add_(targets(clips[first : first + size]).sum(0) / len(clips))
            predictor.word_bias.logit_(eps=1e-5)
            predictor.match_weight.fill_(0.35)

    steps = math.ceil(epochs * len(clips) / size)
    groups: list[dict[str, Any]] = [
        {"params": [predictor.hidden, predictor.vectors], "weight_decay": 0.1},
        {"params": [predictor.word_bias]},
        {"params": [predictor.match_weight], "lr": _MATCH_RATE * size / _MAX_BATCH},
    ]
    optimiser = torch.optim.AdamW(groups, _RATE, weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for _ in report.track(range(steps), steps, "Fitting the word predictor"):
        batch = [clips[index] for index in torch.randint(len(clips), (size,)).tolist()]
        means = [channel.mean() for channel in dataset.inputs(batch).values()]
        logits = predictor(means, lexicon.match(means))
        loss = nn.functional.binary_cross_entropy_with_logits(
            logits, targets(batch), reduction="sum"
        )
        optimiser.zero_grad()
        (loss / size).backward()
        optimiser.step()
        schedule.step()
    optimiser.zero_grad()
