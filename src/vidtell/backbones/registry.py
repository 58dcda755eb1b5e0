"""The backbones that have short names, as `module:class` in this package.

To add one, subclass `networks.Network` in a new module and name it here. Modules are imported only
when they are needed, as they import torch.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from vidtell.backbones.spec import Channel, Extracted
from vidtell.errors import VidtellError

if TYPE_CHECKING:
    from vidtell.backbones.networks import Network

APPEARANCE = {"siglip": "siglip:Siglip", "vgg19": "paper:Vgg19", "googlenet": "paper:GoogLeNet"}
MOTION = {"xclip": "xclip:XClip", "c3d": "paper:C3D"}
PROMPT = {"smolvlm": "smolvlm:SmolVlmVision"}


def find_network(name: str) -> "type[Network] | None":
    """The registered network with this short name or repository."""
    for short, target in (APPEARANCE | MOTION | PROMPT).items():
        network: type[Network] = resolve_name(f"{__package__}.{target}")
        if name in (short, network.preset.backbone):
            return network
    return None


def network_of(channel: Extracted) -> "type[Network]":
    """The network that makes a channel's features."""
    from vidtell.backbones.networks import ImageNetwork

    network = find_network(channel.backbone)
    if network and network.preset.network == channel.network:
        return network
    if channel.network != "image":
        raise VidtellError(f"this vidtell has no backbone {channel.network!r}; upgrade it")
    return ImageNetwork


def has_text_tower(channel: Channel) -> bool:
    """Whether words can be embedded in this channel's space."""
    network = find_network(channel.backbone) if isinstance(channel, Extracted) else None
    return bool(network and network.text_tower)
