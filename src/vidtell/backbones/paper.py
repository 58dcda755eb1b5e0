"""The paper's networks, each cut off at the layer that it reads: fc6, or GoogLeNet's pool5."""

from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from vidtell.backbones.networks import Network
from vidtell.backbones.spec import HASHED, Extracted
from vidtell.errors import VidtellError


class _StateDictNetwork(Network):
    """Loaded from a state dict, whose later layers are ignored."""

    def __init__(self, channel: Extracted, weights: Path) -> None:
        super().__init__(channel, weights)
        state = _read_state(weights)
        with torch.device("meta"):  # no memory or time is spent on weights that will be replaced
            self.layers = self.build()
        wanted = {k: v for k, v in self.layers.state_dict().items() if "num_batches" not in k}
        for key, tensor in wanted.items():
            if key not in state or state[key].shape != tensor.shape:
                lack = f"it has no {key} of shape {tuple(tensor.shape)}"
                raise VidtellError(f"{weights}: not {channel.network} weights; {lack}")
        self.layers.load_state_dict({key: state[key].float() for key in wanted}, assign=True)

    def build(self) -> nn.Module:
        raise NotImplementedError

    def embed(self, pixels: Tensor) -> Tensor:
        vectors: Tensor = self.layers(pixels.flatten(0, 1))
        return vectors


class Vgg19(_StateDictNetwork):
    preset = Extracted(
        backbone="vgg19",
        revision=HASHED + "dcbb9e9dad569fff7a846263a77324fc34978fea2bfb039c012d710e1776ae44",
        network="vgg19",
        width=4096,
        frames=28,
        phase=0.5,
        size=224,
        resize="proportional",
        canvas=(256, 256),
        interpolation="bilinear",
        mean=(0.485, 0.456, 0.406),
        std=(0.229, 0.224, 0.225),
        files=(),
    )
    urls: ClassVar = {preset.revision: "https://download.pytorch.org/models/vgg19-dcbb9e9d.pth"}

    def build(self) -> nn.Module:
        model = _torchvision("vgg19")
        model.classifier = nn.Sequential(model.get_submodule("classifier.0"), nn.ReLU())
        return model


class GoogLeNet(_StateDictNetwork):
    preset = Vgg19.preset.model_copy(
        update={
            "backbone": "googlenet",
            "revision": HASHED + "1378be20a8e875cf1568b8a71654e704449655e34711a959a38b04fb34905cef",
            "network": "googlenet",
            "width": 1024,
            "mean": (0.5, 0.5, 0.5),  # torchvision reaches -1 to 1 in two steps, one in the model
            "std": (0.5, 0.5, 0.5),
        }
    )
    urls: ClassVar = {preset.revision: "https://download.pytorch.org/models/googlenet-1378be20.pth"}

    def build(self) -> nn.Module:
        model = _torchvision("googlenet", aux_logits=False)
        model.fc = nn.Identity()
        return model


class C3D(_StateDictNetwork):
    """Tran et al. 2015, under the layer names of the Sports-1M release."""

    preset = Extracted(
        backbone="c3d",
        revision="",  # it has no official PyTorch file; the hash of the user's goes here
        network="c3d",
        width=4096,
        frames=28,
        phase=0.5,
        size=112,
        canvas=(128, 171),
        interpolation="bilinear",
        run=16,
        mean=(101.41 / 255, 97.66 / 255, 90.25 / 255),  # each colour's mean over Sports-1M
        std=(1 / 255, 1 / 255, 1 / 255),  # Caffe's pixels run from 0 to 255
        files=(),
    )

    def build(self) -> nn.Module:
        layers: OrderedDict[str, nn.Module] = OrderedDict()
        width = 3
        for stage, output in enumerate((64, 128, 256, 512, 512), 1):
            for part in ("a", "b") if stage > 2 else ("",):
                layers[f"conv{stage}{part}"] = nn.Conv3d(width, output, 3, padding=1)
                layers[f"relu{stage}{part}"] = nn.ReLU(inplace=True)
                width = output
            # Caffe rounds sizes up; the widely used PyTorch port pads the last pool instead.
            layers[f"pool{stage}"] = nn.MaxPool3d(
                (1, 2, 2) if stage == 1 else 2, padding=(0, 1, 1) if stage == 5 else 0
            )
        layers.update(flatten=nn.Flatten(), fc6=nn.Linear(512 * 4 * 4, 4096), relu6=nn.ReLU())
        return nn.Sequential(layers)

    def embed(self, pixels: Tensor) -> Tensor:
        """It came from Caffe, and reads `(BGR, run, height, width)`."""
        return super().embed(pixels.flip(3).transpose(2, 3))


def _read_state(path: Path) -> dict[str, Tensor]:
    refusal = f"{path}: not a PyTorch state dict that holds only tensors"
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise VidtellError(f"{path}: {error.strerror}") from error
    except Exception as error:  # an unpickler fails on other files in a dozen ways
        raise VidtellError(refusal) from error
    if not isinstance(state, Mapping):
        raise VidtellError(refusal)
    # DataParallel puts `module.` before every name.
    return {str(k).removeprefix("module."): v for k, v in state.items() if isinstance(v, Tensor)}


def _torchvision(name: str, **options: Any) -> nn.Module:
    try:
        from torchvision.models import get_model
    except ImportError as error:
        raise VidtellError(f"{name} needs torchvision: pip install 'vidtell[backbones]'") from error
    model: nn.Module = get_model(name, init_weights=False, **options)
    return model
