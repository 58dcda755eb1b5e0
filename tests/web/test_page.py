"""The server's page, in Chromium."""

import csv
from pathlib import Path

import pytest

import vidtell

CUES = (
    "video => [...video.textTracks[0].cues].map(c => [c.startTime, c.getCueAsHTML().textContent])"
)


def open_page(page, client, *files):
    page.goto(str(client.base_url))
    page.set_input_files("#files", files)


def finished(page, cards=1):
    page.locator("article:not(.working)").nth(cards - 1).wait_for()


def download(page, label):
    with page.expect_download() as coming:
        page.get_by_text(label).press("Enter")
    return coming.value.suggested_filename, Path(coming.value.path()).read_bytes()


def test_a_real_clip_by_keyboard_alone(page, serve, samples):
    video = samples / "bikes.mp4"
    with vidtell.load() as shipped:
        caption = shipped.caption(video)
        page.on("filechooser", lambda chooser: chooser.set_files(video))
        page.goto(str(serve(shipped).base_url))
        page.keyboard.press("Tab")
        page.keyboard.press("Tab")
        assert page.locator("#files:focus").count()
        page.keyboard.press("Enter")
        finished(page)
    assert page.inner_text(".vt-sentence") == caption.text

    for _ in range(30):  # past the options and the player's controls
        page.keyboard.press("Tab")
        if page.locator(".vt-word:focus").count():
            break
    page.keyboard.press("Tab")
    word, panel = caption.words[1], page.locator(".vt-panel:visible")
    assert f"“{word.text}”" in panel.inner_text()
    assert f"motion {word.attention['motion'][3]:.0%}" in panel.aria_snapshot()
    frames = page.locator(".vt-frame img:visible")
    assert frames.evaluate_all("all => all.map(i => [i.naturalWidth, i.naturalHeight])") == (
        [[320, 136]] * len(caption.times["motion"])
    )
    name, text = download(page, "Subtitles (SRT)")
    assert name == "bikes.srt"
    assert text.decode() == f"1\n00:00:00,000 --> 00:00:10,000\n{caption.text}\n\n"


def test_scenes_seek_the_player_and_load_as_its_track(page, serve, captioner, videos):
    scenes = captioner.describe(videos.long).captions
    assert len(scenes) > 3
    open_page(page, serve(), videos.long)
    finished(page)
    assert page.locator(".scenes span").all_inner_texts() == [scene.text for scene in scenes]

    player = page.locator("video")
    page.wait_for_function("() => document.querySelector('track').readyState === 2")
    assert player.evaluate(CUES) == [[round(scene.start, 3), scene.text] for scene in scenes]

    def shown():
        return player.evaluate("video => video.currentTime"), page.inner_text(".vt-sentence")

    page.locator(".timeline div").nth(2).click()
    assert shown() == (pytest.approx(scenes[2].start, abs=0.01), scenes[2].text)
    page.locator(".scenes :checked").press("ArrowDown")
    assert shown() == (pytest.approx(scenes[3].start, abs=0.01), scenes[3].text)
    player.evaluate("video => { video.currentTime = 1 }")
    page.locator(".scenes label:first-child :checked").wait_for(state="attached")
    assert shown() == (1, scenes[0].text)

    assert download(page, "WebVTT")[1].startswith(b"WEBVTT\n")
    name, table = download(page, "CSV")
    assert (name, table[:3]) == ("long.csv", b"\xef\xbb\xbf")
    rows = csv.DictReader(table.decode("utf-8-sig").splitlines())
    assert [row["caption"] for row in rows] == [scene.text for scene in scenes]


def test_dropped_files_on_a_phone_each_get_a_card_and_markup_stays_text(
    page, serve, captioner, videos
):
    name = '<img src=x onerror="alert(1)">' + "long" * 30 + ".mp4"
    files = {
        name: videos.clips[0].read_bytes(),
        "old.avi": videos.browsers_cannot_play.read_bytes(),
        "<i>notes.mp4": b"words",
        "big.mp4": bytes(100_001),
    }
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(str(serve(upload=100_000).base_url))
    page.evaluate(
        """files => {
          const dataTransfer = new DataTransfer();
          for (const [name, bytes] of files) {
            dataTransfer.items.add(new File([Uint8Array.from(bytes, b => b.charCodeAt())], name));
          }
          document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        [[name, content.decode("latin-1")] for name, content in files.items()],
    )
    finished(page, 4)
    assert page.locator("h2").all_inner_texts() == list(files)
    good, old, notes, big = page.locator("article").all()
    caption = captioner.caption(videos.clips[0]).text
    assert "<" in caption
    assert good.locator(".vt-sentence").inner_text() == caption
    assert not page.locator("article :is(i, img[src=x], h2 *, .vt-word *)").count()
    old.get_by_text("cannot play").wait_for()
    assert old.locator("img:visible").count() == 8
    assert (good.locator("video").is_visible(), old.locator("video").is_visible()) == (True, False)
    assert "not a video" in notes.inner_text()
    assert "limit of 0.1 MB" in big.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_progress_shows_and_cancelling_gives_the_place_to_the_next(page, serve, held, videos):
    client = serve(held, queue=1)
    open_page(page, client, videos.long)
    page.get_by_text("Captioning").wait_for()
    held.holds = lambda paths: False
    page.set_input_files("#files", videos.clips[0])
    page.get_by_text("Waiting for its turn").wait_for()
    assert page.locator("progress:visible").count() == 2
    page.get_by_text("Cancel").last.click()
    finished(page)
    assert page.locator("h2").all_inner_texts() == ["clip0.mp4"]
    assert page.locator(".vt-word").count()
    held.gate.set()


def test_the_openapi_page_can_send_a_video(page, serve, captioner, videos):
    page.goto(f"{serve().base_url}/docs")
    page.get_by_text("/captions").click()
    page.get_by_text("Try it out").click()
    page.set_input_files("input[type=file]", videos.clips[0])
    page.get_by_text("Execute").click()
    confidence = round(captioner.caption(videos.clips[0]).confidence, 4)
    assert f'"confidence": {confidence}' in page.inner_text(".live-responses-table")
