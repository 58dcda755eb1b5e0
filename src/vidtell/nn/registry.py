"""Fusion systems by name: the paper's ten, and any that a user registers."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from typing import Literal

from torch import nn

from vidtell.backbones.spec import KEYFRAME
from vidtell.errors import VidtellError
from vidtell.nn.fusion import Concatenation, DynamicFusion, StaticFusion

FusionFactory = Callable[[Sequence[int], int, int], nn.Module]
"""Called with the channels' widths, the decoder state's width and the output's width."""
AttentionMode = Literal["separate", "joint", "none"]


@dataclass(frozen=True)
class System:
    name: str
    build: FusionFactory
    channels: tuple[str, ...]
    attention: AttentionMode
    min_channels: int

    def select(self, available: Iterable[str]) -> list[str]:
        """The channels that this system reads, of those that the features have."""
        names = [name for name in available if name != KEYFRAME]
        if missing := [name for name in self.channels if name not in names]:
            raise VidtellError(f"there are no {missing[0]} features, only {', '.join(names)}")
        if len(names) < self.min_channels:
            single = names[0] if names[0] in _systems else "ta"
            raise VidtellError(
                f"{self.name} fuses two channels, and the features have only {names[0]}; "
                f"use --fusion {single}"
            )
        return list(self.channels) or names


_systems: dict[str, System] = {}
BUILT_IN: tuple[str, ...] = ()


def register_fusion(
    name: str,
    fusion: FusionFactory,
    *,
    channels: Sequence[str] = (),
    attention: AttentionMode = "separate",
    min_channels: int = 1,
) -> None:
    """Make a fusion available to `train`, `compare` and `load` under `name`.

    Args:
        fusion: a module class, built as `fusion(channel_widths, state_width, width)`. Its
            `forward(channels, state)` returns a (rows, width) tensor, or a `Fused` if it has gates.
        channels: the channels that it reads. The default is all of them.
        attention: over each channel, over their concatenation, or none.
        min_channels: features with fewer channels are refused.
    """
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", name):  # it names a folder in a comparison
        raise VidtellError(f"{name!r}: a fusion's name has only letters, digits, - and _")
    if name.lower() in BUILT_IN:
        raise VidtellError(f"{name!r} is a built-in fusion; choose another name")
    _systems[name] = System(name, fusion, tuple(channels), attention, min_channels)


def get_system(name: str) -> System:
    """A registered system, or one that an installed package offers as an entry point."""
    if name not in _systems:
        offered = entry_points(group="vidtell.fusions")
        if name not in offered.names:
            raise VidtellError(
                f"the fusion {name!r} is not registered; call vidtell.nn.register_fusion first, "
                f"or use one of {', '.join([*_systems, *sorted(offered.names - {*_systems})])}"
            )
        fusion = offered[name].load()
        if name not in _systems:  # importing its module may have registered it, with options
            register_fusion(name, fusion)
    return _systems[name]


_single = partial(StaticFusion, rule="last", correlation=False)
register_fusion("tddf", DynamicFusion, min_channels=2)
register_fusion("appearance", _single, channels=["appearance"])
register_fusion("motion", _single, channels=["motion"])
register_fusion("con", partial(StaticFusion, rule="last"), min_channels=2)
register_fusion("sum-2", partial(StaticFusion, rule="sum", correlation=False), min_channels=2)
register_fusion("max-2", partial(StaticFusion, rule="max", correlation=False), min_channels=2)
register_fusion("sum-3", partial(StaticFusion, rule="sum"), min_channels=2)
register_fusion("max-3", partial(StaticFusion, rule="max"), min_channels=2)
register_fusion("ta", Concatenation, attention="joint")
register_fusion("mean-pool", Concatenation, attention="none")
BUILT_IN = tuple(_systems)
