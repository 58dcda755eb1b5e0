"""Styles, rewards, text alone, and going on from another model."""

import csv
import json

import numpy as np
import pytest

from vidtell.architecture import Architecture, Search
from vidtell.backbones.spec import SIGLIP, Imported
from vidtell.features.clip import ClipFeatures, Track
from vidtell.model.folder import load_model
from vidtell.model.model import Model
from vidtell.text.vocabulary import Vocabulary
from vidtell.training.pseudo_features import PseudoFeatures
from vidtell.training.word_statistics import WordStatistics

SHAPE = "[model]\nhidden = 32\npathway = 32\nattention = 8\nembedding = 16\n"


@pytest.fixture
def train(run, tmp_path):
    def call(name, recipe, *arguments):
        (tmp_path / f"{name}.toml").write_text(recipe)
        result = run("train", tmp_path / f"{name}.toml", *arguments, "-o", tmp_path / name)
        assert result.code == 0, result.err
        return result

    return call


def rewrite(path, captions_of):
    """Replace each toy caption with those made from its noun, verb and place."""
    rows = ["video,caption,split"]
    for row in csv.DictReader(path.read_text().splitlines()):
        _, noun, _, verb, place = row["caption"].rstrip(".").split()
        rows += [f"{row['video']},{c},{row['split']}" for c in captions_of(noun, verb, place)]
    path.write_text("\n".join(rows))


def said(run, data, model, *options):
    output = model / "said.jsonl"
    assert not run("evaluate", *data, "--model", model, "-o", output, "--overwrite", *options).code
    return [json.loads(line)["caption"] for line in output.read_text().splitlines()]


def test_one_model_writes_in_both_styles(run, train, toy_world, tmp_path):
    data = toy_world(tmp_path)
    rewrite(
        data[1],
        lambda n, v, p: (
            [f"A {n} is there"] * 3 + [f"{w} keeps {v} {p}" for w in ("It", "One", "Something")]
        ),
    )
    train("run", f"{SHAPE}styles = true\n[training]\nrate = 0.01\nepochs = 15", *data)
    assert all(
        c.endswith("is there.") for c in said(run, data, tmp_path / "run", "--style", "brief")
    )
    assert sum("keeps" in caption for caption in said(run, data, tmp_path / "run")) >= 18


def test_reward_training_prefers_what_scores_to_what_is_likely(run, train, toy_world, tmp_path):
    data = toy_world(tmp_path)
    # The commonest sentence is the same for every clip, so CIDEr gives it nothing.
    rewrite(data[1], lambda n, v, p: ["Nothing much happens"] * 3 + [f"That {n} stands"])
    train("base", f"{SHAPE}[training]\nrate = 0.01\nepochs = 30\nvalidations = 1", *data)
    assert said(run, data, tmp_path / "base").count("Nothing much happens.") >= 16
    recipe = "[training]\nrate = 0.005\nepochs = 8\nvalidations = 1\n[reward]\nsamples = 4"
    train("rewarded", recipe, *data, "--from", tmp_path / "base")
    assert sum("stands" in caption for caption in said(run, data, tmp_path / "rewarded")) >= 18


def test_detail_pays_for_rare_words_that_captions_bear_out():
    references = {
        "a": ["a man pets a yak", "a man and a yak"],
        "b": ["a man"],
        "c": ["a man, a cat"],
    }
    vocabulary = Vocabulary(["a", "man", "pets", "and", "yak", "cat"])
    statistics = WordStatistics(references, vocabulary)

    def detail(sentence, own=False):
        return statistics.informativeness("a", vocabulary.encode(sentence, 9), 0.5, own)

    assert detail("a yak") > detail("a man") > detail("a and") == 0 > detail("a cat")
    assert detail("a yak and a yak") == detail("a yak")
    assert detail("pets") > 0 > detail("pets", own=True)


