import shutil

import numpy as np
import pytest

from vidtell.backbones.choice import FeatureChoice
from vidtell.backbones.spec import require_features
from vidtell.errors import VidtellError
from vidtell.features import import_features, importing
from vidtell.features.store import FeatureStore

IDS = ["-4wsuPCjDBc_5_15", "video1", "take.2", "007"]


def arrays(seed=0, width=6, ids=IDS):
    random = np.random.default_rng(seed)
    return {clip: random.normal(size=(random.integers(1, 9), width)) for clip in ids}


def write(path, named):
    """An HDF5 or .npz file, or a folder of .npy files, by the path's suffix."""
    if path.suffix == ".h5":
        with pytest.importorskip("h5py").File(path, "w") as file:
            file.update(named)
    elif path.suffix == ".npz":
        np.savez_compressed(path, **named)
    else:
        for name, array in named.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            np.save(path / f"{name}.npy", array)
    return path


@pytest.fixture
def bring(run, tmp_path):
    def call(appearance, *options, store="store"):
        result = run(
            "import-features", "--appearance", appearance, "-o", tmp_path / store, *options
        )
        if FeatureStore.exists(tmp_path / store):
            with FeatureStore(tmp_path / store) as found:
                result.spec, result.clips = found.spec, dict(found)
        return result

    return call


