import json

import pytest

RECIPE = "[model]\nhidden = 32\npathway = 32\n[training]\nepochs = 12\nvalidations = 1\nrate = 0.01"


@pytest.fixture
def trained(run, toy_world, tmp_path):
    data = toy_world(tmp_path)
    (tmp_path / "r.toml").write_text(RECIPE)
    assert run("train", tmp_path / "r.toml", *data, "-o", tmp_path / "run").code == 0
    return (*data, "--model", tmp_path / "run")


def test_it_scores_the_test_split_and_score_agrees(run, trained, tmp_path):
    with (tmp_path / "captions.csv").open("a") as file:
        file.write("\nlost,A gnu,test")
    result = run("evaluate", *trained, "--json", "-o", tmp_path / "p.jsonl")
    assert result.code == 0
    assert "1 of 21 clips have no features: 'lost'" in result.err
    assert "scored 20 of 21 test clips" in result.err
    ours = json.loads(result.out)
    again = run("score", tmp_path / "p.jsonl", "--references", tmp_path / "captions.csv", "--json")
    for key in ("bleu_4", "meteor", "rouge_l", "cider", "clips", "signature"):
        assert json.loads(again.out)[key] == ours[key]
    assert ours["cider"] > 100
    assert run("evaluate", *trained, "-o", tmp_path / "p.jsonl").code == 2


def test_a_listed_clip_without_features_is_a_failure(run, trained, tmp_path):
    with (tmp_path / "captions.csv").open("a") as file:
        file.write("\nlost,A gnu,test")
    (tmp_path / "list.txt").write_text("clip1\nclip7\nlost\n")
    result = run("evaluate", *trained, "--clips", tmp_path / "list.txt", "--json")
    assert (result.code, json.loads(result.out)["clips"]) == (1, 2)


def test_features_made_another_way_are_refused_naming_both(run, toy_world, tmp_path):
    result = run("evaluate", *toy_world(tmp_path))
    assert result.code == 2
    assert "needs google/siglip-base-patch16-224" in result.err
    assert "has imported toy-appearance" in result.err


def test_a_model_of_imported_features_says_that_it_cannot_watch_videos(run, trained, samples):
    result = run("caption", samples, *trained[-2:])
    assert (result.code, result.out) == (2, "")
    assert "imported" in result.err


def test_videos_and_their_store_give_the_same_scores(run, samples, tmp_path):
    truth = {"bikes": "people ride bikes in a street", "carphone_pristine": "a man talks in a car"}
    (tmp_path / "c.json").write_text(json.dumps(truth))
    run("extract", *(samples / f"{name}.mp4" for name in truth), "-o", tmp_path / "store")
    sources = (("--videos", samples), ("--features", tmp_path / "store"))
    one, other = (run("evaluate", "--captions", tmp_path / "c.json", *s, "--json") for s in sources)
    assert one.out == other.out
    assert json.loads(one.out)["cider"] > 20


@pytest.mark.parametrize("name", ["captions.csv", "list.txt", "run/model.json", "store/store.json"])
def test_no_input_is_written_over(run, trained, tmp_path, name):
    (tmp_path / "list.txt").write_text("clip1\nclip7\n")
    before = (tmp_path / name).read_bytes()
    options = ("--clips", tmp_path / "list.txt", "-o", tmp_path / name, "--overwrite")
    assert run("evaluate", *trained, *options).code == 2
    assert (tmp_path / name).read_bytes() == before
