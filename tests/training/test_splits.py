from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.data import Clip, read_captions
from vidtell.training.recipe import Data, Recipe
from vidtell.training.splits import Splits, hold_out, stated_splits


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


@pytest.mark.parametrize("recipe", ["compare", "paper-msvd"])
def test_the_msvd_recipes_hold_out_clips_of_one_video_together(tmp_path, recipe):
    rows = [f"-a_b{n // 4:07}_{n}_{n + 5},a cat" for n in range(120)]
    (tmp_path / "c.csv").write_text("\n".join(["video,caption", *rows]))
    captions = read_captions([tmp_path / "c.csv"])
    data = Recipe.read(Path(__file__).parents[2] / f"recipes/{recipe}.toml").data
    train, validation = hold_out(stated_splits(captions, data), captions.clips, data)
    assert validation
    assert not {c.id[:11] for c in train} & {c.id[:11] for c in validation}


def test_without_a_pattern_clips_with_numbered_names_are_separate_videos(tmp_path):
    rows = [f"camera_east_20240101_{1200 + n},a car" for n in range(100)]
    (tmp_path / "c.csv").write_text("\n".join(["video,caption", *rows]))
    captions = read_captions([tmp_path / "c.csv"])
    assert len(hold_out(stated_splits(captions, Data()), captions.clips, Data()).validation) == 10
