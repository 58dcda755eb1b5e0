"""Saying "person" where the decoder is split between "man" and "woman"."""

import torch
from torch import Tensor

from vidtell.text.tokenizer import Tokenizer

_MALE = {"man": "person", "guy": "person", "boy": "child", "men": "people", "boys": "children"}
_FEMALE = {"woman": "person", "lady": "person", "girl": "person"}
_FEMALE |= {"women": "people", "ladies": "people", "girls": "people"}
_SURE = 0.8  # the share of the probability of both genders that one must have


class Hedge:
    """Replaces a chosen gendered noun by its neutral one, before the sentence goes on."""

    def __init__(self, tokenizer: Tokenizer, device: torch.device) -> None:
        self._neutral = torch.arange(len(tokenizer), device=device)
        self._genders = []
        for nouns in (_MALE, _FEMALE):
            found = [(tokenizer.find(noun), tokenizer.find(other)) for noun, other in nouns.items()]
            pairs = torch.tensor([p for p in found if None not in p], device=device).long()
            gendered, neutral = pairs.view(-1, 2).T
            self._neutral[gendered] = neutral
            self._genders.append(gendered)

    def __call__(self, logits: Tensor, tokens: Tensor) -> Tensor:
        """(rows, vocabulary) logits and the (rows,) tokens chosen from them, to new tokens."""
        male, female = (logits[:, nouns].logsumexp(dim=1) for nouns in self._genders)
        margin = torch.where(torch.isin(tokens, self._genders[0]), male - female, female - male)
        return torch.where(margin.sigmoid() < _SURE, self._neutral[tokens], tokens)
