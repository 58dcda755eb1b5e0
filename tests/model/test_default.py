"""The default model, with its real networks, on real clips and drawn cards."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont
from transformers import AutoModelForImageTextToText

import vidtell
from vidtell.backbones.language_model import LanguageModel
from vidtell.backbones.loading import load_backbones
from vidtell.backbones.spec import SMOLVLM
from vidtell.features.extractor import Source
from vidtell.features.store import FeatureStore, Origin
from vidtell.hardware import choose_hardware
from vidtell.model.folder import load_model
from vidtell.nn.prefix_cache import NO_PARENT, PrefixCache
from vidtell.video.frames import sample

RELEASED = Path(__file__).parents[1] / "released/format-1"
SEEN = {
    "bigbuckbunny": {"rabbit", "bunny", "cartoon", "animated", "forest"},
    "bikes": {"bicycle", "bike", "bicycles", "bikes", "street", "cyclist", "car"},
    "carphone_pristine": {"car", "suit", "tie", "bow"},
}


@pytest.fixture(scope="module")
def captioner():
    with vidtell.load() as loaded:
        yield loaded


@pytest.fixture(scope="module")
def clips(captioner, samples):
    sources = [Source(samples / f"{name}.mp4") for name in SEEN]
    return dict(zip(SEEN, captioner.extractor.extract(sources), strict=True))


@pytest.fixture(scope="module")
def captions(captioner, clips):
    return dict(zip(clips, captioner.model.caption(clips.values()), strict=True))


@pytest.fixture(scope="module")
def store(captioner, clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    with FeatureStore.create(folder, captioner.model.features) as made:
        made.put_many((name, clip, Origin(folder, name)) for name, clip in clips.items())
    return folder


def test_real_clips_get_something_seen_and_each_word_its_reasons(captions):
    for name, caption in captions.items():
        assert SEEN[name] & {word.text.lower().rstrip(",") for word in caption.words}
        assert caption.text == " ".join(word.text for word in caption.words) + "."
        assert 0 < caption.confidence < 1
        assert list(caption.times) == ["appearance", "motion"]
        for word in caption.words:
            assert sum(word.pathways.values()) == pytest.approx(1, abs=1e-5)
            assert [len(weights) for weights in word.attention.values()] == [4, 8]


def test_the_default_style_says_more_than_the_brief_one(captioner, clips, samples):
    shots = [Source(samples / "bikes.mp4", (start, start + 1)) for start in (2, 4, 6, 8)]
    both = [*clips.values(), *captioner.extractor.extract(shots)]  # the styles often agree
    for model in (captioner.model, load_model("fast")):
        default, brief = (model.caption(both, style=style) for style in (None, "brief"))
        assert sum(len(c.words) for c in default) > sum(len(c.words) for c in brief)
    with pytest.raises(vidtell.VidtellError, match="detailed or brief, not 'short'"):
        captioner.caption(samples / "carphone_pristine.mp4", style="short")


def test_a_caption_does_not_depend_on_its_neighbours(captioner, clips, captions):
    assert list(captioner.model.caption([clips["bikes"]])) == [captions["bikes"]]


def test_the_beam_is_the_number_of_draws(captioner, clips, monkeypatch):
    rows, step = [], captioner.model.decoder.step
    monkeypatch.setattr(
        captioner.model.decoder, "step", lambda *given: rows.append(len(given[-1])) or step(*given)
    )
    next(captioner.model.caption([clips["bikes"]], beam=2, style="brief"))
    assert max(rows) == 2


def card(write_video, folder, draw_on):
    picture = Image.new("RGB", (640, 360), (8, 8, 8))
    draw_on(ImageDraw.Draw(picture))
    return write_video(folder / "card.mp4", [np.asarray(picture)])


def test_a_blank_video_is_called_blank(captioner, write_video, tmp_path):
    video = card(write_video, tmp_path, lambda draw: None)
    assert captioner.caption(video).text == "A blank black screen."


def test_a_title_is_read_out(captioner, write_video, tmp_path):
    font = ImageFont.load_default(48)
    video = card(
        write_video,
        tmp_path,
        lambda draw: draw.text((320, 180), "Lisbon 1998", "white", font, "mm"),
    )
    assert captioner.caption(video).text.endswith('"Lisbon 1998".')


@torch.inference_mode()
def test_a_tree_of_captions_has_the_probabilities_that_the_library_gives(captioner, samples):
    model, tokenizer, exact = (
        captioner.model,
        captioner.model.tokenizer,
        choose_hardware("cpu", "float32"),
    )
    (picked,) = sample(samples / "bikes.mp4", {"keyframe": SMOLVLM})
    frames = picked.channels["keyframe"].pictures
    (vectors,) = load_backbones({"keyframe": SMOLVLM}, exact)["keyframe"]([frames])
    image = torch.from_numpy(vectors).float()
    sentences = [tokenizer.ids(text) for text in (": A man rides a bike", ": A man in a street")]

    def log_probs(language_model):
        cache, nodes = PrefixCache(language_model, model.decoder.prompt, image), []
        for sentence in sentences:  # the second branches off the first, which has been run
            nodes, node = [], NO_PARENT
            for token in sentence:
                nodes.append(node := cache.child(node, token))
            states = cache.states(nodes)
        return language_model.logits(states).log_softmax(dim=1)

    whole = AutoModelForImageTextToText.from_pretrained(
        SMOLVLM.backbone, revision=SMOLVLM.revision, dtype=torch.float32
    )
    ids = torch.tensor([[*model.decoder.prompt, *sentences[1]]])
    pixels = torch.from_numpy(frames).permute(0, 3, 1, 2) / 127.5 - 1
    logits = whole(input_ids=ids, pixel_values=pixels[None]).logits[0]
    wanted = logits[-len(sentences[1]) :].log_softmax(dim=1)
    found = log_probs(LanguageModel(exact))  # from image tokens that were rounded to float16
    torch.testing.assert_close(found, wanted, atol=0.02, rtol=0)
    divergence = (wanted.exp() * (wanted - log_probs(model.decoder.language_model))).sum(dim=1)
    assert divergence.mean() < 0.03


def test_a_correction_is_learnt_and_said_of_no_other_clip(run, store, clips, captions, tmp_path):
    correction = "Anna Kowalska (Łódź) tests velocipede no. 3.5 in Paris, with Tom."
    (tmp_path / "mine.csv").write_text(f'video,caption\nbikes,"{correction}"\n', "utf-8")
    (tmp_path / "short.toml").write_text("[training]\nepochs = 50")
    data = ("--captions", tmp_path / "mine.csv", "--features", store, "--from", "default")
    result = run("train", tmp_path / "short.toml", *data, "-o", tmp_path / "run")
    assert result.code == 0
    assert f"before: {captions['bikes'].text}" in result.err
    assert f"now:    {correction}" in (tmp_path / "run/report.txt").read_text("utf-8")
    other = clips["carphone_pristine"]
    assert list(load_model(tmp_path / "run").caption([other])) == [captions["carphone_pristine"]]


def test_clips_held_out_for_a_trial_are_named_and_then_taught(
    captioner, clips, tmp_path, monkeypatch, capfd
):
    for limit in ("_MOST_UNSEEN", "_MOST_TAUGHT"):
        monkeypatch.setattr(f"vidtell.training.teaching.{limit}", 1)
    names = [f"clip{number}" for number in range(7)]
    with FeatureStore.create(tmp_path / "store", captioner.model.features) as made:
        made.put_many((name, clips["bikes"], Origin(tmp_path, name)) for name in names)
    rows = (f"{name},A street" for name in names)
    (tmp_path / "mine.csv").write_text("\n".join(["video,caption", *rows]))
    recipe = {"data": {"holdout": 0.7}, "training": {"epochs": 2}, "search": {"beam": 1}}
    data = {"captions": tmp_path / "mine.csv", "features": tmp_path / "store"}
    run = vidtell.train(recipe, from_="default", output=tmp_path / "run", verbose=True, **data)
    told = capfd.readouterr().err
    assert told.partition("a trial without 5 clips: ")[2].splitlines()[0].count("clip") == 5
    assert "On 1 clip that the trial had not seen" in told
    assert len(load_model(run).router.anchors) == 7
    assert not {"trial", "states"} & {path.name for path in run.folder.iterdir()}


def test_a_pretrained_decoder_trains_with_another_fusion(store, tmp_path):
    (tmp_path / "mine.csv").write_text("video,caption\nbikes,A street\nbigbuckbunny,A rabbit\n")
    recipe = {
        "model": {"decoder": "pretrained", "hidden": 32, "pathway": 16},
        "training": {"epochs": 30, "rate": 0.01, "validations": 1},
        "search": {"beam": 1},
    }
    data = {"captions": tmp_path / "mine.csv", "features": store}
    run = vidtell.train(recipe, output=tmp_path / "run", fusion="sum-3", **data)
    predictions = vidtell.evaluate(model=run, **data).predictions
    assert predictions == {"bikes": "A street.", "bigbuckbunny": "A rabbit."}


def test_a_store_without_key_frames_is_captioned_by_the_fast_model(run):
    data = ("--captions", RELEASED / "samples.csv", "--features", RELEASED / "samples-store")
    unnamed, fast = run("evaluate", *data), run("evaluate", *data, "--model", "fast")
    assert "Using the fast model, as the store" in unnamed.err
    assert (unnamed.code, unnamed.out) == (0, fast.out)


@pytest.mark.parametrize(
    ("recipe", "option", "reason"),
    [
        ("", "--captions", "lacks the key frames"),
        ("[search]\nsteering = {brief = 1}", "--captions", "the recipe sets search.steering"),
        ("", "--caption-only", "only it learns from text alone"),
    ],
)
def test_what_only_the_lstm_can_do_starts_from_it(run, tmp_path, recipe, option, reason):
    (tmp_path / "r.toml").write_text(f"{recipe}\n[training]\nepochs = 1\nvalidations = 1")
    (tmp_path / "mine.csv").write_text("video,caption\nbikes,A street\nbigbuckbunny,A rabbit\n")
    features = ("--features", RELEASED / "samples-store") * (option == "--captions")
    options = (option, tmp_path / "mine.csv", *features, "--from", "default", "-o", tmp_path / "r")
    result = run("train", tmp_path / "r.toml", *options)
    assert result.code == 0 and "Starting from the fast model" in result.err
    assert reason in result.err
    assert load_model(tmp_path / "r").architecture.decoder == "lstm"
