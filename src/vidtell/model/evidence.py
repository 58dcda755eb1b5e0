"""A clip's candidate captions, each with the evidence for it that a `Checker` weighs."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from torch import Tensor

from vidtell.generation.candidates import Draw
from vidtell.nn.decoder import Memory
from vidtell.nn.prefix_tree import build_prefix_tree
from vidtell.nn.pretrained import PretrainedDecoder
from vidtell.options import Style
from vidtell.text.tokenizer import Tokenizer
from vidtell.text.word_classes import content_stems

VOICES: dict[str, tuple[Style, float]] = {
    "detailed": ("detailed", 1.0),
    "brief": ("brief", 1.0),
    "base": ("detailed", 0.0),
    "half": ("detailed", 0.5),
}
"""The distributions that candidates come from: a style, and the strength of the trained head."""

_MAY_END = -2.0  # a draw may be cut short wherever a voice gives EOS this log-probability

Evidence = dict[str, float]
Matcher = Callable[[Sequence[str]], Mapping[str, Tensor]]
"""For each channel with a text tower, how well these sentences match the clip."""


class Candidate(NamedTuple):
    tokens: list[int]  # without EOS
    text: str
    evidence: Evidence


def weigh(weights: Mapping[str, float], evidence: Evidence) -> float:
    return weights.get("bias", 0) + sum(weights.get(n, 0) * x for n, x in evidence.items())


def gather_evidence(
    decoder: PretrainedDecoder, tokenizer: Tokenizer, memory: Memory, draws: Sequence[Draw]
) -> list[Candidate]:
    """The distinct draws and their shorter forms. `memory` has a row for each of `VOICES`."""
    eos, device = tokenizer.eos, memory.weight.device
    sentences = [[*draw.tokens, eos] for draw in draws]
    tree = build_prefix_tree([sentences] * len(VOICES), tokenizer.bos, device)
    log_probs = decoder.logits(memory, decoder(memory, tree)).log_softmax(dim=1)
    going, ending = (
        log_probs[tree.target_node, tokens]
        .view(len(VOICES), -1)
        .cpu()
        .split([*map(len, sentences)], 1)
        for tokens in (tree.target_token, eos)
    )
    stems = [content_stems(tokenizer.decode(draw.tokens)) for draw in draws]
    votes = Counter(stem for own in stems for stem in own)

    candidates: dict[str, Candidate] = {}
    for draw, goes, ends in zip(draws, going, ending, strict=True):
        whole = len(draw.tokens)
        stops = [span.stop for _, span in tokenizer.words(draw.tokens)]
        cuts = [stop for stop in stops if ends[:, stop].max() > _MAY_END]
        for length in [whole, *cuts] if draw.ended or not cuts else cuts:
            tokens = draw.tokens[:length]
            if (text := tokenizer.decode(tokens)) not in candidates:
                evidence = _likelihoods(goes[:, :length], ends[:, length])
                evidence |= _agreement(content_stems(text), votes, len(draws))
                evidence |= _word_matches(memory, tokens)
                candidates[text] = Candidate(tokens, text, evidence)
    return list(candidates.values())


def _likelihoods(tokens: Tensor, ends: Tensor) -> Evidence:
    """From the (voices, length) log-probabilities of the tokens, and the (voices,) of EOS."""
    evidence = {"length": float(tokens.shape[1])}
    for voice, own, end in zip(VOICES, tokens, ends.tolist(), strict=True):
        evidence[f"{voice}_sum"] = float(own.sum())
        evidence[f"{voice}_mean"] = float(own.mean())
        evidence[f"{voice}_least"] = float(own.min())
        evidence[f"{voice}_end"] = max(end, -8)
    return evidence


def _agreement(stems: set[str], votes: Counter[str], draws: int) -> Evidence:
    """How many of the draws have this candidate's words, and how many of theirs it has."""
    shares = [votes[stem] / draws for stem in stems] or [0]
    return {
        "words": len(stems),
        "agreement_mean": fmean(shares),
        "agreement_least": min(shares),
        "agreement_recall": sum(shares) * draws / max(votes.total(), 1),
    }


def _word_matches(memory: Memory, tokens: Sequence[int]) -> Evidence:
    """How well its words match the clip in the lexicon. An invented thing matches least."""
    if memory.matches is None:
        return {}
    matches = memory.matches[0, :, list(tokens)].mean(dim=0)
    matches = matches[matches != 0] if matches.any() else matches
    return {"lexicon_mean": float(matches.mean()), "lexicon_least": float(matches.min())}


def add_matches(candidates: Sequence[Candidate], match: Matcher) -> None:
    """Add each whole sentence's match with all the frames, which is the dearest evidence."""
    for channel, matches in match([candidate.text for candidate in candidates]).items():
        for candidate, value in zip(candidates, matches.tolist(), strict=True):
            candidate.evidence[f"match_{channel}"] = value
