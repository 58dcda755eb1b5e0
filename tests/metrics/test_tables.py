import gzip
import hashlib
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from vidtell.errors import VidtellError
from vidtell.metrics import score
from vidtell.metrics.meteor import tables as module
from vidtell.metrics.meteor.fingerprints import fingerprint_words
from vidtell.metrics.meteor.tables import find_data, load_tables

TARGETS = [f"phrase number {number}" for number in range(9000)]  # several blocks' worth


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "user_cache_path", lambda name: tmp_path / "cache" / name)
    return tmp_path / "cache" / "vidtell"


@pytest.fixture
def data(tmp_path, cache, monkeypatch):
    """Small tables in METEOR's formats, passed off as the real ones."""
    folder = tmp_path / "site" / "pycocoevalcap" / "meteor"
    (folder / "data").mkdir(parents=True)
    with zipfile.ZipFile(folder / "meteor-1.5.jar", "w") as jar:
        jar.writestr("function/english.words", "the\n")
        jar.writestr("synonym/english.synsets", "boat\n01 02\nferry\n02\n")
        jar.writestr("synonym/english.exceptions", "boat\nboaten\n")
    records = "".join(f"0.5\nsets off\n{target}\n" for target in TARGETS)
    (folder / "data/paraphrase-en.gz").write_bytes(gzip.compress(records.encode()))
    sums = {
        name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in module._SHA256
    }
    monkeypatch.setattr(module, "_SHA256", sums)
    monkeypatch.setenv("VIDTELL_METEOR_DATA", str(folder))
    return folder


def assert_whole(tables):
    _, targets = tables.paraphrases.lookup(fingerprint_words(["sets off"])[0])
    assert np.array_equal(targets, fingerprint_words(TARGETS)[0])


def test_several_may_build_the_index_at_once_and_then_it_is_kept(data, cache):
    with ThreadPoolExecutor(4) as pool:
        for tables in pool.map(load_tables, [data] * 4, [print] * 4):
            assert_whole(tables)
    notes = []
    assert_whole(load_tables(data, notes.append))
    assert (notes, len(list(cache.iterdir()))) == ([], 1)


@pytest.mark.parametrize("kept", [0, 20, 1000])
def test_an_index_cut_short_is_rebuilt(data, cache, kept):
    load_tables(data, print)
    (index,) = cache.glob("*.npy")
    index.write_bytes(index.read_bytes()[:kept])
    assert_whole(load_tables(data, print))


def test_the_tables_can_come_from_a_wheel(data, tmp_path, monkeypatch):
    wheel = shutil.make_archive(tmp_path / "wheel", "zip", tmp_path / "site")
    monkeypatch.setenv("VIDTELL_METEOR_DATA", wheel)
    scores = score({"a": "boaten"}, {"a": ["ferry"]})
    assert scores.corpus["meteor"] == pytest.approx(0.8)


def test_other_tables_are_refused(data, cache):
    (data / "data/paraphrase-en.gz").write_bytes(gzip.compress(b"1\na\nb\n"))
    with pytest.raises(VidtellError, match=r"paraphrase-en\.gz is not the file"):
        load_tables(data, print)
    assert not list(cache.glob("*.npy"))


def test_a_wrong_path_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("VIDTELL_METEOR_DATA", str(tmp_path / "nowhere"))
    with pytest.raises(VidtellError, match="nowhere"):
        find_data()


@pytest.mark.parametrize("blocked", ["folder", "file"])
def test_a_cache_that_cannot_be_written_still_gives_every_metric(data, cache, blocked):
    if blocked == "folder":
        cache.parent.write_text("a file where the folder should be")
    else:
        (cache / module._INDEX).mkdir(parents=True)
    scores = score({"a": "boaten", "b": "boaten"}, {"a": ["ferry"], "b": ["ferry"]})
    assert scores.corpus["meteor"] == pytest.approx(0.8)
    assert None not in scores.corpus.values()
