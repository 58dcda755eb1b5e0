"""How features are made. Stores and models both record it, so that they cannot be mismatched."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field, PositiveInt

from vidtell.errors import VidtellError
from vidtell.schema import Schema


class Channel(Schema):
    """A backbone and all of its preprocessing. The arithmetic's precision is no part of it."""

    backbone: str
    """A Hugging Face repository."""
    revision: str
    network: Literal["image", "xclip"]
    """An image model's pooled output, or X-CLIP's projection of frames that see each other."""
    width: PositiveInt
    frames: PositiveInt
    phase: float = Field(ge=0, lt=1)
    size: PositiveInt
    resize: Literal["squeeze"] = "squeeze"
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


FeatureSpec = Mapping[str, Channel]

# The two phases put each appearance frame on a motion frame, so that eight are decoded, not twelve.
DEFAULT_FEATURES: FeatureSpec = {
    "appearance": Channel(
        backbone="google/siglip-base-patch16-224",
        revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        network="image",
        width=768,
        frames=4,
        phase=0.25,
        size=224,
        mean=(0.5, 0.5, 0.5),
        std=(0.5, 0.5, 0.5),
    ),
    "motion": Channel(
        backbone="microsoft/xclip-base-patch32",
        revision="a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
        network="xclip",
        width=512,
        frames=8,
        phase=0.5,
        size=224,
        mean=(0.485, 0.456, 0.406),
        std=(0.229, 0.224, 0.225),
    ),
}


def require_features(needed: FeatureSpec, by: str, found: FeatureSpec, where: str) -> None:
    """Refuse unless each channel that `by` needs is in `where`, made in just the same way."""
    for name, channel in needed.items():
        if name not in found:
            raise VidtellError(f"{by} needs {name} features, and {where} has none")
        if found[name] != channel:
            raise VidtellError(
                f"{name} features do not match: {by} needs {_contrast(channel, found[name])}, "
                f"but {where} has {_contrast(found[name], channel)}"
            )


def _contrast(channel: Channel, other: Channel) -> str:
    if channel.backbone != other.backbone:
        return channel.backbone
    own = ", ".join(
        f"{key}={value}" for key, value in channel if value != getattr(other, key, None)
    )
    return f"{channel.backbone} with {own}"
