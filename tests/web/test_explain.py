"""The explanation in files and notebooks."""

import io
import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image

from vidtell import Caption, Description, Word
from vidtell.explain.explanation import explain
from vidtell.explain.figure import draw
from vidtell.explain.stills import stills
from vidtell.output.plots import PATHWAY_STYLES, SPARE_STYLES
from vidtell.text.vocabulary import to_sentence

TIMES = {"appearance": (0.2, 1.0), "motion": (0.2, 0.6, 1.0, 1.4)}


def made(words, video=None):
    """A caption whose words take the pathways in turn, each looking at a moment of its own."""
    reasons = [
        Word(
            text,
            0.25 + n % 3 / 10,
            dict(zip(PATHWAY_STYLES, np.roll([0.7, 0.2, 0.1], n).tolist(), strict=True)),
            {name: tuple(np.eye(len(t))[n % len(t)].tolist()) for name, t in TIMES.items()},
        )
        for n, text in enumerate(words)
    ]
    return Caption(to_sentence(words), tuple(reasons), 0.5, 0, 1.6, TIMES, video=video)


def has_colour(path, pathway):
    pixels = np.asarray(Image.open(path).convert("RGB"))
    return (pixels == list(bytes.fromhex(PATHWAY_STYLES[pathway][0][1:]))).all(axis=-1).sum() > 300


def test_pointing_or_tabbing_shows_a_words_own_evidence_and_notebook_cells_do_not_clash(
    page, videos
):
    caption = made(["dog", "runs", "home"], videos.clips[0])
    page.set_content(caption._repr_html_() * 2 + made(["cat"])._repr_html_())
    first, second, third = page.locator(".vidtell").all()
    assert first.locator(".vt-sentence").inner_text() == "Dog runs home."
    looks = first.locator(".vt-word").evaluate_all(
        """words => words.map(word => [
            getComputedStyle(word).borderBottomColor, getComputedStyle(word, "::before").content[1]
        ])"""
    )
    assert looks == [["rgb(0, 114, 178)", "●"], ["rgb(213, 94, 0)", "■"], ["rgb(0, 158, 115)", "▲"]]
    assert "not at hand" in third.inner_text()

    def said(cell):
        return " ".join(cell.locator(".vt-why:visible").inner_text().split())

    def frames():
        shots = [second.locator("img").nth(n).screenshot() for n in range(4)]
        return np.array([np.asarray(Image.open(io.BytesIO(shot))).std() for shot in shots])

    contrast = frames()
    second.locator(".vt-word").first.focus()
    page.keyboard.press("Tab")
    assert said(second) == "“runs” probability 35% appearance 10% motion 70% correlation 20%"
    assert said(first).startswith("All words confidence 50%")
    bars = second.locator(".vt-panel:visible .vt-weight")
    assert bars.all_inner_texts() == ["0%", "0%", "", "100%", "100%", "0%", "", "0%"]
    assert (frames() / contrast > 0.9).tolist() == [False, True, False, False]
    second.locator(".vt-word").last.hover()
    assert said(second).startswith("“home” probability 45%")


def test_any_named_channels_get_colours_and_shapes_of_their_own(page):
    names = ["sound", "word", "optical flow", "motion", "<b>"]
    words = tuple(
        Word(f"w{n}", 0.5, dict(zip(names, row, strict=True)), dict.fromkeys(names, (1.0,)))
        for n, row in enumerate(np.eye(5).tolist())
    )
    caption = Caption("W0 w1 w2 w3 w4.", words, 0.5, 0, 1, dict.fromkeys(names, (0.5,)))
    page.set_content(caption._repr_html_())
    looks = page.locator(".vt-word").evaluate_all(
        "all => all.map(word => getComputedStyle(word, '::before')).map(s => s.color + s.content)"
    )
    assert len(set(looks)) == len(looks) == 5
    assert "sound, word, optical flow, how they move (motion), or <b>." in page.inner_text(
        ".vt-hint"
    )
    figure = Image.open(io.BytesIO(draw(Description((caption,), split=False)))).convert("RGB")
    drawn = {"#{:02X}{:02X}{:02X}".format(*rgb) for _, rgb in figure.getcolors(1 << 24)}
    assert {colour for colour, _ in SPARE_STYLES} < drawn


