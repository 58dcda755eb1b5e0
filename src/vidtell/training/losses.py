"""Every loss term: Eq. 17, the gate's regularisers, the policy gradient, and their weighted sum.

Terms are summed over tokens. The caller divides by the size of the whole batch.
"""

import math

import torch
from torch import Tensor

from vidtell.generation.decoder import Decoder
from vidtell.nn.decoder import DecoderOutput, Memory
from vidtell.nn.prefix_tree import PrefixTree
from vidtell.training.parallel import all_reduce
from vidtell.training.recipe import Recipe


def target_log_probs(
    decoder: Decoder,
    memory: Memory,
    output: DecoderOutput,
    tree: PrefixTree,
    vocabulary_size: int,
    negatives: int = 0,
) -> Tensor:
    """(targets,) log-probabilities, from an exact softmax or, with `negatives`, a sampled one.

    That covers the batch's own and likely tokens, and an importance-weighted sample of the rest.
    """
    counts = tree.target_token.bincount(minlength=vocabulary_size)
    if output.likely is not None:
        counts += output.likely.bincount(minlength=vocabulary_size).to(counts)
    if negatives:  # every worker draws the same sample
        all_reduce([counts])
    positives = counts.nonzero().squeeze(1)
    rest = vocabulary_size - len(positives)
    if 0 < negatives < rest:
        draws = torch.rand(vocabulary_size, device=counts.device).index_fill(0, positives, -1)
        among = torch.cat([positives, draws.topk(negatives).indices])
        correction = memory.weight.new_full(among.shape, math.log(rest / negatives))
        correction[: len(positives)] = 0
        logits = decoder.logits(memory, output, among) + correction
        columns = torch.searchsorted(positives, tree.target_token)
    else:
        logits, columns = decoder.logits(memory, output), tree.target_token
    flat = tree.target_node * logits.shape[1] + columns
    return logits.log_softmax(1, memory.weight.dtype).flatten().index_select(0, flat)


def regularisers(
    memory: Memory, output: DecoderOutput, tree: PrefixTree, guide: Tensor | None = None
) -> dict[str, Tensor]:
    """The terms on attention and on the gate. `guide` gives each token's target pathway."""
    nodes = tree.target_node
    terms: dict[str, Tensor] = {}
    for weights, channel in zip(output.context.attention, memory.channels, strict=True):
        totals = weights.new_zeros(len(tree.caption_clip), weights.shape[1])
        totals = totals.index_add(0, tree.target_caption, weights.index_select(0, nodes))
        penalty = ((1 - totals).square() * ~channel.padding[tree.caption_clip]).sum()
        terms["coverage"] = terms.get("coverage", 0) + penalty
    if pathways := output.context.selection.shape[1]:
        selection = output.context.selection.index_select(0, nodes).clamp_min(1e-12)
        sums, usage = selection.detach().sum(dim=0), selection.mean(dim=0)
        all_reduce([sums])
        usage = usage + (sums / sums.sum() - usage).detach()  # all workers' value, our gradient
        terms["entropy"] = -(selection * selection.log()).sum()
        terms["balance"] = len(nodes) * (math.log(pathways) + (usage * usage.log()).sum())
        if guide is not None:
            terms["guide"] = -selection.gather(1, guide[tree.target_token, None]).log().sum()
    return terms


def policy_gradient(
    log_probs: Tensor, tree: PrefixTree, sampled: Tensor, rewards: Tensor
) -> Tensor:
    """The self-critical loss, with the mean of each clip's (clips, samples) rewards as baseline.

    `sampled` is (captions,), and marks the tree's captions that are samples.
    """
    advantage = log_probs.new_zeros(len(sampled))
    advantage[sampled] = (rewards - rewards.mean(dim=1, keepdim=True)).flatten()
    return -(advantage[tree.target_caption] * log_probs).sum()


def total_loss(terms: dict[str, Tensor], recipe: Recipe, progress: float) -> Tensor:
    """The weighted sum, when the fraction `progress` of training is done."""
    loss = recipe.loss
    weights = {"likelihood": 1.0, **dict(loss)}
    if loss.entropy_from:  # it reaches its full weight half-way from there to the end
        ramp = 2 * (progress - loss.entropy_from) / (1 - loss.entropy_from)
        weights["entropy"] *= min(max(ramp, 0), 1)
    parts = [weights[name] * term for name, term in terms.items() if weights.get(name)]
    total = torch.stack(parts).sum()
    return terms["policy"] + recipe.reward.likelihood * total if "policy" in terms else total
