import pytest
import torch

from vidtell.generation.steering import Steering

THE, DOG, PUPPY, BALL, YAK = range(2, 7)
MEANINGS = torch.zeros(7, 3)
MEANINGS[[DOG, PUPPY, BALL, YAK]] = torch.tensor([[9.0, 0, 0], [8, 4, 0], [0, 9, 0], [0, 0, 9]])


def gains(said, log_probs, ending=-9.0):
    """What steering adds to each option, with every thing worth five nats; and to the ending."""
    steering = Steering(5.0 * MEANINGS.any(dim=1)[None], MEANINGS, MEANINGS.any(dim=1).long())
    words, before = torch.tensor([list(log_probs)]), torch.tensor([list(log_probs.values())])
    given = (torch.tensor([0]), torch.tensor([said]), torch.tensor([ending]), before, words)
    ended, after = steering.rescore(*given)
    return dict(zip(log_probs, (after - before)[0].tolist(), strict=True)), float(ended) - ending


def test_a_thing_is_worth_saying_once_in_any_words():
    gain, _ = gains([DOG, THE], {DOG: -1.0, PUPPY: -1.0, BALL: -1.0, THE: -1.0})
    assert gain[BALL] == pytest.approx(gain[THE] + 5)
    assert gain[DOG] == gain[PUPPY] < 0


def test_a_rarer_thing_may_replace_a_thing_but_not_an_article():
    assert gains([THE], {DOG: -1.0, YAK: -4.0})[0][YAK] > 5
    assert gains([BALL], {THE: -1.0, YAK: -4.0})[0][YAK] < -20
    assert gains([THE], {DOG: -1.0, YAK: -7.0})[0][YAK] < -20


def test_a_sentence_ends_only_where_the_decoder_might_end_it():
    assert gains([DOG], {THE: -1.0}, ending=-2.0)[1] == 0
    assert gains([THE], {DOG: -1.0}, ending=-5.0)[1] < -20
