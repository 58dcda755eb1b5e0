"""TDDF on a frozen vision-language model, whose last hidden state drives attention and the gates.

Only a small head is trained. It adds a residual to that state before the frozen output layer.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vidtell.architecture import Architecture
from vidtell.backbones.language_model import WIDTH, LanguageModel
from vidtell.backbones.spec import KEYFRAME
from vidtell.nn.attention import Steps
from vidtell.nn.decoder import DecoderOutput, Dropout, FusionDecoder, Memory
from vidtell.nn.lexicon import Lexicon
from vidtell.nn.prefix_cache import NO_PARENT, PrefixCache
from vidtell.nn.prefix_tree import PrefixTree
from vidtell.options import STYLES, Style
from vidtell.text.subwords import Subwords
from vidtell.text.word_classes import content_tokens

PROMPT = (
    f"<|im_start|>User:<fake_token_around_image><global-img>{'<image>' * 64}"
    "<fake_token_around_image>Write a short caption of under ten words."
    "<end_of_utterance>\nAssistant"
)


class State(NamedTuple):
    caches: list[PrefixCache]  # one for each clip
    strengths: Tensor  # (clips, styles): each residual's weight; at 0 the language model is alone
    nodes: list[int]  # each row's node in its clip's cache


class PretrainedDecoder(FusionDecoder):
    language_model: LanguageModel
    restore: Callable[[Tensor, PrefixCache], None] | None = None
    """Fills a key frame's new cache with states that were computed before."""

    def __init__(
        self,
        architecture: Architecture,
        widths: Mapping[str, int],
        tokenizer: Subwords,
        text_channels: Collection[str] = (),
    ) -> None:
        super().__init__(architecture, widths, architecture.hidden)
        hidden = architecture.hidden
        self.prompt, self._channels = tokenizer.ids(PROMPT), list(widths)
        self.from_state = nn.Linear(WIDTH, hidden)
        self.readout = nn.Linear(hidden, hidden)
        self.from_video = nn.Linear(self.context_width or sum(widths.values()), hidden, bias=False)
        # Each style has its own residual, as they learn from unlike pictures: a shared one would
        # tell them apart by those. Its last output rescales the state.
        self._style_count = len(STYLES) if architecture.styles else 1
        self.residual = nn.Linear(hidden, self._style_count * (WIDTH + 1))
        for parameter in self.residual.parameters():
            nn.init.zeros_(parameter)
        self.lexicon = None
        if architecture.lexicon:
            words = content_tokens(tokenizer)
            self.lexicon = Lexicon(widths, text_channels, len(tokenizer), hidden, words)
        self.add_styles()

    def state_layers(self) -> list[nn.Linear]:
        return [self.readout, *super().state_layers()]

    def token_tables(self) -> list[Tensor]:
        return []

    def initialise_tokens(self, tokens: Sequence[int], text_vectors: Tensor) -> None:
        """The language model knows its tokens already."""

    def new_cache(self, keyframe: Tensor) -> PrefixCache:
        cache = PrefixCache(self.language_model, self.prompt, keyframe)
        if self.restore:
            self.restore(keyframe, cache)
        return cache

    def encode(self, inputs: Mapping[str, Steps], styles: Sequence[int] = (0,)) -> Memory:
        caches = [self.new_cache(frames[0]) for frames in inputs[KEYFRAME].vectors]
        state = State(
            caches, self._one_hot(styles).expand(len(caches), -1), [NO_PARENT] * len(caches)
        )
        return self.build_memory([inputs[name] for name in self._channels], styles, state)

    def encode_voices(
        self, inputs: Mapping[str, Steps], cache: PrefixCache, voices: Sequence[tuple[Style, float]]
    ) -> Memory:
        """One clip, as a row for each (style, strength). They share the language model's work."""
        count, rows = len(voices), [0] * len(voices)
        styles = [STYLES.index(style) for style, _ in voices]
        strengths = self._one_hot(styles) * self.residual.bias.new_tensor([[s] for _, s in voices])
        return self.build_memory(
            [Steps(inputs[name].vectors[rows], inputs[name].mask[rows]) for name in self._channels],
            styles,
            State([cache] * count, strengths, [NO_PARENT] * count),
        )

    def _one_hot(self, styles: Sequence[int]) -> Tensor:
        eye = torch.eye(self._style_count, device=self.residual.bias.device)
        return eye[[style % self._style_count for style in styles]]

    def forward(
        self, memory: Memory, tree: PrefixTree, dropout: Dropout = lambda values: values
    ) -> DecoderOutput:
        caches, clips = memory.initial_state.caches, tree.clip.tolist()
        parents, tokens = tree.parent.tolist(), tree.token.tolist()
        nodes: list[int] = []
        level = memory.initial_state.nodes
        for size in tree.levels:
            rows = range(len(nodes), len(nodes) + size)
            level = [caches[clips[i]].child(level[parents[i]], tokens[i]) for i in rows]
            nodes += level
        return self._head(memory, tree.clip, nodes, dropout)

    def step(
        self, memory: Memory, state: State, parents: Tensor, clips: Tensor, tokens: Tensor
    ) -> tuple[Tensor, State]:
        rows = zip(clips.tolist(), parents.tolist(), tokens.tolist(), strict=True)
        nodes = [state.caches[clip].child(state.nodes[row], token) for clip, row, token in rows]
        output = self._head(memory, clips, nodes, lambda values: values)
        return self.logits(memory, output), state._replace(nodes=nodes)

    def logits(self, memory: Memory, output: DecoderOutput, among: Tensor | None = None) -> Tensor:
        if among is None and not output.hidden.requires_grad:
            logits = self.language_model.logits(output.hidden)
        else:
            weight = self.language_model.output_weight
            logits = nn.functional.linear(output.hidden, weight if among is None else weight[among])
        return self.add_matches(logits, memory, output, among)

    def _head(
        self, memory: Memory, clips: Tensor, nodes: list[int], dropout: Dropout
    ) -> DecoderOutput:
        caches, strengths, _ = memory.initial_state
        frozen, likely = strengths.new_empty(len(nodes), WIDTH), []
        for clip in clips.unique().tolist():
            rows = (clips == clip).nonzero().squeeze(1)
            own = [nodes[row] for row in rows.tolist()]
            frozen[rows] = caches[clip].states(own).to(frozen.device)
            if caches[clip].likely is not None:
                likely.append(caches[clip].likely[own].flatten())
        state = self.from_state(dropout(nn.functional.layer_norm(frozen, (WIDTH,)))).float()
        state = nn.functional.gelu(state)
        own_part, context = self.attend(memory, clips, state, self.readout.out_features)
        video = context.fused if self.context_width else memory.means[clips]
        readout = nn.functional.gelu(own_part + self.from_video(video)).float()
        residuals = self.residual(dropout(readout)).unflatten(1, (self._style_count, -1))
        shift, scale = (strengths[clips, :, None] * residuals).sum(dim=1).split(WIDTH, dim=1)
        strength = strengths[clips].sum(dim=1, keepdim=True)
        weights = None
        if self.lexicon:
            weights = strength * self.lexicon.weights(readout, context.selection)
        hidden = frozen * (1 + 0.1 * scale) + shift
        return DecoderOutput(clips, hidden, weights, context, torch.cat(likely) if likely else None)
