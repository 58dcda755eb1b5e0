"""The backbones that a user names, in a recipe or on the command line."""

from pathlib import Path
from typing import Self

from pydantic import Field, PositiveInt, model_validator

from vidtell.backbones.registry import MOTION, find_network
from vidtell.backbones.spec import (
    SIGLIP,
    XCLIP,
    Channel,
    Extracted,
    FeatureSpec,
    Imported,
    require_features,
)
from vidtell.backbones.weights import content_hash, keep, model_files
from vidtell.errors import VidtellError
from vidtell.schema import Schema


class FeatureChoice(Schema):
    """The `[features]` table of a recipe."""

    appearance: str = Field("siglip", min_length=1)
    """siglip, vgg19, googlenet, or the repository or folder of a transformers or timm model."""
    motion: str = "xclip"
    """xclip, c3d, or none."""
    appearance_steps: PositiveInt | None = None
    motion_steps: PositiveInt | None = None
    appearance_weights: Path | None = None
    """A state dict for vgg19 or googlenet, in place of torchvision's download."""
    motion_weights: Path | None = None
    """The state dict for c3d."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.motion not in (*MOTION, "none"):
            raise ValueError(f"motion is {', '.join(MOTION)} or none, not {self.motion!r}")
        if self.appearance in (*MOTION, XCLIP.backbone, "none"):
            raise ValueError(f"appearance needs an image model, not {self.appearance!r}")
        for name, (backbone, _, weights) in self._channels().items():
            if weights and (not (network := find_network(backbone)) or network.preset.files):
                raise ValueError(f"{backbone} takes no file of {name} weights")
        return self

    def resolve(self) -> FeatureSpec:
        """Pin the backbones and their preprocessing.

        A model without a short name is downloaded and tried. Local weights are tried, and copied
        to where any later extraction finds them.
        """
        return {name: _resolve(name, *chosen) for name, chosen in self._channels().items()}

    def require(self, found: FeatureSpec, where: str) -> None:
        """Refuse unless `where` has these channels. Nothing is downloaded, and no file is needed.

        Imported features pass if they were declared to be the chosen backbone.
        """
        needed = {n: _expected(found.get(n), *chosen) for n, chosen in self._channels().items()}
        require_features(needed, "the recipe", found, where)

    def _channels(self) -> dict[str, tuple[str, int | None, Path | None]]:
        """Each channel's backbone, steps and weights."""
        channels = {
            "appearance": (self.appearance, self.appearance_steps, self.appearance_weights),
            "motion": (self.motion, self.motion_steps, self.motion_weights),
        }
        return {name: one for name, one in channels.items() if one[0] != "none" or one[2]}


def _resolve(name: str, backbone: str, steps: int | None, weights: Path | None) -> Extracted:
    from vidtell.backbones.autodetect import detect_channel

    network = find_network(backbone)
    channel = network.preset if network else detect_channel(backbone)
    if network and weights:
        network(channel, weights)  # a wrong file is refused before a store is tied to it
        channel = channel.model_copy(update={"revision": keep(weights)})
    if not channel.revision:
        raise VidtellError(
            f"{backbone} needs its state dict: give its path as --{name}-weights, "
            f"or as {name}_weights in the recipe"
        )
    return channel.model_copy(update={"frames": steps or channel.frames})


def _expected(found: Channel | None, name: str, steps: int | None, weights: Path | None) -> Channel:
    """`found`, changed in whatever the choice fixes and can be known without the network."""
    network = find_network(name)
    preset = network.preset if network else None
    backbone, _, revision = (preset.backbone if preset else name).partition("@")
    if isinstance(found, Imported):
        declared = found.backbone.partition(":")[0]
        alike = declared == backbone or (network and find_network(declared.lower()) is network)
        return Imported(
            backbone=found.backbone if alike else name,
            width=(preset or found).width,
            steps=found.steps,
        )
    found = found or SIGLIP  # any will do, to be reported missing
    if not preset and Path(name).is_dir():
        backbone, revision = found.backbone, content_hash(Path(name), model_files(Path(name)))
    elif weights and weights.is_file():
        revision = content_hash(weights)
    elif len(revision) != 40:  # not a commit
        revision = found.revision
    frames = steps or (preset or found).frames
    return found.model_copy(update={"backbone": backbone, "revision": revision, "frames": frames})
