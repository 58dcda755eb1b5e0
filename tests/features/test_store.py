import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load, save

from vidtell.backbones.spec import DEFAULT_FEATURES, SIGLIP, compact
from vidtell.errors import VidtellError
from vidtell.features.clip import ClipFeatures, Track
from vidtell.features.store import FeatureStore, Origin

SPEC = {"appearance": SIGLIP}
ORIGIN = Origin(Path("a.mp4"), "print")


def clip(seed):
    random = np.random.default_rng(seed)
    steps = random.integers(1, 9)
    vectors = random.normal(size=(768, steps)).astype(np.float16).T  # not contiguous
    return ClipFeatures(seed, seed + 1.5, {"appearance": Track(vectors, random.random(steps))})


def test_clips_come_back_as_they_went_in(tmp_path):
    names = ["-dash", "2019/beach", "é %d", "not text \udcff", "007", "7"]
    with FeatureStore.create(tmp_path, SPEC) as store:
        for seed, name in enumerate(names):
            store.put(name, clip(99), ORIGIN)
            store.put(name, clip(seed), ORIGIN)
    with FeatureStore(tmp_path) as store:
        assert (store.spec, len(store), set(store)) == (SPEC, len(names), set(names))
        assert "7" in store and "8" not in store and store.get("8") is None
        for seed, name in enumerate(names):
            found, wanted = store[name].tracks["appearance"], clip(seed).tracks["appearance"]
            assert (store[name].start, store[name].end) == (seed, seed + 1.5)
            assert np.array_equal(found.vectors, wanted.vectors)
            assert np.array_equal(found.times, wanted.times)
            assert store.origin(name) == ORIGIN


def test_a_full_disk_loses_only_the_batch_in_hand(tmp_path):
    with FeatureStore.create(tmp_path, SPEC) as store:
        store.put("kept", clip(0), ORIGIN)
        store._run("PRAGMA max_page_count = 20")
        with pytest.raises(VidtellError, match="disk is full"):
            store.put_many((str(seed), clip(seed), ORIGIN) for seed in range(50))
        assert list(store) == ["kept"]
        store.put("next", clip(1), ORIGIN)
        assert len(store) == 2


def test_another_spec_is_refused_naming_both(tmp_path):
    FeatureStore.create(tmp_path, SPEC).close()
    with pytest.raises(VidtellError, match=r"frames=9, but the store .* frames=4"):
        FeatureStore.create(tmp_path, {"appearance": SIGLIP.model_copy(update={"frames": 9})})
    with pytest.raises(VidtellError, match="needs motion features"):
        FeatureStore.create(tmp_path, DEFAULT_FEATURES)


def test_a_manifest_may_leave_out_settings_that_have_defaults(tmp_path):
    FeatureStore.create(tmp_path, SPEC).close()
    channel = SIGLIP.model_dump(exclude={"canvas", "interpolation", "run", "files"})
    manifest = {"format": 1, "features": {"appearance": channel}}
    (tmp_path / "store.json").write_text(json.dumps(manifest))
    with FeatureStore(tmp_path) as store:
        assert store.spec == SPEC


def test_other_folders_are_refused_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(VidtellError, match="holds other files"):
        FeatureStore.create(tmp_path, SPEC)
    with pytest.raises(VidtellError, match="cannot be written"):
        FeatureStore.create(tmp_path / "notes.txt" / "store", SPEC)
    with pytest.raises(VidtellError, match="not a feature store"):
        FeatureStore(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_another_program_s_store_json_is_left_without_a_database(tmp_path):
    (tmp_path / "store.json").write_text('{"format": 1, "shop": "open"}')
    with pytest.raises(VidtellError, match=r"store\.json"):
        FeatureStore.create(tmp_path, SPEC)
    assert not (tmp_path / "features.sqlite").exists()


@pytest.mark.parametrize("seed", range(20))
def test_a_row_with_any_part_zeroed_is_named(tmp_path, seed):
    with FeatureStore.create(tmp_path, SPEC) as store:
        store.put("beach", clip(seed), ORIGIN)
        blob = bytearray(store._run("SELECT tensors FROM clips")[0][0])
        start, length = np.random.default_rng(seed).integers((0, 16), (len(blob) >> seed % 8, 999))
        blob[start : start + length] = bytes(len(blob[start : start + length]))
        store._run("UPDATE clips SET tensors = ?", blob)
        with pytest.raises(VidtellError, match="'beach' are damaged"):
            store["beach"]


@pytest.mark.parametrize("share", [0.5, 1])
def test_a_row_from_before_checksums_opens_unless_it_is_zeroed(tmp_path, share):
    with FeatureStore.create(tmp_path, SPEC) as store:
        store.put("beach", clip(0), ORIGIN)
        tensors = load(store._run("SELECT tensors FROM clips")[0][0])
        blob = save({name: tensor for name, tensor in tensors.items() if name != ".crc32"})
        store._run("UPDATE clips SET tensors = ?", blob)
        assert np.array_equal(store["beach"].tracks["appearance"].vectors, tensors["appearance"])
        zeros = int(len(blob) * share)
        store._run("UPDATE clips SET tensors = ?", blob[:-zeros] + bytes(zeros))
        with pytest.raises(VidtellError, match="'beach' are damaged"):
            store["beach"]


@pytest.mark.parametrize("column", ["id", "path", "fingerprint", "start", "tensors"])
def test_a_column_that_reads_as_null_is_named(tmp_path, column):
    with FeatureStore.create(tmp_path, SPEC) as store:
        store.put("beach", clip(0), ORIGIN)
        store._run(f"UPDATE clips SET {column} = NULL")
        with pytest.raises(VidtellError, match="damaged"):
            [(store[name], store.origin(name)) for name in store]


FILLER = """
import sys
from pathlib import Path
import numpy as np
import vidtell.backbones.choice, vidtell.features.importing
from vidtell.features.clip import ClipFeatures, Track
from vidtell.backbones.spec import SIGLIP
from vidtell.features.store import FeatureStore, Origin

assert "torch" not in sys.modules
print(flush=True)
sys.stdin.read()
for index in range(20):
    with FeatureStore.create(Path(sys.argv[1], str(index // 2)), {"appearance": SIGLIP}) as store:
        track = Track(np.ones((4, 768), np.float16), np.arange(4.0))
        features = ClipFeatures(0, 1, {"appearance": track})
        store.put(f"{sys.argv[2]}{index % 2}", features, Origin(Path(), ""))
"""


def test_two_processes_start_and_fill_the_same_stores_without_torch(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    one, two = (
        subprocess.Popen([sys.executable, "-c", FILLER, tmp_path, n], **pipes) for n in "ab"
    )
    with one, two:
        for process in (one, two):
            process.stdout.readline()
        for process in (one, two):
            process.stdin.close()
    assert (one.returncode, two.returncode) == (0, 0)
    for index in range(10):
        with FeatureStore(tmp_path / str(index)) as store:
            assert list(store) == ["a0", "a1", "b0", "b1"]


@pytest.mark.parametrize("power", range(-12, 13, 2))
def test_values_of_any_scale_survive(power):
    values = np.random.default_rng(power + 12).normal(size=(5, 64)) * 10.0**power
    kept = compact(values)
    assert np.abs(kept - values).max() <= np.abs(values).max() / 2000
    assert (kept.dtype == np.float16) == (-2 <= power <= 4)
