"""From tokens to a `Caption`: each word's probability, pathway selection and attention."""

from collections.abc import Sequence

import torch

from vidtell.features.clip import ClipFeatures
from vidtell.generation.decoder import Decoder
from vidtell.nn.decoder import Memory
from vidtell.nn.prefix_tree import build_prefix_tree
from vidtell.results import Caption, Word
from vidtell.text.tokenizer import Tokenizer


@torch.inference_mode()
def annotate(
    decoder: Decoder,
    tokenizer: Tokenizer,
    memory: Memory,
    channels: Sequence[str],
    clips: Sequence[ClipFeatures],
    sentences: Sequence[Sequence[int]],
) -> list[Caption]:
    """Teacher-force one sentence for each clip. `channels` names the channels that are fused.

    A word of several tokens has the product of their probabilities, and the gates and attention
    of its first token, which is where it is chosen.
    """
    targets = [[[*sentence, tokenizer.eos]] for sentence in sentences]
    tree = build_prefix_tree(targets, tokenizer.bos, memory.weight.device)
    output, nodes = decoder(memory, tree), tree.target_node
    log_probs = decoder.logits(memory, output).log_softmax(dim=1)[nodes, tree.target_token].cpu()
    selection = output.context.selection[nodes].tolist()
    attention = [weights[nodes].tolist() for weights in output.context.attention]

    captions, first = [], 0
    for clip, sentence in zip(clips, sentences, strict=True):
        times = {name: tuple(clip.tracks[name].times.tolist()) for name in channels}
        if decoder.system.attention != "separate":
            times = {"joint": max(times.values(), key=len)} if attention else {}
        own = log_probs[first : first + len(sentence) + 1]
        words = tuple(
            Word(
                text,
                float(own[span.start : span.stop].sum().exp()),
                dict(zip([*times, "correlation"], selection[first + span.start], strict=False)),
                {
                    name: tuple(weights[first + span.start][: len(times[name])])
                    for name, weights in zip(times, attention, strict=True)
                },
            )
            for text, span in tokenizer.words(sentence)
        )
        text, confidence = tokenizer.decode(sentence), float(own.mean().exp())
        captions.append(Caption(text, words, confidence, clip.start, clip.end, times, clip.warning))
        first += len(own)
    return captions
