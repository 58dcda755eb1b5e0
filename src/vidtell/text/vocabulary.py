"""Word-level tokenization, in any script."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import regex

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
    counts: Counter[str] = Counter()
    clip_counts: Counter[str] = Counter()
    mid_sentence: Counter[str] = Counter()  # for each word's usual letter case
    for captions in clips:
        sentences = [split_words(caption) for caption in captions]
        lowered = [word.lower() for words in sentences for word in words]
        counts.update(lowered)
        clip_counts.update(set(lowered))
        mid_sentence.update(word for words in sentences for word in words[1:])
    spellings = defaultdict(list)
    for word, _ in mid_sentence.most_common():
        spellings[word.lower()].append(word)
    kept = sorted((w for w in counts if clip_counts[w] >= min_clips), key=lambda w: (-counts[w], w))
    return [(spellings[word] or [word])[0] for word in kept], clip_counts


class Vocabulary:
    """A `Tokenizer` of whole words, commonest first. Case is ignored; each has its usual one."""

    bos = eos = 0
    unknown = 1

    def __init__(self, words: Sequence[str]) -> None:
        self.entries: Sequence[str] = tuple(words)
        self.tokens: Sequence[str] = ("<end>", "<unknown>", *words)
        self.banned: Sequence[int] = [self.unknown]
        self.openers: Sequence[int] = []
        self.repeatable: Sequence[int] = [i for i, w in enumerate(self.tokens) if is_unspaced(w)]
        self._ids = {word.lower(): token for token, word in enumerate(self.tokens)}

    def __len__(self) -> int:
        return len(self.tokens)

    def find(self, word: str) -> int | None:
        return self._ids.get(word.lower())

    def encode(self, sentence: str, max_tokens: int) -> list[int]:
        tokens = [self._ids.get(word.lower(), self.unknown) for word in split_words(sentence)]
        return [*tokens, self.eos] if len(tokens) <= max_tokens else tokens[:max_tokens]

    def words(self, tokens: Sequence[int]) -> list[tuple[str, range]]:
        return [(self.tokens[token], range(i, i + 1)) for i, token in enumerate(tokens)]

    def decode(self, tokens: Sequence[int]) -> str:
        return to_sentence([self.tokens[token] for token in tokens])