def holds(result, wanted, channel="appearance"):
    assert set(result.clips) == set(wanted)
    for clip, array in wanted.items():
        vectors = result.clips[clip].tracks[channel].vectors
        assert vectors.shape == np.atleast_2d(array).shape
        np.testing.assert_allclose(vectors, np.atleast_2d(array), rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize(
    ("file", "naming"),
    [
        ("folder", "{}"),
        ("folder", "{}.avi"),
        ("all.npz", "{}"),
        ("all.npz", "{}.MP4"),
        ("all.h5", "{}"),
        ("all.h5", "feats/train/{}.avi"),
        ("all.h5", "{}/c3d_features"),
        ("all.h5", "train/{}/fc6/data"),
    ],
)
def test_every_form_gives_the_same_clips(bring, tmp_path, file, naming):
    wanted = arrays()
    result = bring(write(tmp_path / file, {naming.format(c): a for c, a in wanted.items()}))
    assert (result.code, result.out) == (0, "")
    holds(result, wanted)


def test_folders_of_archives(bring, tmp_path):
    wanted = arrays()
    for folder in ("each", "shards"):
        (tmp_path / folder).mkdir()
    for clip, array in wanted.items():
        write(tmp_path / "each" / f"{clip}.npz", {"feats": array, "boxes": np.ones(4)})
    write(tmp_path / "shards" / "train.npz", dict(list(wanted.items())[:3]))
    write(tmp_path / "shards" / "test.npz", dict(list(wanted.items())[3:]))
    holds(bring(tmp_path / "shards", store="other"), wanted)
    assert "--appearance-key" in bring(tmp_path / "each").err
    assert "has no 'feat'" in bring(tmp_path / "each", "--appearance-key", "feat").err
    holds(bring(tmp_path / "each", "--appearance-key", "feats"), wanted)


def test_two_channels_from_one_file(bring, tmp_path):
    groups = {"rgb": arrays(0), "flow": arrays(1, width=3)}
    file = write(tmp_path / "a.h5", {f"{g}/{c}": a for g in groups for c, a in groups[g].items()})
    result = bring(file, "--appearance-key", "rgb", "--motion", file, "--motion-key", "flow")
    holds(result, groups["rgb"])
    holds(result, groups["flow"], "motion")


def test_shapes_types_and_sizes_of_value(bring, tmp_path):
    base = np.arange(1.0, 13).reshape(2, 6)
    given = {
        "one vector": base[0],
        "pooled": base[..., None, None],
        "batch": base[None],
        "fortran": np.asfortranarray(base),
        "big-endian": base.astype(">f4"),
        "bytes": base.astype(np.uint8),
        "huge": base * 1e6,
        "2019/beach": base * -1e5,
    }
    wanted = {clip: array.reshape(-1, 6) for clip, array in given.items()}
    holds(bring(write(tmp_path / "in", given)), wanted)


def test_steps_are_thinned_evenly_and_have_no_seconds(bring, tmp_path):
    given = {"long": np.arange(80.0)[:, None], "short": np.ones((3, 1))}
    result = bring(write(tmp_path / "in", given), "--steps", 4)
    holds(result, given | {"long": given["long"][10::20]})
    clip = result.clips["long"]
    assert (clip.start, clip.end) == (0, 0)
    assert clip.tracks["appearance"].times.tolist() == [0.125, 0.375, 0.625, 0.875]


def test_bad_clips_are_named_and_the_rest_imported(bring, tmp_path):
    bad = {
        "!narrow": (np.ones((2, 5)), "not steps x 6"),
        "nan": (np.array([1, 2, 3, 4, 5, np.nan]), "NaN"),
        "inf": (np.full((2, 6), -np.inf), "infinite"),
        "vast": (np.full((2, 6), 1e200), "infinite"),
        "zero": (np.zeros((2, 6)), "all zero"),
        "cube": (np.ones((2, 2, 6)), "(2, 2, 6)"),
        "hollow": (np.ones((0, 6)), "not an array of numbers"),
        "words": (np.array(["a"]), "not an array of numbers"),
        "pickled": (np.array([{}]), "cannot be read"),
        "short": (np.ones((9, 6)), "cannot be read"),
    }
    folder = write(tmp_path / "in", arrays() | {clip: array for clip, (array, _) in bad.items()})
    (folder / "short.npy").write_bytes((folder / "short.npy").read_bytes()[:-9])
    (folder / "junk.npz").write_text("junk")
    result = bring(folder)
    assert result.code == 1 and "junk.npz: cannot be read" in result.err
    assert f"4 imported, 0 already there, {len(bad)} failed" in result.err
    lines = result.err.replace(str(tmp_path), "").splitlines()
    for clip, (_, cause) in bad.items():
        assert any(clip in line and cause in line for line in lines), clip
    holds(result, arrays())


def test_channels_with_different_ids_are_counted(bring, tmp_path):
    appearance = write(tmp_path / "a", arrays(ids=["train/x", "train/y", "train/z"]))
    result = bring(appearance, "--motion", write(tmp_path / "m.npz", arrays(ids=["x.avi", "w"])))
    assert result.code == 1 and list(result.clips) == ["train/x"]
    assert "2 clips with only appearance features: 'train/y', 'train/z'" in result.err
    assert "1 clip with only motion features: 'w'" in result.err
    apart = bring(appearance, "--motion", write(tmp_path / "n", arrays(ids=["vid1"])), store="new")
    assert apart.code == 2 and "'train/x'" in apart.err and "'vid1'" in apart.err


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("absent", None, "no such file"),
        ("feats.pkl", b"\x80\x04N.", "pickles are never loaded"),
        ("a.npz", b"junk", "cannot be read"),
        ("a.npy", b"", "no clip can be imported"),
        ("a.npz", {}, "no features"),
        ("twice", {"a": np.ones(2), "a.avi": np.ones(2)}, "both the clip 'a'"),
    ],
)
def test_an_unusable_source_is_one_line_and_starts_no_store(bring, tmp_path, name, content, cause):
    if isinstance(content, bytes):
        (tmp_path / name).write_bytes(content)
    elif content is not None:
        write(tmp_path / name, content)
    result = bring(tmp_path / name)
    assert result.code == 2 and cause in result.err and result.err.count("\n") == 1
    assert not (tmp_path / "store").exists()


def test_the_right_width_from_another_backbone_is_refused(bring, tmp_path):
    vgg, c3d = write(tmp_path / "vgg", arrays(0)), write(tmp_path / "c3d", arrays(1))
    model = bring(vgg).spec
    copy = shutil.copytree(vgg, tmp_path / "copy")
    require_features(model, "the model", bring(copy, store="same").spec, "S")
    with pytest.raises(VidtellError, match=r"from vgg .*, but S has .* from c3d"):
        require_features(model, "the model", bring(c3d, store="other").spec, "S")
    write(vgg, arrays(2))
    overwritten = bring(vgg)
    assert overwritten.code == 2
    holds(overwritten, arrays(0))


def test_declared_features_can_come_in_parts_and_satisfy_a_recipe(bring, tmp_path):
    train, test = arrays(0, 4096), arrays(1, 4096, ["new", "video1"])
    bring(write(tmp_path / "train", train), "--appearance-name", "vgg19")
    result = bring(write(tmp_path / "test", test), "--appearance-name", "vgg19")
    assert result.code == 1 and "the store has another 'video1'" in result.err
    holds(result, test | train)
    FeatureChoice(appearance="vgg19", motion="none").require(result.spec, "S")
    refused = bring(tmp_path / "test", "--appearance-name", "vgg19:caffe")
    assert refused.code == 2 and "vgg19:caffe, but" in refused.err


