"""METEOR's own splitting of text, which it applies on top of the COCO tokens."""

import re
from itertools import pairwise

_LETTER = "A-Za-zÀ-ÖØ-öø-ž\u0400-\u0527\u1d00-\u1d7f\ua640-\ua66e\ua67e-\ua697"
_ALNUM = f"{_LETTER}0-9"
_DOTS = "\ue000"  # stands for each dot of a run, which the rules for full stops must not see

# A neighbour is part of a match, so it is not seen again in the same pass: "a-b-c" is "a b-c".
_MARKS = re.compile(rf"[^{_ALNUM}\s.'`,‘’-]", re.ASCII)
_DOT_RUN = re.compile(r"\.{2,}")
_PASSES = [
    (trigger, re.compile(pattern), replacement)
    for trigger, pattern, replacement in [
        (",", "([^0-9]),([^0-9])", r"\1 , \2"),
        (",", "([0-9]),([^0-9])", r"\1 , \2"),
        (",", "([^0-9]),([0-9])", r"\1 , \2"),
        ("", "[`‘’]", "'"),
        ("", "[“”]|''", ' " '),
        ("–", "–", "-"),
        ("--", "--", "-"),
        ("-", f"([{_ALNUM}.])-([{_ALNUM}])", r"\1 \2"),
        ("'", f"([^{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
        ("'", f"([^{_ALNUM}])'([{_LETTER}])", r"\1 ' \2"),
        ("'", f"([{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
        ("'", f"([{_LETTER}])'([{_LETTER}])", r"\1 '\2"),
        ("'", "([0-9])'(s)", r"\1 '\2"),
    ]
]
_PLAIN = re.compile("[a-z0-9 ]*")
_ANY_LETTER = re.compile(f"[{_LETTER}]")
_WORD = re.compile("[^ \t\xa0\u2000-\u200a\u202f\u205f\u3000]+")


def normalise(tokens: str) -> list[str]:
    """Split a tokenized caption into the words that METEOR aligns."""
    if _PLAIN.fullmatch(tokens):
        return tokens.split()
    text = _MARKS.sub(r" \g<0> ", f" {tokens} ")
    text = _DOT_RUN.sub(lambda run: f" {_DOTS * len(run[0])} ", text)
    for trigger, pattern, replacement in _PASSES:
        if trigger in text:
            text = pattern.sub(replacement, text)
    if "." in text:
        words = [*filter(None, text.split(" ")), ""]
        text = " ".join(_full_stop(word, following) for word, following in pairwise(words))
    return _WORD.findall(text.replace(_DOTS, "."))


def _full_stop(word: str, following: str) -> str:
    """Delete an acronym's dots, and split off a dot that seems to end a sentence."""
    rest = word[:-1]
    if not (rest and word.endswith(".")):
        return word
    if "." in rest and _ANY_LETTER.search(rest):
        return rest.replace(".", "")
    first = following[:1]
    if "a" <= first <= "z" or rest in ("v", "vs", "rev") or (rest == "pp" and "0" <= first <= "9"):
        return word
    return f"{rest} ."
