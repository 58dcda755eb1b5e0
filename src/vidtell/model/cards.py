"""Frames that show no scene: the captions that `recipes/cards.py` teaches, and reading slides."""

import math
import re

from vidtell.nn.prefix_cache import NO_PARENT, PrefixCache
from vidtell.text.subwords import Subwords

CARD = re.compile(
    r"A (?:blank \w+ screen|screen of static noise|test pattern with colored bars"
    r"|(?P<written>slide|title card) with text)\."
)
_MAX_TOKENS = 24


def read_out(kind: str, cache: PrefixCache, tokenizer: Subwords) -> tuple[list[int], float]:
    """A caption that quotes the main text, and its probability: 0 if the quotation never ends.

    The language model completes it alone, and may use any token, as names are read, not guessed.
    """
    verb = "titled" if kind == "slide" else "that reads"
    tokens, log_prob, node = tokenizer.ids(f' A {kind} {verb} "'), 0.0, NO_PARENT
    start = len(tokens)
    for token in (tokenizer.bos, *tokens):
        node = cache.child(node, token)
    while len(tokens) < start + _MAX_TOKENS:
        log_probs = cache.model.logits(cache.states([node]))[0].log_softmax(dim=0)
        token = int(log_probs.argmax())
        if token in tokenizer.quotes:
            closed = log_prob + float(log_probs[tokenizer.quotes].logsumexp(dim=0))
            return [*tokens, *tokenizer.ids('"')], math.exp(closed) * (len(tokens) > start)
        tokens.append(token)
        log_prob, node = log_prob + float(log_probs[token]), cache.child(node, token)
    return tokens, 0.0