def test_a_folder_that_grew_or_was_mended_goes_on(bring, tmp_path):
    bring(write(tmp_path / "in", arrays()))
    changes = arrays(1, ids=["!first", IDS[0]])
    result = bring(write(tmp_path / "in", changes))
    assert "2 imported, 3 already there, 0 failed" in result.err
    holds(result, arrays() | changes)


def test_an_interrupted_import_keeps_its_batches(bring, tmp_path, monkeypatch):
    wanted = {f"v{index:02}": np.full((1, 50), index + 1.0) for index in range(25)}
    folder, put_many = write(tmp_path / "in", wanted), FeatureStore.put_many

    def interrupt(store, clips):
        if len(store) >= 20:
            raise KeyboardInterrupt
        put_many(store, clips)

    with monkeypatch.context() as patch:
        patch.setattr(importing, "_BATCH_BYTES", 1000)
        patch.setattr(FeatureStore, "put_many", interrupt)
        assert bring(folder).code != 0
    result = bring(folder)
    assert "5 imported, 20 already there" in result.err
    holds(result, wanted)


def test_videos_cannot_join_an_imported_store(bring, run, tmp_path):
    bring(write(tmp_path / "in", arrays()))
    result = run("extract", tmp_path / "a.mp4", "-o", tmp_path / "store")
    assert result.code == 2 and "cannot be made from videos" in result.err


def test_no_clip_is_dropped_in_silence(bring, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    write(folder / "whole.npz", {"feats": np.ones(6), "boxes": np.ones(4)})
    write(folder / "keyless.npz", {"boxes": np.ones(4)})
    write(folder / "hollow.npz", {})
    (folder / "tensor.pt").write_bytes(b"PK")
    (tmp_path / "disk").mkdir()
    write(tmp_path / "disk" / "linked.npz", {"feats": np.ones(6)})
    (folder / "more").symlink_to(tmp_path / "disk")
    (folder / "loop").symlink_to(folder)
    result = bring(folder, "--appearance-key", "feats")
    assert result.code == 1 and set(result.clips) == {"whole", "more/linked"}
    assert all(name in result.err for name in ("keyless", "hollow.npz", "tensor.pt"))


def test_linked_hdf5_arrays_are_clips(bring, tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["one"] = np.ones(6)
        file["hard"], file["soft"] = file["one"], h5py.SoftLink("/one")
    assert set(bring(tmp_path / "a.h5").clips) == {"one", "hard", "soft"}


def test_the_input_folder_cannot_be_the_store(bring, tmp_path):
    folder = write(tmp_path / "in", arrays())
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert bring(folder, store="in").code == 2
    assert bring(folder, store="in/007.npy").code == 2
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_damaged_clip_is_named_and_imported_again(bring, tmp_path):
    folder = write(tmp_path / "in", arrays())
    bring(folder)
    with FeatureStore(tmp_path / "store") as store:
        store._run("UPDATE clips SET tensors = zeroblob(length(tensors)) WHERE id = ?", b"007")
    result = bring(folder)
    assert result.code == 0 and "'007' are damaged" in result.err
    holds(result, arrays())


def test_python_takes_any_named_channels_and_prints_nothing(tmp_path, capfd):
    names = ["appearance", "audio", "depth"]
    sources = {name: str(write(tmp_path / name, arrays(seed))) for seed, name in enumerate(names)}
    assert import_features(sources, str(tmp_path / "store")) == (len(IDS), 0, {})
    with FeatureStore(tmp_path / "store") as store:
        assert list(store["007"].tracks) == names
    assert capfd.readouterr() == ("", "")


def test_published_files(bring, shared):
    folder = shared / "data/formats/features"
    result = bring(folder / "resnet152", "--motion", folder / "conv3d")
    for channel, name in (("appearance", "resnet152"), ("motion", "conv3d")):
        holds(result, {file.stem: np.load(file) for file in (folder / name).iterdir()}, channel)
    vgg = np.load(folder / "vgg/-_hbPLsZvvo_5_8.avi.npy")
    holds(bring(folder / "vgg", store="vgg"), {"-_hbPLsZvvo_5_8": vgg})
