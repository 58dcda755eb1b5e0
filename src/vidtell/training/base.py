"""The model that `--from` names. `default` gives way to `fast` for what only an LSTM can do."""

from pathlib import Path

from vidtell.backbones.spec import KEYFRAME
from vidtell.features.store import FeatureStore
from vidtell.model.folder import load_model
from vidtell.model.location import SHIPPED
from vidtell.model.model import Model
from vidtell.options import AnyPath
from vidtell.progress import Reporter
from vidtell.training.recipe import Recipe
from vidtell.training.run import recorded_decoder

_LSTM_SETTINGS = {
    "model": {"hidden", "layers", "embedding", "tie_words"},
    "training": {"stand_ins", "forecast_epochs"},
    "reward": {"samples"},
    "search": {"steering", "fluency", "length_penalty"},
}


def load_base(source: AnyPath, recipe: Recipe, folder: Path, report: Reporter) -> Model:
    if source == "default" and (reason := _needs_lstm(recipe, folder)):
        report.note(f"Starting from the fast model, as {reason}")
        source = SHIPPED["fast"]
    return load_model(source)


def lacks_keyframes(features: AnyPath | None) -> str | None:
    """Why the default model cannot read this store, if it cannot."""
    if features:
        with FeatureStore(features) as store:
            if KEYFRAME not in store.spec:
                return f"the store {store.folder} lacks the key frames that the default one reads"
    return None


def _needs_lstm(recipe: Recipe, folder: Path) -> str | None:
    if recorded_decoder(folder) == "lstm":
        return "this run began from it"
    if recipe.data.caption_only:
        return "only it learns from text alone"
    for table, keys in _LSTM_SETTINGS.items():
        if stated := keys & getattr(recipe, table).model_fields_set:
            return f"the recipe sets {table}.{min(stated)}"
    return lacks_keyframes(recipe.data.features)
