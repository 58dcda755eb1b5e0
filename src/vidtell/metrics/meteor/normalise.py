"""METEOR's own splitting of text, which it applies on top of the COCO tokens."""

import re
from itertools import pairwise

from vidtell.limits import check_lengths
from vidtell.messages import quoted

_LETTER = "A-Za-zÀ-ÖØ-öø-ž\u0400-\u0527\u1d00-\u1d7f\ua640-\ua66e\ua67e-\ua697"
_ALNUM = f"{_LETTER}0-9"
_DOTS = "\ue000"  # stands for each dot of a run, which the rules for full stops must not see

# Matches do not overlap, as in METEOR, so a pass can miss a neighbour: "a-b-c" is "a b-c".
_MARKS = re.compile(rf"[^{_ALNUM}\s.'`,‘’-]", re.ASCII)
_PASSES = [
    ("([^0-9]),([^0-9])", r"\1 , \2"),
    ("([0-9]),([^0-9])", r"\1 , \2"),
    ("([^0-9]),([0-9])", r"\1 , \2"),
    ("[`‘’]", "'"),
    ("[“”]|''", ' " '),
    ("–", "-"),
    ("--", "-"),
    (f"([{_ALNUM}.])-([{_ALNUM}])", r"\1 \2"),
    (f"([^{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
    (f"([^{_ALNUM}])'([{_LETTER}])", r"\1 ' \2"),
    (f"([{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
    (f"([{_LETTER}])'([{_LETTER}])", r"\1 '\2"),
    ("([0-9])'(s)", r"\1 '\2"),
]
_PLAIN = re.compile("[a-z0-9 ]*")
_WORD = re.compile("[^ \t\xa0\u2000-\u200a\u202f\u205f\u3000]+")


def normalise(tokens: str) -> list[str]:
    """Split a tokenized caption into the words that METEOR aligns."""
    if _PLAIN.fullmatch(tokens):
        return tokens.split()
    text = _MARKS.sub(r" \g<0> ", f" {tokens} ")
    text = re.sub(r"\.{2,}", lambda run: f" {_DOTS * len(run[0])} ", text)
    for pattern, replacement in _PASSES:
        text = re.sub(pattern, replacement, text)
    words = [*filter(None, text.split(" ")), ""]
    text = " ".join(_full_stop(word, following) for word, following in pairwise(words))
    words = _WORD.findall(text.replace(_DOTS, "."))
    check_lengths([" ".join(words)], f"{quoted(tokens)}, as METEOR splits it")
    return words


def _full_stop(word: str, following: str) -> str:
    """Delete an acronym's dots, and split off a dot that seems to end a sentence."""
    rest = word[:-1]
    if not (rest and word.endswith(".")):
        return word
    if "." in rest and re.search(f"[{_LETTER}]", rest):
        return rest.replace(".", "")
    first = following[:1]
    if "a" <= first <= "z" or rest in ("v", "vs", "rev") or (rest == "pp" and "0" <= first <= "9"):
        return word
    return f"{rest} ."
