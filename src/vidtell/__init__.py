"""Describe videos in a sentence, with Task-Driven Dynamic Fusion."""

from importlib import import_module
from typing import TYPE_CHECKING

from vidtell.errors import VideoError, VidtellError
from vidtell.results import Caption, Description, Word, register_html_renderer

if TYPE_CHECKING:
    from vidtell.captioner import Captioner, load
    from vidtell.experiments.comparison import compare
    from vidtell.experiments.evaluation import evaluate
    from vidtell.library.captioning import caption_files
    from vidtell.library.explaining import explain_file
    from vidtell.training.api import train

__version__ = "0.2.0"
__all__ = ["Caption", "Captioner", "Description", "VideoError", "VidtellError", "Word", "load"]
__all__ += ["caption_files", "compare", "evaluate", "explain_file", "train"]
_MODULES = {
    "Captioner": "captioner",
    "load": "captioner",
    "caption_files": "library.captioning",
    "explain_file": "library.explaining",
    "train": "training.api",
    "evaluate": "experiments.evaluation",
    "compare": "experiments.comparison",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that the metrics and `--help` never wait for torch."""
    if name not in _MODULES:
        raise AttributeError(f"module 'vidtell' has no attribute {name!r}")
    return getattr(import_module(f"vidtell.{_MODULES[name]}"), name)


def _explanation(description: Description) -> str:
    """A notebook shows results as their explanation."""
    from vidtell.explain.markup import notebook

    return notebook(description)


register_html_renderer(_explanation)
