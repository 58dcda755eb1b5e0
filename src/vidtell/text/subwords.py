"""A pretrained language model's byte-pair tokenizer, with a list of the words of our captions."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import tokenizers

from vidtell.text.vocabulary import is_unspaced

_SPACE = "Ġ"  # how a byte-level tokenizer spells a leading space
_PLAIN = re.compile(rf"{_SPACE}?[a-z]+|{_SPACE}?[A-Z]{{2,4}}|'s|[-,.\d{_SPACE}]")


class Subwords:
    """A `Tokenizer` in which a caption follows the prompt's colon, and its full stop is its EOS.

    `entries` are words, commonest first. The first token of each stands for it in the lexicon.
    Tokens that could spell a name, markup or another script are banned, unless an entry needs them.
    """

    def __init__(self, file: Path, entries: Sequence[str]) -> None:
        self._bpe = tokenizers.Tokenizer.from_file(str(file))
        self._bpe.no_padding()
        vocabulary = self._bpe.get_vocab()
        self.bos, self.eos, self._inner_stop = (vocabulary[t] for t in (":", ".", f"{_SPACE}."))
        self.entries: Sequence[str] = tuple(entries)
        self.repeatable: Sequence[int] = [vocabulary[digit] for digit in "0123456789"]
        self._starts = {token for text, token in vocabulary.items() if text.startswith(_SPACE)}
        self._starts.remove(self._inner_stop)
        self.quotes = [token for text, token in vocabulary.items() if re.match('[.,]?"', text)]
        """The tokens that close a quotation."""
        tokens = [""] * len(vocabulary)
        self._ids: dict[str, int] = {}
        spellings = self._bpe.encode_batch(
            [f" {word}" for word in entries], add_special_tokens=False
        )
        for word, spelling in sorted(zip(entries, spellings, strict=True), key=lambda w: len(w[1])):
            whole = len(spelling) == 1
            # A short first token, such as " z" of "zucchini", begins too many other words.
            if not tokens[spelling.ids[0]] and (whole or len(spelling.tokens[0]) > 3):
                tokens[spelling.ids[0]] = word
                self._ids.setdefault(word.lower(), spelling.ids[0])
        self.tokens: Sequence[str] = tokens
        needed = {token for spelling in spellings for token in spelling.ids}
        if self.eos in needed:
            needed.add(self._inner_stop)
        capitals = {
            vocabulary.get(_SPACE + word.capitalize(), self.eos) for word in ("a", *entries)
        }
        self.openers: Sequence[int] = sorted(capitals - needed - {self.eos})
        allowed = needed | capitals | {*self.ids(" SUV T-shirt")}  # each starts with a lone capital
        self.banned: Sequence[int] = sorted(
            token
            for text, token in vocabulary.items()
            if token not in allowed and not _PLAIN.fullmatch(text)
        )

    def ban(self, words: Iterable[str]) -> None:
        """Never generate those of these words that are one token, with a capital or without."""
        spellings = (self.ids(f" {form}") for w in words for form in (w.lower(), w.capitalize()))
        self.banned = sorted({*self.banned, *(ids[0] for ids in spellings if len(ids) == 1)})

    def unspeakable(self, sentences: Iterable[str]) -> list[str]:
        """The words, as they are written, that would have to be entries for these to be said."""
        banned, openers, found = set(self.banned), set(self.openers), set()
        for sentence in sentences:
            tokens = self.encode(sentence, len(sentence.encode()) + 1)[:-1]
            faults = [t in banned or (i and t in openers) for i, t in enumerate(tokens)]
            found |= {w for w, span in self.words(tokens) if any(faults[i] for i in span)}
        return sorted(found)

    def __len__(self) -> int:
        return len(self.tokens)

    def find(self, word: str) -> int | None:
        return self._ids.get(word.lower())

    def ids(self, text: str) -> list[int]:
        """The tokens of the text as it stands, special ones included."""
        ids: list[int] = self._bpe.encode(text, add_special_tokens=False).ids
        return ids

    def encode(self, sentence: str, max_tokens: int) -> list[int]:
        text = " ".join(sentence.replace("<", "< ").split()).rstrip(" .!。")  # no special tokens
        ids = self.ids(f" {text[:1].upper()}{text[1:]}")
        ids = [self._inner_stop if token == self.eos else token for token in ids]
        return [*ids, self.eos] if len(ids) <= max_tokens else ids[:max_tokens]

    def words(self, tokens: Sequence[int]) -> list[tuple[str, range]]:
        edges = [i for i, token in enumerate(tokens) if not i or token in self._starts]
        edges.append(len(tokens))
        words = [(self._text(tokens[a:b]), range(a, b)) for a, b in pairwise(edges)]
        return [(w if span.start else w[:1].upper() + w[1:], span) for w, span in words]

    def decode(self, tokens: Sequence[int]) -> str:
        text = " ".join(word for word, _ in self.words(tokens) if word)
        return text if is_unspaced(text[-1:]) else f"{text}."

    def _text(self, tokens: Sequence[int]) -> str:
        text: str = self._bpe.decode([self.eos if t == self._inner_stop else t for t in tokens])
        return text.replace("\ufffd", "").strip()
