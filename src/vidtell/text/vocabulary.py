"""Sentences to numbered words and back, in any script."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import regex

END, UNKNOWN = 0, 1
"""The two numbers that are not words. END also stands before the first word."""
_MARKERS = ("<end>", "<unknown>")

# Scripts written without spaces are taken a character at a time.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTERS = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--{_UNSPACED}]+"
_WORD = regex.compile(
    rf"(?=[\p{{L}}\p{{N}}])(?:{_UNSPACED}\p{{M}}*"
    rf"|{_LETTERS}(?:(?:['&/_-]|(?<=\d)[.,:](?=\d)){_LETTERS})*%?)",
    regex.VERSION1,
)
_IS_UNSPACED = regex.compile(_UNSPACED)


def split_words(sentence: str) -> list[str]:
    """The words of a sentence, without its punctuation."""
    words: list[str] = _WORD.findall(unicodedata.normalize("NFC", sentence).replace("’", "'"))
    return words


def is_unspaced(word: str) -> bool:
    return bool(_IS_UNSPACED.match(word))


def spaced(sentence: str) -> str:
    """With spaces round the characters of scripts that have none, so that n-grams can match."""
    return _IS_UNSPACED.sub(r" \g<0> ", sentence)


def to_sentence(words: Sequence[str]) -> str:
    """Join words, with a capital and a full stop where the script has capitals."""
    text = ""
    for previous, word in zip(("", *words), words, strict=False):
        joined = not previous or is_unspaced(previous) or is_unspaced(word)
        text += word if joined else f" {word}"
    cased = text.lower() != text.upper() and not any(map(is_unspaced, words))
    return f"{text[0].title()}{text[1:]}." if cased else text


def common_words(clips: Iterable[Iterable[str]], min_clips: int) -> tuple[list[str], Counter[str]]:
    """The words of `min_clips` clips or more, commonest first; and how many clips use each word."""
    uses: Counter[str] = Counter()
    spread: Counter[str] = Counter()
    inner: Counter[str] = Counter()  # a sentence's first capital says nothing of the word
    for captions in clips:
        sentences = [split_words(caption) for caption in captions]
        lowered = [word.lower() for words in sentences for word in words]
        uses.update(lowered)
        spread.update(set(lowered))
        inner.update(word for words in sentences for word in words[1:])
    spellings = defaultdict(list)
    for word, _ in inner.most_common():
        spellings[word.lower()].append(word)
    kept = sorted((w for w in uses if spread[w] >= min_clips), key=lambda w: (-uses[w], w))
    return [(spellings[word] or [word])[0] for word in kept], spread


class Vocabulary:
    """Words numbered from the commonest. Case is ignored, and each word has its usual spelling."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = (*_MARKERS, *words)
        self._numbers = {word.lower(): number for number, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)

    @property
    def entries(self) -> Sequence[str]:
        """The real words, as the constructor takes them."""
        return self.words[len(_MARKERS) :]

    def number(self, word: str) -> int:
        return self._numbers.get(word.lower(), UNKNOWN)

    def encode(self, sentence: str, max_words: int) -> list[int]:
        """Word numbers and END. A longer sentence is cut, and is not taught to end there."""
        numbers = [self.number(word) for word in split_words(sentence)]
        return [*numbers, END] if len(numbers) <= max_words else numbers[:max_words]
