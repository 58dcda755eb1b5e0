"""The backbones that a user names, in a recipe or on the command line."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field, PositiveInt, model_validator

from vidtell.backbones.presets import APPEARANCE, MOTION
from vidtell.backbones.spec import Channel, Extracted, FeatureSpec, Imported
from vidtell.backbones.weights import content_hash, keep, model_files
from vidtell.errors import VidtellError
from vidtell.schema import Schema

_PRESETS = APPEARANCE | MOTION
_BY_NAME = _PRESETS | {channel.backbone: channel for channel in _PRESETS.values()}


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
        if self.appearance == "none" or _BY_NAME.get(self.appearance) in MOTION.values():
            raise ValueError(f"appearance needs an image model, not {self.appearance!r}")
        if self.appearance_weights and self.appearance not in ("vgg19", "googlenet"):
            raise ValueError("appearance weights go with vgg19 or googlenet")
        if self.motion_weights and self.motion != "c3d":
            raise ValueError("motion weights go with c3d")
        return self

    def resolve(self) -> FeatureSpec:
        """Pin the backbones and their preprocessing.

        A model without a short name is downloaded and tried. Local weights are tried, and copied
        to where any later extraction finds them.
        """
        if self.motion == "c3d" and not self.motion_weights:
            raise VidtellError(
                "c3d needs its Sports-1M state dict (c3d.pickle): give its path as "
                "--motion-weights, or as motion_weights in the recipe"
            )
        return {name: wish.resolve() for name, wish in self._wishes().items()}

    def require(self, found: FeatureSpec, where: str) -> None:
        """Refuse unless `where` has these channels. Nothing is downloaded, and no file is needed.

        Imported features pass if they were declared to be the chosen backbone.
        """
        for name, wish in self._wishes().items():
            if name not in found:
                raise VidtellError(f"the recipe needs {name} features, and {where} has none")
            if fault := wish.fault(found[name]):
                hint = f"; if they are that, import them with --{name}-name {wish.name}"
                raise VidtellError(
                    f"{name} features do not match: the recipe needs {wish.name}{fault[0]}, "
                    f"but {where} has {found[name].label}{fault[1]}"
                    + (hint if isinstance(found[name], Imported) and not any(fault) else "")
                )

    def _wishes(self) -> dict[str, "_Wish"]:
        wishes = {
            "appearance": _Wish(self.appearance, self.appearance_steps, self.appearance_weights),
            "motion": _Wish(self.motion, self.motion_steps, self.motion_weights),
        }
        return {name: wish for name, wish in wishes.items() if wish.name != "none"}


@dataclass(frozen=True)
class _Wish:
    """One channel's share of a choice."""

    name: str
    steps: int | None
    weights: Path | None

    def resolve(self) -> Extracted:
        channel = _BY_NAME.get(self.name)
        if channel is None:
            from vidtell.backbones.autodetect import describe

            channel = describe(self.name)
        elif self.weights:
            from vidtell.backbones.paper import load_network

            load_network(channel.network, self.weights)  # before a store is tied to a wrong file
            channel = channel.model_copy(update={"revision": keep(self.weights)})
        return channel.model_copy(update={"frames": self.steps or channel.frames})

    def fault(self, found: Channel) -> tuple[str, str] | None:
        """If `found` will not do, what to add to the name of each side."""
        preset = _BY_NAME.get(self.name)
        backbone, _, revision = (preset.backbone if preset else self.name).partition("@")
        if isinstance(found, Imported):
            declared = found.backbone.partition(":")[0]
            alike = declared == backbone or (preset and _BY_NAME.get(declared.lower()) is preset)
            if found.fingerprint or not alike:
                return "", ""
            return _differ("of width", preset and preset.width, found.width)
        if not preset and Path(self.name).is_dir():
            own = content_hash(Path(self.name), model_files(Path(self.name)))
            fault = _differ("at", own, found.revision)
        elif backbone != found.backbone:
            return "", ""
        elif self.weights and self.weights.is_file():
            fault = _differ("at", content_hash(self.weights), found.revision)
        else:  # only a commit can be compared without the network
            fault = _differ("at", revision if len(revision) == 40 else None, found.revision)
        steps = self.steps or (preset and preset.frames)
        return fault or _differ("with a step count of", steps, found.frames)


def _differ(what: str, wanted: object, found: object) -> tuple[str, str] | None:
    return (f" {what} {wanted}", f" {what} {found}") if wanted and wanted != found else None
