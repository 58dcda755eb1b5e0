"""Videos through the extractor and into a store."""

from dataclasses import replace

import numpy as np
import pytest

from vidtell.backbones.spec import XCLIP
from vidtell.errors import VideoError
from vidtell.features.extractor import Extractor, Source
from vidtell.features.fill import plan_fill
from vidtell.features.store import FeatureStore


@pytest.fixture(scope="module")
def extractor(exact):
    return Extractor({"motion": XCLIP.model_copy(update={"frames": 2})}, exact)


@pytest.fixture
def filled(tmp_path, extractor, write_video, waves):
    video = write_video(tmp_path / "a.mp4", waves(20))
    with FeatureStore.create(tmp_path / "store", extractor.spec) as store:
        list(plan_fill(store, {"a": Source(video)}).carry_out(extractor))
        yield store, video


def test_results_keep_their_order_around_failures(tmp_path, extractor, write_video, waves):
    video = write_video(tmp_path / "a.mp4", waves(20))
    sources = [Source(video, (0, 1)), Source(video, (5, 6)), Source(video, (1, 9))]
    first, late, second, missing = extractor.extract([*sources, Source(tmp_path / "no.mp4")])
    assert "after its end" in late.cause and "no such file" in missing.cause
    assert (second.start, second.end) == (1, pytest.approx(2))
    assert first.tracks["motion"].times == pytest.approx([0.2, 0.7])
    assert second.tracks["motion"].times == pytest.approx([1.2, 1.7])


def test_an_unchanged_or_moved_video_is_skipped_and_a_new_span_is_not(filled, tmp_path):
    store, video = filled
    assert not plan_fill(store, {"a": Source(video)}).pending
    assert list(plan_fill(store, {"a": Source(video, (0, 1))}).pending) == ["a"]
    plan = plan_fill(store, {"a": Source(video.rename(tmp_path / "moved.mp4"))})
    assert not plan.pending and not plan.refused


def test_an_untouched_video_is_not_read_again(filled):
    store, video = filled
    origin = store.origin("a")
    store.put("a", store["a"], replace(origin, fingerprint="other"))
    assert not plan_fill(store, {"a": Source(video)}).pending
    store.put("a", store["a"], replace(origin, fingerprint="other", stamp=""))
    assert plan_fill(store, {"a": Source(video)}).pending
    store.put("a", store["a"], replace(origin, stamp=""))
    assert not plan_fill(store, {"a": Source(video)}).pending


def test_a_changed_video_is_redone_and_a_broken_one_loses_nothing(
    filled, extractor, write_video, waves
):
    store, video = filled
    before = store["a"].tracks["motion"].vectors
    video.write_bytes(b"")
    [(_, result)] = plan_fill(store, {"a": Source(video)}).carry_out(extractor)
    assert isinstance(result, VideoError)
    assert np.array_equal(store["a"].tracks["motion"].vectors, before)
    write_video(video, waves(20, seed=1))
    list(plan_fill(store, {"a": Source(video)}).carry_out(extractor))
    assert not np.allclose(store["a"].tracks["motion"].vectors, before, atol=0.1)


def test_a_namesake_is_refused_naming_both(filled, tmp_path, write_video, waves):
    store, video = filled
    other = write_video(tmp_path / "other" / "a.mp4", waves(20, seed=1))
    plan = plan_fill(store, {"a": Source(other)})
    assert not plan.pending
    assert str(video) in str(plan.refused["a"]) and str(other) in str(plan.refused["a"])
