"""`DynamicFusion` in a Transformer decoder, over any number of channels."""

from collections.abc import Sequence

from torch import Tensor, nn

from vidtell.nn import DynamicFusion


class FusionTransformer(nn.Module):
    def __init__(self, channel_widths: Sequence[int], words: int, width: int = 64) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        self.positions = nn.Embedding(64, width)
        self.self_attention = nn.TransformerEncoderLayer(width, 4, 2 * width, batch_first=True)
        self.cross_attention = nn.ModuleList(
            nn.MultiheadAttention(width, 4, kdim=channel, vdim=channel, batch_first=True)
            for channel in channel_widths
        )
        self.fusion = DynamicFusion([width] * len(channel_widths), state_width=width, width=width)
        self.output = nn.Linear(width, words)

    def forward(self, tokens: Tensor, channels: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """From (batch, length) tokens and a (batch, steps, width) tensor for each channel.

        Returns (batch, length, words) logits and the (batch, length, channels + 1) selection.
        """
        length = tokens.shape[1]
        causal = nn.Transformer.generate_square_subsequent_mask(length, tokens.device)
        state = self.self_attention(self.embedding(tokens) + self.positions.weight[:length], causal)
        attended = [
            attend(state, channel, channel)[0]
            for attend, channel in zip(self.cross_attention, channels, strict=True)
        ]
        fused = self.fusion(attended, state)  # where one cross-attention would usually be
        return self.output(state + fused.output), fused.selection
