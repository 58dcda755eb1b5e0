"""The loss of Eq. 17, and the terms that keep the gate's pathways alive."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from vidtell.nn.attention import Steps
from vidtell.nn.lstm import Decoder, Memory, Readout, Step
from vidtell.nn.prefixes import Prefixes
from vidtell.training.parallel import add_up
from vidtell.training.recipe import Recipe


def word_chances(
    decoder: Decoder, memory: Memory, readout: Readout, prefixes: Prefixes, sample: int
) -> Tensor:
    """The log-probability of each token.

    With a `sample`, the softmax sums over the batch's own words and that many of the rest, drawn
    at random and weighted up to stand for them all.
    """
    size = len(decoder.word_bias)
    uses = prefixes.token_word.bincount(minlength=size)
    add_up([uses])
    own = uses.nonzero().squeeze(1)
    columns = torch.searchsorted(own, prefixes.token_word)
    rest = size - len(own)
    if 0 < sample < rest:
        draws = torch.rand(size, device=own.device).index_fill(0, own, -1)
        logits = decoder.logits(memory, readout, torch.cat([own, draws.topk(sample).indices]))
        boost = decoder.word_bias.new_full((len(own) + sample,), math.log(rest / sample))
        boost[: len(own)] = 0
        logits = logits + boost
    else:
        logits, columns = decoder.logits(memory, readout), prefixes.token_word
    places = prefixes.token_node * logits.shape[1] + columns
    return logits.log_softmax(1, decoder.word_bias.dtype).flatten().index_select(0, places)


def loss_terms(
    chances: Tensor,
    step: Step,
    prefixes: Prefixes,
    masks: Sequence[Tensor],
    captions: int,
    guide: Tensor | None = None,
) -> dict[str, Tensor]:
    """Each term, unweighted: summed over words, and averaged over the batch's `captions`.

    `masks` mark the real time steps of each attended channel. `guide` gives each word of the
    vocabulary the pathway that it should select.
    """
    nodes, words = prefixes.token_node, prefixes.token_word
    terms = {"likelihood": -chances.sum()}
    for weights, mask in zip(step.attention, masks, strict=True):
        paid = weights.new_zeros(len(prefixes.caption_clip), weights.shape[1])
        paid = paid.index_add(0, prefixes.token_caption, weights.index_select(0, nodes))
        unpaid = ((1 - paid).square() * mask[prefixes.caption_clip]).sum()
        terms["coverage"] = terms.get("coverage", 0) + unpaid
    if pathways := step.selection.shape[1]:
        selection = step.selection.index_select(0, nodes).clamp_min(1e-12)
        sums, usage = selection.detach().sum(dim=0), selection.mean(dim=0)
        add_up([sums])
        usage = usage + (sums / sums.sum() - usage).detach()  # all workers' value, our gradient
        terms["entropy"] = -(selection * selection.log()).sum()
        terms["balance"] = len(nodes) * (math.log(pathways) + (usage * usage.log()).sum())
        if guide is not None:
            terms["guide"] = -selection.gather(1, guide[words].unsqueeze(1)).log().sum()
    return {name: term / captions for name, term in terms.items()}


def total_loss(terms: dict[str, Tensor], recipe: Recipe, progress: float) -> Tensor:
    """The weighted sum, when `progress` of the training is done."""
    loss = recipe.loss
    weights = {"likelihood": 1.0, **dict(loss)}
    if loss.entropy_from:  # it reaches its weight half-way from there to the end
        rise = 2 * (progress - loss.entropy_from) / (1 - loss.entropy_from)
        weights["entropy"] *= min(max(rise, 0), 1)
    parts = [weights[name] * term for name, term in terms.items() if weights.get(name)]
    total = torch.stack(parts).sum()
    return terms["policy"] + recipe.reward.likelihood * total if "policy" in terms else total


def disturb(channel: Steps, noise: float, step_dropout: float) -> Steps:
    """Add noise that is the same for all of a clip's steps, and leave some steps out."""
    vectors, mask = channel
    if noise:
        vectors = vectors + noise * torch.randn_like(vectors[:, :1])
    if step_dropout:
        draws = torch.rand(mask.shape, device=mask.device).masked_fill(~mask, -1)
        mask = draws >= draws.amax(dim=1, keepdim=True).clamp_max(step_dropout)  # one always stays
        order = mask.to(torch.uint8).argsort(dim=1, descending=True, stable=True)  # padding last
        vectors, mask = vectors.take_along_dim(order.unsqueeze(-1), dim=1), mask.gather(1, order)
    return Steps(vectors, mask)
