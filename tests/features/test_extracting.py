"""Videos through the extractor and into a store."""

from dataclasses import replace

import numpy as np
import pytest

from vidtell import features
from vidtell.backbones.spec import XCLIP
from vidtell.features.extracting import fill_store
from vidtell.features.extractor import Extractor, Source
from vidtell.features.store import FeatureStore
from vidtell.hardware import choose_hardware
from vidtell.progress import reporter


@pytest.fixture(scope="module")
def extractor():
    return Extractor({"motion": XCLIP.model_copy(update={"frames": 2})}, choose_hardware("cpu"))


@pytest.fixture
def fill(extractor):
    return lambda store, *source: fill_store(
        store, {"a": Source(*source)}, extractor, reporter(True)
    )


@pytest.fixture
def filled(tmp_path, extractor, fill, write_video, waves):
    video = write_video(tmp_path / "a.mp4", waves(20))
    with FeatureStore.create(tmp_path / "store", extractor.spec) as store:
        fill(store, video)
        yield store, video


def test_results_keep_their_order_around_failures(tmp_path, extractor, write_video, waves):
    video = write_video(tmp_path / "a.mp4", waves(20))
    sources = [Source(video, (0, 1)), Source(video, (5, 6)), Source(video, (1, 9))]
    first, late, second, missing = extractor.extract([*sources, Source(tmp_path / "no.mp4")])
    assert "after its end" in late.cause and "no such file" in missing.cause
    assert (second.start, second.end) == (1, pytest.approx(2))
    assert first.tracks["motion"].times == pytest.approx([0.2, 0.7])
    assert second.tracks["motion"].times == pytest.approx([1.2, 1.7])


def test_an_unchanged_or_moved_video_is_skipped_and_a_new_span_is_not(filled, fill, tmp_path):
    store, video = filled
    assert fill(store, video) == (0, 1, {})
    assert fill(store, moved := video.rename(tmp_path / "moved.mp4")) == (0, 1, {})
    assert fill(store, moved.rename(video), (0, 1)) == (1, 0, {})


def test_an_untouched_video_is_not_read_again(filled, fill):
    store, video = filled
    origin = store.origin("a")
    store.put("a", store["a"], replace(origin, fingerprint="other"))
    assert fill(store, video).existing
    store.put("a", store["a"], replace(origin, fingerprint="other", stamp=""))
    assert fill(store, video).added
    store.put("a", store["a"], replace(origin, stamp=""))
    assert fill(store, video).existing


def test_a_changed_video_is_redone_and_a_broken_one_loses_nothing(filled, fill, write_video, waves):
    store, video = filled
    before = store["a"].tracks["motion"].vectors
    video.write_bytes(b"")
    assert list(fill(store, video).failed) == ["a"]
    assert np.array_equal(store["a"].tracks["motion"].vectors, before)
    fill(store, write_video(video, waves(20, seed=1)))
    assert not np.allclose(store["a"].tracks["motion"].vectors, before, atol=0.1)


def test_a_namesake_is_refused_naming_both(filled, fill, tmp_path, write_video, waves):
    store, video = filled
    other = write_video(tmp_path / "other" / "a.mp4", waves(20, seed=1))
    summary = fill(store, other)
    assert not summary.added
    assert str(video) in summary.failed["a"] and str(other) in summary.failed["a"]


def test_a_damaged_clip_is_named_and_extracted_again(filled, fill, capsys):
    store, video = filled
    before = store["a"].tracks["motion"].vectors
    store._run("UPDATE clips SET tensors = zeroblob(length(tensors))")
    assert fill(store, video).added
    assert "'a' are damaged" in capsys.readouterr().err
    assert np.array_equal(store["a"].tracks["motion"].vectors, before)


def test_from_python_it_takes_strings_and_prints_nothing(tmp_path, write_video, waves, capfd):
    write_video(tmp_path / "in" / "a.mp4", waves(2))
    (tmp_path / "in" / "empty.mp4").touch()
    call = str(tmp_path / "in"), str(tmp_path / "store")
    added, existing, failed = features.extract(*call, motion="none", appearance_steps=1)
    assert (added, existing, list(failed)) == (1, 0, ["empty"])
    assert features.extract(*call).existing == 1
    assert capfd.readouterr() == ("", "")
