"""Fitting the forecast, which takes a small share of the time that the decoder does."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import nn

from vidtell.nn.attention import Steps
from vidtell.nn.lexicon import Lexicon
from vidtell.nn.word_predictor import Forecast
from vidtell.progress import Reporter
from vidtell.training.evidence import Evidence

_RATE, _TRUST_RATE = 1.5e-3, 0.02
_LARGEST_BATCH = 128


def fit_forecast(
    forecast: Forecast,
    lexicon: Lexicon,
    evidence: Evidence,
    clips: Sequence[str],
    channels_of: Callable[[Sequence[str]], list[Steps]],
    epochs: float,
    report: Reporter,
) -> None:
    """Go on from its weights, or start them if they are all zero."""
    device = forecast.trust.device
    size = min(max(len(clips) // 12, 8), _LARGEST_BATCH)
    forecast.rarity.copy_(torch.tensor(evidence.rarity))

    def targets(some: Sequence[str]) -> torch.Tensor:
        cells = [(n, *item) for n, clip in enumerate(some) for item in evidence.roots(clip).items()]
        table = torch.zeros(len(some), len(forecast.rarity))
        if cells:
            rows, words, roots = zip(*cells, strict=True)
            table[rows, words] = torch.tensor(roots)
        return table.to(device)

    if not forecast.hidden.any():
        with torch.no_grad():
            width, inputs = forecast.hidden.shape
            forecast.hidden.normal_(std=(3 * inputs) ** -0.5)
            mixing = torch.randn(lexicon.codes.shape[1], width, device=device)
            forecast.vectors.copy_(0.5 * nn.functional.normalize(lexicon.codes @ mixing))
            for first in range(0, len(clips), size):
                forecast.word_bias.add_(targets(clips[first : first + size]).sum(0) / len(clips))
            forecast.word_bias.logit_(eps=1e-5)
            forecast.trust.fill_(0.35)

    steps = math.ceil(epochs * len(clips) / size)
    groups: list[dict[str, Any]] = [
        {"params": [forecast.hidden, forecast.vectors], "weight_decay": 0.1},
        {"params": [forecast.word_bias]},
        {"params": [forecast.trust], "lr": _TRUST_RATE * size / _LARGEST_BATCH},
    ]
    optimiser = torch.optim.AdamW(groups, _RATE, weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for _ in report.track(range(steps), steps, "Fitting the forecast"):
        some = [clips[number] for number in torch.randint(len(clips), (size,)).tolist()]
        means = [channel.mean() for channel in channels_of(some)]
        logits = forecast(means, lexicon.match(means))
        loss = nn.functional.binary_cross_entropy_with_logits(
            logits, targets(some), reduction="sum"
        )
        optimiser.zero_grad()
        (loss / size).backward()
        optimiser.step()
        schedule.step()
    optimiser.zero_grad()
