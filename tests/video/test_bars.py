"""Black bars are cropped, and dark pictures are not."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from vidtell.explain.stills import stills
from vidtell.video.cuts import find_cuts
from vidtell.video.frames import sample
from vidtell.video.spec import FrameSpec
from vidtell.video.timeline import scan

HEIGHT, WIDTH = 180, 320
BOXES = {"pillarbox": (180, 102), "letterbox": (134, 320), "both": (134, 240), "none": (180, 320)}


def boxed(frames, black=0):
    _, height, width, _ = frames.shape
    top, left = (HEIGHT - height) // 2, (WIDTH - width) // 2
    return np.pad(frames, ((0, 0), (top, top), (left, left), (0, 0)), constant_values=black)


def seen(path, spans=(None,)):
    samples = sample(path, {"v": FrameSpec(frames=1, phase=0.5, size=64)}, spans)
    return [picked.channels["v"] for picked in samples]


def assert_shows(frames, picture):
    expected = np.asarray(Image.fromarray(picture).resize((64, 64)), int)
    assert abs(frames.pictures[0] - expected).mean() < 5
    assert frames.aspect == pytest.approx(picture.shape[1] / picture.shape[0], rel=0.05)


@pytest.mark.parametrize("black", [0, 16])
@pytest.mark.parametrize("box", BOXES.values(), ids=BOXES)
def test_bars_are_cropped_from_a_video_and_from_a_still(film, write_video, tmp_path, box, black):
    inner = film([1], None, *box)
    assert_shows(*seen(write_video(tmp_path / "a.mp4", boxed(inner, black))), inner[0])
    Image.fromarray(boxed(inner, black)[0]).save(tmp_path / "a.jpg", quality=70)
    assert_shows(*seen(tmp_path / "a.jpg"), inner[0])


def test_each_scene_has_its_own_bars_and_its_stills_show_none(film, write_video, tmp_path):
    shots = [film([10], [look], *box) for look, box in enumerate(BOXES.values())]
    path = write_video(tmp_path / "a.mp4", np.concatenate([boxed(shot) for shot in shots]))
    for frames, shot in zip(seen(path, [(n, n + 1) for n in range(4)]), shots, strict=True):
        assert_shows(frames, shot[5])
    shapes = [still.height / still.width for still in stills(path, [0, 1, 2, 3], 200)]
    assert shapes == pytest.approx([height / width for height, width in BOXES.values()], rel=0.05)


def test_a_subtitle_in_a_bar_goes_with_it(film, write_video, tmp_path):
    inner = film([1], None, *BOXES["letterbox"])
    image = Image.fromarray(boxed(inner)[0])
    ImageDraw.Draw(image).text((110, 163), "Where are you going?", "white")
    assert_shows(*seen(write_video(tmp_path / "a.mp4", [np.asarray(image)])), inner[0])


def dark_pictures():
    random = np.random.default_rng(0)
    y, x = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
    stars = 255 * (random.random(y.shape) < 0.002)
    title = Image.new("L", (WIDTH, HEIGHT))
    ImageDraw.Draw(title).text((160, 90), "THE LONG\nWAY HOME", 255, anchor="mm", font_size=48)
    return {
        "blank": 0 * y,
        "dim": 8 + random.uniform(0, 12, y.shape),
        "night sky": np.where(y > 0.3, 90, stars),
        "lit street at night": np.where((y > 0.2) & (y < 0.7), 90, stars),
        "moon": 220 * (np.hypot(1.78 * x, y) < 0.7),
        "vignette": 200 * np.exp(-6 * (x**2 + y**2)),
        "glow": 200 * np.exp(-6 * y**2),
        "title": np.asarray(title),
        "banner": 150 * (abs(y) < 0.2),
        "stripes": 255 * ((abs(x) < 0.6) & (abs(x) > 0.2)),
    }


@pytest.mark.parametrize("name", dark_pictures())
def test_a_dark_picture_is_left_whole(write_video, tmp_path, name):
    picture = np.dstack([dark_pictures()[name]] * 3).astype(np.uint8)
    (frames,) = seen(write_video(tmp_path / "a.mp4", [picture]))
    assert frames.aspect == WIDTH / HEIGHT


def test_a_fade_is_left_whole(film, write_video, tmp_path):
    frames = film([20], None, HEIGHT, WIDTH) * np.linspace(0, 0.3, 20)[:, None, None, None]
    path = write_video(tmp_path / "a.mp4", frames.astype(np.uint8))
    instants = [(n / 10, n / 10 + 0.05) for n in range(20)]
    assert {frames.aspect for frames in seen(path, instants)} == {WIDTH / HEIGHT}


def test_cuts_are_the_same_within_bars(film, write_video, tmp_path):
    frames = film([30, 30, 30], None, *BOXES["pillarbox"])
    frames[70:, :, :3] = frames[70:, :, -3:] = 0  # the bars' edges are lost in shadow
    frames[70:, 30:, :8] = frames[70:, 30:, -8:] = 0
    found = []
    for name, own in {"plain.mp4": frames, "boxed.mp4": boxed(frames)}.items():
        path = write_video(tmp_path / name, own)
        found.append(find_cuts(path, scan(path), False, lambda share: None))
    assert sorted(found[1]) == [30, 60]
    assert found[1] == pytest.approx({cut: found[0][cut] for cut in (30, 60)}, abs=0.15)
