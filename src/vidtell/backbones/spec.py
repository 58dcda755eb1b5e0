"""How features are made. Stores and models both record it, so that they cannot be mismatched."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Discriminator, Field, PositiveInt, Tag

from vidtell.errors import VidtellError
from vidtell.schema import Schema
from vidtell.video.spec import FrameSpec

HASHED = "sha256:"
"""How the revision begins for weights that are known by their content."""


class Extracted(FrameSpec):
    """A backbone and all of its preprocessing, but not its precision."""

    backbone: str
    """A Hugging Face repository or, for weights known by their content, the architecture."""
    revision: str = Field(pattern=rf"^({HASHED}[0-9a-f]{{64}}|[^:]*)$")
    """The repository's commit, or the weights' hash."""
    network: str
    """A registered backbone's, or `image` for the pooled output of any image model."""
    width: PositiveInt
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    """Of red, green and blue, on a scale of 0 to 1."""
    files: tuple[str, ...] = ("config.json", "model.safetensors")
    """What to fetch from the repository."""

    @property
    def label(self) -> str:
        return self.backbone


class Imported(Schema):
    """Features made elsewhere."""

    network: Literal["imported"] = "imported"
    backbone: str
    """What they were declared to be or, failing that, the name of their file."""
    width: PositiveInt
    steps: PositiveInt | None = None
    """The most steps that were kept of a clip."""
    fingerprint: str | None = None
    """For undeclared features, a hash of one clip, which identifies them in place of the name."""

    @property
    def label(self) -> str:
        if self.fingerprint:
            return f"undeclared features imported from {self.backbone} ({self.fingerprint[:8]})"
        return f"imported {self.backbone}"


def _kind(channel: Any) -> str:
    network = (
        channel.get("network") if isinstance(channel, dict) else getattr(channel, "network", 0)
    )
    return "imported" if network == "imported" else "extracted"


Channel = Annotated[
    Annotated[Extracted, Tag("extracted")] | Annotated[Imported, Tag("imported")],
    Discriminator(_kind),
]
FeatureSpec = Mapping[str, Channel]

# The two phases put each appearance frame on a motion frame, so that eight are decoded, not twelve.
SIGLIP = Extracted(
    backbone="google/siglip-base-patch16-224",
    revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    network="image",
    width=768,
    frames=4,
    phase=0.25,
    size=224,
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
)
XCLIP = Extracted(
    backbone="microsoft/xclip-base-patch32",
    revision="a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
    network="xclip",
    width=512,
    frames=8,
    phase=0.5,
    size=224,
    mean=(0.485, 0.456, 0.406),
    std=(0.229, 0.224, 0.225),
)
SMOLVLM = Extracted(
    backbone="HuggingFaceTB/SmolVLM2-500M-Video-Instruct",
    revision="4cde9d208e19519c36917aa170fffc7e381aa0ad",
    network="smolvlm",
    width=64 * 960,
    frames=1,
    phase=9 / 16,  # a frame that both other channels see
    size=512,
    mean=(0.5, 0.5, 0.5),
    std=(0.5, 0.5, 0.5),
)
KEYFRAME = "keyframe"
"""The channel that a pretrained decoder reads as its prompt. It is never fused."""
DEFAULT_FEATURES: FeatureSpec = {"appearance": SIGLIP, "motion": XCLIP}


def compact(vectors: NDArray[Any]) -> NDArray[np.floating]:
    """Features as they are kept: float16, unless that would overflow, or all values are tiny."""
    peak = max(float(vectors.max()), -float(vectors.min()))
    fits = 0.01 <= peak <= float(np.finfo(np.float16).max)
    with np.errstate(over="ignore"):  # what float32 cannot hold becomes infinite
        return np.ascontiguousarray(vectors, np.float16 if fits else np.float32)


def require_features(needed: FeatureSpec, by: str, found: FeatureSpec, where: str) -> None:
    """Refuse unless each channel that `by` needs is in `where`, made in just the same way."""
    for name, channel in needed.items():
        if name not in found:
            raise VidtellError(f"{by} needs {name} features, and {where} has none")
        other, hint = found[name], ""
        if isinstance(channel, Imported) and isinstance(other, Imported):
            declared = "NAME on both sides" if channel.fingerprint else channel.backbone
            hint = f"; if they are alike, import them with --{name}-name {declared}"
        if _identity(other) != _identity(channel):
            raise VidtellError(
                f"{name} features do not match: {by} needs {_contrast(channel, other)}, "
                f"but {where} has {_contrast(other, channel)}"
                + (hint if channel.label != other.label else "")
            )


def _identity(channel: Channel) -> dict[str, object]:
    undeclared = isinstance(channel, Imported) and channel.fingerprint
    return channel.model_dump(exclude={"backbone"} if undeclared else None)


def _contrast(channel: Channel, other: Channel) -> str:
    if channel.label != other.label:
        return channel.label
    own = ", ".join(
        f"{key}={value}" for key, value in channel if value != getattr(other, key, None)
    )
    return f"{channel.label} with {own}"
