import pytest

from vidtell.backbones.choice import FeatureChoice
from vidtell.backbones.paper import C3D, Vgg19
from vidtell.backbones.spec import DEFAULT_FEATURES, SIGLIP, XCLIP, Imported, require_features
from vidtell.errors import VidtellError
from vidtell.features.extractor import Extractor

PAPER = FeatureChoice(appearance="vgg19", motion="c3d", motion_weights="not/here/c3d.pickle")


def imported(appearance, motion="c3d", width=4096, **more):
    return {
        "appearance": Imported(backbone=appearance, width=width, **more),
        "motion": Imported(backbone=motion, width=4096),
    }


def test_names_and_steps_resolve():
    assert FeatureChoice().resolve() == DEFAULT_FEATURES
    assert FeatureChoice(appearance=SIGLIP.backbone).resolve() == DEFAULT_FEATURES
    [paper] = FeatureChoice(appearance="googlenet", motion="none").resolve().values()
    assert (paper.frames, paper.width) == (28, 1024)
    spec = FeatureChoice(appearance_steps=2, motion_steps=3).resolve()
    assert [channel.frames for channel in spec.values()] == [2, 3]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"motion": "i3d"}, "xclip, c3d or none"),
        ({"appearance": "c3d"}, "needs an image model"),
        ({"appearance_weights": "a.pth"}, "siglip takes no file"),
        ({"motion_weights": "a.pth"}, "xclip takes no file"),
        ({"motion": "c3d"}, "--motion-weights"),
        ({"motion_steps": 0}, "motion_steps"),
    ],
)
def test_wrong_choices(table, cause):
    with pytest.raises(VidtellError, match=cause):
        FeatureChoice.check(table, "recipe").resolve()


def test_a_store_is_checked_without_weights():
    c3d = C3D.preset.model_copy(update={"revision": "sha256:" + "a" * 64})
    PAPER.require({"appearance": Vgg19.preset, "motion": c3d}, "S")
    PAPER.require(imported("vgg19"), "S")
    PAPER.require(imported("VGG19:caffe", "c3d:fc6"), "S")
    FeatureChoice(motion="none").require(DEFAULT_FEATURES, "S")
    other = {"appearance": SIGLIP.model_copy(update={"backbone": "some/model"}), "motion": XCLIP}
    FeatureChoice(appearance="some/model").require(other, "S")
    with pytest.raises(VidtellError, match=f"{'b' * 40}, but S has .*{SIGLIP.revision}"):
        FeatureChoice(appearance="some/model@" + "b" * 40).require(other, "S")


@pytest.mark.parametrize(
    ("choice", "found", "message"),
    [
        (PAPER, DEFAULT_FEATURES, "needs vgg19, but S has google/siglip"),
        (
            PAPER,
            imported("vgg16"),
            "needs imported vgg19, but S has imported vgg16.*--appearance-name",
        ),
        (PAPER, imported("vgg19", fingerprint="ab"), "undeclared.*--appearance-name vgg19"),
        (PAPER, imported("vgg19", width=1000), "width=4096, but .* width=1000"),
        (FeatureChoice(), {"appearance": SIGLIP}, "needs motion features, and S has none"),
        (FeatureChoice(motion_steps=16), DEFAULT_FEATURES, "frames=16, but .* frames=8"),
    ],
)
def test_other_features_are_refused_naming_both(choice, found, message):
    with pytest.raises(VidtellError, match=message):
        choice.require(found, "S")


def test_weights_that_are_at_hand_must_be_the_store_s(tmp_path):
    (tmp_path / "c3d").write_bytes(b"other weights")
    stored = C3D.preset.model_copy(update={"revision": "sha256:" + "a" * 64})
    with pytest.raises(VidtellError, match="S has c3d with revision=sha256:aaaa"):
        FeatureChoice(motion="c3d", motion_weights=tmp_path / "c3d").require(
            {"appearance": SIGLIP, "motion": stored}, "S"
        )


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (SIGLIP.model_copy(update={"backbone": "a/b"}), "needs google/siglip.*, but S has a/b"),
        (SIGLIP.model_copy(update={"canvas": (256, 256)}), r"canvas=None, but .*\(256, 256\)"),
        (Imported(backbone="siglip", width=768), "needs google/siglip.*has imported siglip"),
    ],
)
def test_a_model_refuses_the_right_width_made_another_way(found, message):
    with pytest.raises(VidtellError, match=message):
        require_features({"appearance": SIGLIP}, "the model", {"appearance": found}, "S")


def test_imported_features_cannot_be_extracted(exact):
    with pytest.raises(VidtellError, match=r"imported vgg19.*cannot be made from videos"):
        Extractor(imported("vgg19"), exact)
