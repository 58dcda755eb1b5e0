import json
import subprocess
import sys

import pytest

from vidtell import metrics

REFERENCES = {
    "heron": ["A heron stands in the water.", "a tall bird is waiting"],
    "ferry": ["A ferry leaves the harbour.", "a boat is sailing away"],
    "potter": ["A potter shapes a bowl."],
}
PREDICTIONS = {
    "heron": "a bird stands in water",
    "ferry": "a car",
    "potter": "a potter shapes a bowl",
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, "utf-8", newline="")
        return tmp_path / name

    return write


@pytest.fixture
def score(run, write):
    def score(*options, predictions=PREDICTIONS, references=REFERENCES):
        name = "references.csv" if isinstance(references, str) else "references.json"
        files = write("predictions.json", predictions), "--references", write(name, references)
        return run("score", *files, *options)

    return score


def test_json_is_the_librarys_result_in_points(score):
    result, expected = score("--json"), metrics.score(PREDICTIONS, REFERENCES)
    report = json.loads(result.out)
    assert (result.code, report["clips"], report["signature"]) == (0, 3, expected.signature)
    for name, (low, high) in expected.intervals.items():
        assert report[name] == 100 * expected.corpus[name]
        assert report["intervals"][name] == [100 * low, 100 * high]
    assert report["distinct"] == 100


def test_the_table_has_each_score_with_its_interval(score):
    report, table = json.loads(score("--json").out), score().out
    low, high = report["intervals"]["cider"]
    assert f"CIDEr-D {report['cider']:.1f} {low:.1f} to {high:.1f}" in " ".join(table.split())
    assert report["signature"] in table


def test_meteor_without_its_tables_is_unavailable(score, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycocoevalcap", None)
    monkeypatch.delenv("VIDTELL_METEOR_DATA", raising=False)
    result = score("--json")
    assert (result.code, json.loads(result.out)["meteor"]) == (0, None)
    assert "pip install 'vidtell[meteor]'" in result.err
    assert "METEOR unavailable" in " ".join(score().out.split())


def test_one_clip_says_that_cider_needs_more(score, write):
    result = score("--json", "--per-clip", "--clips", write("list.txt", "potter\n"))
    report = json.loads(result.out)
    assert (result.code, report["cider"], report["rouge_l"]) == (0, None, 100)
    assert "CIDEr needs more" in result.err


def test_line_breaks_in_captions_move_no_caption_to_another_clip(score):
    rows = [(clip, text) for clip, texts in REFERENCES.items() for text in texts]
    table = "video,caption\r\n" + "".join(
        f'{c},"{t.replace(" ", chr(13), 1)}"\r\n' for c, t in rows
    )
    assert score("--json", references=table).out == score("--json").out


def test_references_in_several_files_and_under_other_names(score, run, write):
    first, *rest = REFERENCES.items()
    files = write("one.json", dict([first])), write("two.json", dict(rest))
    renamed = write("p.json", {f"vid{n}": text for n, text in enumerate(PREDICTIONS.values())})
    mapping = write("map.txt", "heron vid0\nferry vid1\npotter vid2\n")
    result = run("score", renamed, "--references", *files, "--mapping", mapping, "--json")
    report, plain = json.loads(result.out), json.loads(score("--json").out)
    assert report["signature"] == plain["signature"]
    assert report["cider"] == pytest.approx(plain["cider"])


def test_part_of_a_split_says_so(score):
    table = "video,split,caption\nheron,test,a\nferry,test,b\nkite,test,c\npotter,train,d\n"
    result = score("--json", "--split", "test", references=table)
    assert json.loads(result.out)["clips"] == 2
    assert "2 of 3 test clips" in result.err
    assert "2 of 3 test clips" in " ".join(json.loads(result.out)["notes"])


@pytest.mark.parametrize(
    ("predictions", "named"),
    [({"heron": "a", "ferry": "b"}, "potter"), (PREDICTIONS | {"kite": "a"}, "kite")],
)
def test_missing_and_extra_predictions_are_named(score, predictions, named):
    result = score(predictions=predictions)
    assert (result.code, result.out) == (2, "")
    assert named in result.err


def test_clips_are_listed_worst_first_as_plain_text(score):
    predictions = PREDICTIONS | {"ferry": "[red]\x1b[2J car"}
    rows = json.loads(score("--per-clip", "--json", predictions=predictions).out)["per_clip"]
    assert [row["id"] for row in rows] == ["ferry", "heron", "potter"]
    assert rows[2]["rouge_l"] == 100
    table = score("--per-clip", predictions=predictions).out
    assert "\x1b" not in table
    assert "ferry" in table.splitlines()[1] and "[red]" in table.splitlines()[1]


def test_two_systems(score, write):
    other = write("other.json", dict.fromkeys(PREDICTIONS, "a thing"))
    report = json.loads(score("--against", other, "--json").out)
    gap = report["differences"]["cider"]
    assert gap["difference"] == pytest.approx(report["cider"] - report["against"]["cider"])
    assert report["against"]["distinct"] == pytest.approx(100 / 3)
    assert f"{gap['difference']:+.1f}" in score("--against", other).out


def test_the_second_system_needs_every_scored_clip(score, write):
    result = score("--against", write("other.json", {"heron": "a", "ferry": "b"}))
    assert result.code == 2
    assert "--against" in result.err and "potter" in result.err


def test_the_command_imports_no_torch(write):
    files = write("p.json", PREDICTIONS), "--references", write("r.json", REFERENCES)
    command = [sys.executable, "-X", "importtime", "-m", "vidtell", "score", *files]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imports and " torch" not in imports


def test_msvds_own_csv_gives_the_published_score(run, shared):
    pytest.importorskip("pycocoevalcap")
    files = shared / "data/peers/msvd_scn.json", shared / "data/formats/msvd_corpus_test.csv"
    report = json.loads(run("score", files[0], "--references", files[1], "--json").out)
    assert [round(report[name], 1) for name in ("bleu_4", "meteor", "cider")] == [51.0, 33.1, 77.3]