def test_the_strip_has_the_frames_that_were_seen_upright_and_in_shape(tmp_path, write_video):
    frames = np.zeros((20, 48, 64, 3), np.uint8)
    frames[:, :, :32] = 10 * np.arange(20)[:, None, None, None]  # the left half tells the time
    flat = write_video(tmp_path / "flat.mp4", frames)
    found = list(stills(flat, [0.3, 0.3, 1.7], 32))
    assert [picture.size for picture in found] == [(32, 24)] * 3
    assert [picture.getpixel((4, 4))[0] for picture in found] == pytest.approx([30, 30, 170], abs=4)
    brief = write_video(tmp_path / "brief.mp4", frames[:2])  # the decoder holds both frames back
    assert [picture.size for picture in stills(brief, [0, 5], 32)] == [(32, 24)]

    with av.open(flat) as source, av.open(tmp_path / "turned.mp4", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(90)
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    (turned,) = stills(tmp_path / "turned.mp4", [1.7], 32)
    assert turned.size == (24, 32)
    assert [turned.getpixel((12, y))[0] for y in (4, 28)] == pytest.approx([0, 170], abs=4)


def test_a_caption_displays_after_its_file_has_gone(captioner, videos, tmp_path):
    video = shutil.copy(videos.clips[0], tmp_path / "soon-gone.mp4")
    caption = captioner.caption(video)
    assert caption._repr_html_().count("<img src") == 8
    video.unlink()
    html = caption._repr_html_()
    assert ("<img" in html, "not at hand" in html) == (False, True)
    assert html.count('tabindex="0"') == len(caption.words)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(
    "words",
    [
        [],
        ["一", "只", "dog", "跑"],
        ["ßeta", "iPhone"],
        ["كلب", "يركض"],
        ["$a^", "word" * 40],
        ["go"] * 25,
    ],
)
def test_any_sentence_is_shown_as_it_is_written(words, tmp_path):
    (it,) = explain([caption := made(words)], side=32)
    assert "".join(word.gap + word.text for word in it.words) + it.stop == caption.text
    assert it.stop in ("", ".")
    (tmp_path / "figure.png").write_bytes(draw(Description((caption,), split=False)))
    ink = np.asarray(Image.open(tmp_path / "figure.png").convert("L")) < 250
    assert ink.any() == bool(words)
    assert not ink[:, [0, -1]].any()  # nothing runs off the sheet


def test_times_read_as_in_a_player():
    (it,) = explain([made(["a"])], side=32)
    assert [it.time(t) for t in (0, 59.96, 3723.44)] == ["0:00.0", "1:00.0", "1:02:03.4"]
    (brief,) = explain([replace(made(["a"]), end=0.5)], side=32)
    assert brief.time(0.04) == "0:00.04"


@pytest.mark.parametrize(
    ("fusion", "pathways", "channels"),
    [
        ("tddf", 3, {"appearance", "motion"}),
        ("sum-2", 0, {"appearance", "motion"}),
        ("motion", 0, {"motion"}),
        ("ta", 0, {"joint"}),
        ("mean-pool", 0, set()),
    ],
)
def test_every_kind_of_model_is_explained(
    run, tiny, page, videos, tmp_path, fusion, pathways, channels
):
    video = shutil.copy(videos.clips[0], tmp_path / "<b>&amp;.mp4")
    call = ("explain", video, "--model", tiny(fusion), "--precision", "float32", "-o")
    result = run(*call, tmp_path / "new/why.HTML")
    assert (result.code, result.err) == (0, "")
    page.goto((tmp_path / "new/why.HTML").as_uri())
    assert page.inner_text("h1") == video.name
    assert page.inner_text(".vt-sentence") == result.out.strip()
    page.keyboard.press("Tab")
    panel = page.locator(".vt-panel:visible")
    assert panel.locator(".vt-pathway").count() == pathways
    labels = panel.get_by_role("img").evaluate_all("bars => bars.map(bar => bar.ariaLabel)")
    assert {label.split()[0] for label in labels} == channels
    assert page.locator("img").evaluate_all("all => all.map(i => i.naturalWidth)") == [320] * 8

    assert run(*call, tmp_path / "why.png").code == 0
    assert has_colour(tmp_path / "why.png", "correlation") <= bool(pathways)
    assert has_colour(tmp_path / "why.png", "motion") == ("motion" in channels)


@pytest.fixture
def command(run, captioner, monkeypatch):
    monkeypatch.setattr("vidtell.captioner.load", lambda *_, **__: captioner)
    monkeypatch.setattr(captioner, "close", lambda: None)
    return lambda *arguments: run("explain", *arguments)


def test_a_long_video_goes_by_scene(command, captioner, videos, tmp_path, monkeypatch):
    scenes = captioner.describe(videos.long).captions
    assert command(videos.long, "-o", tmp_path / "all.html").out.splitlines() == [
        scene.text for scene in scenes
    ]
    html = (tmp_path / "all.html").read_text()
    frames = sum(len({*scene.times["appearance"], *scene.times["motion"]}) for scene in scenes)
    assert (html.count("<h2>Scene"), html.count("<img src")) == (len(scenes), frames)

    monkeypatch.setattr("vidtell.library.explaining._FIGURE_SCENES", 2)
    result = command(videos.long, "-o", tmp_path / "some.png")
    assert f"2 longest of {len(scenes)} scenes" in result.err
    result = command(videos.long, "-o", tmp_path / "one.png", "--at", scenes[2].start + 1)
    assert (result.out, result.err) == (scenes[2].text + "\n", "")
    some, one = (Image.open(tmp_path / name).height for name in ("some.png", "one.png"))
    assert some == pytest.approx(2 * one, abs=2)
    assert "ends at 126 s" in command(videos.long, "-o", tmp_path / "x.png", "--at", 500).err


def test_no_file_is_lost(command, videos, tmp_path):
    clip, output = videos.clips[0], tmp_path / "mine.png"
    output.write_text("my notes")
    assert "--overwrite" in command(clip, "-o", output).err
    assert "is an input" in command(output, "-o", output, "--overwrite").err
    assert ".html or .png" in command(clip, "-o", tmp_path / "why.pdf").err
    missing = command("missing.mp4", "-o", output, "--overwrite")
    assert (missing.code, missing.err) == (1, "missing.mp4: no such file or directory\n")
    assert output.read_text() == "my notes"
    assert command(clip, "-o", output, "--overwrite").code == 0
    assert Image.open(output).width > 1800
    (backup,) = set(tmp_path.iterdir()) - {output}
    assert backup.read_text() == "my notes"