def test_going_on_from_a_model_learns_new_words_and_drops_others(run, train, toy_world, tmp_path):
    data, base = toy_world(tmp_path), tmp_path / "base"
    train("base", f"{SHAPE}[training]\nrate = 0.01\nepochs = 25\nvalidations = 1", *data)
    frozen = '[training]\nrate = 1e-9\nepochs = 1\nvalidations = 1\ndrop_words = ["Dog"]'
    train("same", frozen, *data, "--from", base)
    before, after = said(run, data, base), said(run, data, tmp_path / "same")
    assert any("dog" in caption for caption in before)
    assert all(
        new == old if "dog" not in old else "dog" not in new
        for old, new in zip(before, after, strict=True)
    )

    data[1].write_text(data[1].read_text().replace("dog", "dingo"))
    result = train("new", "[training]\nrate = 0.01", *data, "--from", base)
    assert "Learning 1 new word: 'dingo'" in result.err
    pairs = zip(before, said(run, data, tmp_path / "new"), strict=True)
    assert all("dingo" in new for old, new in pairs if "dog" in old)

    again = ("train", tmp_path / "new.toml", *data, "-o", tmp_path / "new", "--from")
    assert "holds another run" in run(*again, tmp_path / "same").err
    assert "model.fusion is tddf" in run(*again, base, "--fusion", "con").err
    assert "features do not match" in run(*again, "default").err


@pytest.mark.parametrize(("setting", "learnt"), [("", False), ('keep_words = ["runing"]', True)])
def test_a_misspelling_is_not_learnt_unless_it_is_kept(train, toy_world, tmp_path, setting, learnt):
    data = toy_world(tmp_path)
    with data[1].open("a") as file:
        file.write("\nclip2,The dog is runing,train")
    result = train("run", f"{SHAPE}[training]\nepochs = 1\nvalidations = 1\n{setting}", *data)
    assert ("runing" in load_model(tmp_path / "run").tokenizer.tokens) == learnt
    assert ("Leaving out 1 misspelling: 'runing'" in result.err) != learnt


def test_text_alone_teaches_a_model_to_caption_real_videos(run, train, samples, tmp_path):
    sentences = ("A bicycle in the street", "A cartoon rabbit", "A pizza", "A boat on the sea")
    rows = [f"text{n},{sentences[n % 4]}" for n in range(40)]
    (tmp_path / "text.csv").write_text("\n".join(["video,caption", *rows]))
    recipe = f"{SHAPE}[training]\nrate = 0.01\nepochs = 40\nvalidations = 1"
    train("run", recipe, "--caption-only", tmp_path / "text.csv")
    videos = (samples / "bikes.mp4", samples / "bigbuckbunny.mp4")
    lines = run("caption", *videos, "--model", tmp_path / "run").out.splitlines()
    assert [line.split("\t")[1] for line in lines] == [f"{text}." for text in sentences[:2]]


def test_a_channel_without_a_text_tower_is_missing_for_text_alone():
    spec = {"appearance": SIGLIP, "motion": Imported(backbone="flow", width=5)}
    vocabulary = Vocabulary(["cat", "yak"])
    model = Model(Architecture(hidden=4, lexicon=True), Search(), spec, vocabulary)
    model.decoder.lexicon.codes.normal_()
    tracks = {
        name: Track(np.ones((2, c.width), np.float32), np.zeros(2)) for name, c in spec.items()
    }
    statistics = WordStatistics({"seen": ["cat"], "read": ["yak"]}, vocabulary)
    features = {"seen": ClipFeatures(0, 0, tracks)}
    made = PseudoFeatures(model, model.decoder.lexicon, statistics, features, ["seen"])
    appearance, motion = made.collate(["seen", "read"], 0).values()
    assert motion.vectors[0].all()
    assert not motion.vectors[1].any()
    shift = (appearance.vectors[1] - appearance.vectors[0])[0]
    assert shift @ model.decoder.lexicon.codes[3] > 0 > shift @ model.decoder.lexicon.codes[2]


def test_text_alone_is_refused_without_a_text_tower(run, toy_world, tmp_path):
    data = toy_world(tmp_path)
    result = run("train", *data, "--caption-only", data[1], "-o", tmp_path / "run")
    assert result.code == 2
    assert "need a text tower" in result.err
