from pathlib import Path

import pytest

from vidtell.errors import VidtellError
from vidtell.model.location import SHIPPED
from vidtell.training.recipe import Recipe

RECIPES = Path(__file__).parents[2] / "recipes"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[model]\nhiden = 3", "model.hiden: unknown setting"),
        ("[training]\nrate = -1", "training.rate: Input should be greater than 0"),
        ("[training]\nrate = nan", "training.rate"),
        ("[training]\nepochs = true", "epochs cannot be true"),
        ("[model]\nfusion = 'sum'", "fusion 'sum' is not registered"),
        ("[compare]\nseeds = [1, 1]", "lists something twice"),
        ("epochs: 3", "not valid TOML"),
        pytest.param("seed = " + "9" * 5000, "not valid TOML", id="long number"),
        pytest.param("a = " + "[" * 5000 + "]" * 5000, "limit of 32", id="deep list"),
        pytest.param("a = " + "{a = " * 5000 + "1" + "}" * 5000, "limit of 32", id="deep table"),
        pytest.param("[" + "a." * 200_000 + "a]", "limit of 32", id="deep key"),
        ("[data]\nsource_pattern = '('", "data.source_pattern"),
    ],
)
def test_a_fault_is_named(tmp_path, text, said):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(VidtellError, match=said):
        Recipe.read(tmp_path / "r.toml")


def test_a_recipe_from_notepad_with_paths_from_its_own_folder(tmp_path):
    text = "seed = 4\r\n[data]\r\ncaptions = 'a.csv'\r\nvideos = ['v', 'w']\r\n"
    (tmp_path / "r.toml").write_text(text, encoding="utf-8-sig", newline="")
    recipe = Recipe.read(tmp_path / "r.toml")
    assert recipe.seed == 4
    assert recipe.data.captions == (tmp_path / "a.csv",)
    assert recipe.data.videos == (tmp_path / "v", tmp_path / "w")


def test_defaults_follow_the_data_and_never_replace_what_is_stated():
    recipe = Recipe().override(model={"hidden": 512}, seed=None)
    small, large = (
        recipe.with_defaults([["word " * 45]] * 40),
        recipe.with_defaults([["a cat"] * 20] * 6000),
    )
    assert (small.search.max_words, large.search.max_words) == (45, 30)
    assert small.training.epochs > 5 * large.training.epochs
    assert small.model.embedding < large.model.embedding
    assert (small.training.min_clips, small.model.hidden) == (1, 512)


def test_the_length_limit_fits_all_of_a_clips_captions():
    assert Recipe().with_defaults([["a cat", "word " * 45]] * 40).search.max_words == 45


@pytest.mark.parametrize(
    "path",
    [*RECIPES.glob("*.toml"), *(own / "recipe.toml" for own in SHIPPED.values())],
    ids=lambda p: f"{p.parent.name}/{p.name}",
)
def test_the_projects_recipes_are_valid(path):
    assert Recipe.read(path) != Recipe()


@pytest.mark.parametrize(("name", "layers"), [("paper-msvd", 1), ("paper-msrvtt", 2)])
def test_the_papers_recipes_have_its_sizes_and_train(run, toy_world, tmp_path, name, layers):
    recipe = Recipe.read(RECIPES / f"{name}.toml")
    model, loss = recipe.model, recipe.loss
    assert (model.hidden, model.pathway, model.attention, model.layers) == (
        1024,
        1024,
        1024,
        layers,
    )
    assert (loss.coverage, loss.entropy, loss.entropy_from, loss.balance) == (1, 1, 0, 0)
    brief = (RECIPES / f"{name}.toml").read_text().replace("epochs = ", "epochs = 0.1 # ")
    (tmp_path / "r.toml").write_text(brief)
    assert (
        run("train", tmp_path / "r.toml", *toy_world(tmp_path, 36), "-o", tmp_path / "r").code == 0
    )
