from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.data import Clip
from vidtell.training.recipe import Data
from vidtell.training.splits import Splits, hold_out


def clips_of(sources):
    return [
        Clip(f"c{i}", f"c{i}", ("a",), None, None, None, f"s{s}") for i, s in enumerate(sources)
    ]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 60), min_size=40, max_size=120), st.integers(0, 3))
def test_a_hold_out_takes_whole_sources_whatever_the_files_order(sources, seed):
    clips, data = clips_of(sources), Data(holdout_seed=seed)
    seen = {clip.id for clip in clips}
    train, validation = hold_out(Splits(clips, []), seen, data)
    assert sorted(c.id for c in (*train, *validation)) == sorted(seen)
    assert len(train) >= len(validation)
    assert not {c.source for c in train} & {c.source for c in validation}
    assert set(hold_out(Splits(clips[::-1], []), seen, data).validation) == set(validation)


def test_a_stated_share_adds_to_the_validation_split_and_takes_its_text_along():
    clips = clips_of([n // 2 for n in range(100)])
    seen = {clip.id for clip in clips[::2]}  # each source has one clip with video, one without
    train, validation = hold_out(Splits(clips[20:], clips[:20]), seen, Data(holdout=0.25))
    assert (len(train), len(validation)) == (60, 20)
    assert not {c.source for c in train} & {c.source for c in validation}
