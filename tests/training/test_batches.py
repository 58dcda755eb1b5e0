from itertools import islice

from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.training.batches import Batches


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.integers(1, 12), min_size=1, max_size=12),
    st.integers(1, 6),
    st.integers(1, 6),
    st.integers(0, 40),
)
def test_an_epoch_shows_each_caption_once_and_any_step_can_start(counts, clips, each, start):
    batches = Batches(counts, clips, each, seed=3)
    stream = list(islice(batches.starting_at(0), start + batches.per_epoch + 2))
    shown = [(clip, i) for batch in stream[: batches.per_epoch] for clip, own in batch for i in own]
    assert sorted(shown) == [(clip, i) for clip, count in enumerate(counts) for i in range(count)]
    assert all(0 < len(b) <= clips and all(0 < len(own) <= each for _, own in b) for b in stream)
    assert list(islice(batches.starting_at(start), 2)) == stream[start : start + 2]
