"""What search, sampling, training and explanation need of a decoder."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

from torch import Tensor, nn

from vidtell.nn.attention import Steps
from vidtell.nn.decoder import DecoderOutput, Dropout, Memory
from vidtell.nn.lexicon import Lexicon
from vidtell.nn.prefix_tree import PrefixTree
from vidtell.nn.registry import System


class Decoder(Protocol):
    """An autoregressive decoder. `nn.decoder.FusionDecoder` supplies attention and fusion.

    A row is one hypothesis or prefix of one clip. The state's type is the decoder's own.
    """

    system: System
    lexicon: Lexicon | None
    styles: nn.Parameter | None

    @property
    def patched(self) -> bool: ...

    def parameters(self) -> Iterator[nn.Parameter]: ...

    def token_tables(self) -> list[Tensor]:
        """The parameters that have a row for each token, which grow with the vocabulary."""

    def initialise_tokens(self, tokens: Sequence[int], text_vectors: Tensor) -> None:
        """Let a new decoder start from the text towers' (tokens, width) vectors."""

    def encode(self, inputs: Mapping[str, Steps], styles: Sequence[int] = (0,)) -> Memory:
        """Prepare a batch of clips. `styles` has an index for each clip, or one for all."""

    def step(
        self, memory: Memory, state: Any, parents: Tensor, clips: Tensor, tokens: Tensor
    ) -> tuple[Tensor, Any]:
        """Extend the rows `parents` of `state` by `tokens`: (rows, vocabulary) logits, new state.

        `memory.initial_state` has a row for each clip.
        """

    def __call__(self, memory: Memory, tree: PrefixTree, dropout: Dropout = ...) -> DecoderOutput:
        """Teacher forcing: the output at every node of the tree."""

    def logits(self, memory: Memory, output: DecoderOutput, among: Tensor | None = None) -> Tensor:
        """(rows, vocabulary) logits, or only the columns of the tokens in `among`."""
