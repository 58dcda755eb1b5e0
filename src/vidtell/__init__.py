"""Describe videos in a sentence, with Task-Driven Dynamic Fusion."""

from typing import TYPE_CHECKING

from vidtell.errors import VideoError, VidtellError
from vidtell.results import Caption, Description, Word

if TYPE_CHECKING:
    from vidtell.captioner import Captioner, load

__version__ = "0.2.0"
__all__ = ["Caption", "Captioner", "Description", "VideoError", "VidtellError", "Word", "load"]


def __getattr__(name: str) -> object:
    """Import torch on first use, so that the metrics and `--help` never pay for it."""
    if name not in ("Captioner", "load"):
        raise AttributeError(f"module 'vidtell' has no attribute {name!r}")
    from vidtell import captioner

    return getattr(captioner, name)
