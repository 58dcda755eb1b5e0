"""`DynamicFusion` in a Transformer decoder, over any number of channels."""

from collections.abc import Sequence

from torch import Tensor, nn

from vidtell.nn import DynamicFusion


class FusionTransformer(nn.Module):
    def __init__(self, channel_widths: Sequence[int], words: int, width: int = 64) -> None:
        super().__init__()
        self.words = nn.Embedding(words, width)
        self.places = nn.Embedding(64, width)
        self.text = nn.TransformerEncoderLayer(width, 4, 2 * width, batch_first=True)
        self.looks = nn.ModuleList(
            nn.MultiheadAttention(width, 4, kdim=channel, vdim=channel, batch_first=True)
            for channel in channel_widths
        )
        self.fusion = DynamicFusion([width] * len(channel_widths), state_width=width, width=width)
        self.next_word = nn.Linear(width, words)

    def forward(self, words: Tensor, channels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The next word's logits at each place, and the pathways that it selected."""
        length = words.shape[1]
        causal = nn.Transformer.generate_square_subsequent_mask(length, words.device)
        state = self.text(self.words(words) + self.places.weight[:length], causal)
        seen = [look(state, c, c)[0] for look, c in zip(self.looks, channels, strict=True)]
        fused = self.fusion(seen, state)  # where one cross-attention would usually be
        return self.next_word(state + fused.output), fused.selection
