"""The paper's networks, each cut off at the layer that it reads: fc6, or GoogLeNet's pool5."""

from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

import torch
from torch import Tensor, nn

from vidtell.backbones.networks import Network
from vidtell.errors import VidtellError


class _StepNetwork(Network):
    """A network that sees each step alone."""

    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, pixels: Tensor) -> Tensor:
        steps = pixels.flatten(0, 1)
        if steps.ndim == 5:  # C3D came from Caffe, and reads BGR x run x height x width
            steps = steps.flip(2).transpose(1, 2)
        vectors: Tensor = self.layers(steps)
        return vectors.view(*pixels.shape[:2], -1)


def load_network(name: str, path: Path) -> Network:
    """`vgg19`, `googlenet` or `c3d`, from a state dict. Later layers in the file are ignored."""
    state = _read_state(path)
    with torch.device("meta"):  # no memory or time is spent on weights that will be replaced
        layers = {"vgg19": _vgg19, "googlenet": _googlenet, "c3d": _c3d}[name]()
    shapes = {k: v.shape for k, v in layers.state_dict().items() if "num_batches_tracked" not in k}
    for key, shape in shapes.items():
        if key not in state or state[key].shape != shape:
            raise VidtellError(
                f"{path}: not {name} weights; it has no {key} of shape {tuple(shape)}"
            )
    layers.load_state_dict({key: state[key].float() for key in shapes}, assign=True)
    return _StepNetwork(layers)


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


def _torchvision_models() -> ModuleType:
    try:
        from torchvision import models
    except ImportError as error:
        raise VidtellError(
            "vgg19 and googlenet need torchvision: pip install 'vidtell[backbones]'"
        ) from error
    module: ModuleType = models
    return module


def _vgg19() -> nn.Module:
    model: nn.Module = _torchvision_models().vgg19(init_weights=False)
    model.classifier = nn.Sequential(model.get_submodule("classifier.0"), nn.ReLU())
    return model


def _googlenet() -> nn.Module:
    model: nn.Module = _torchvision_models().googlenet(aux_logits=False, init_weights=False)
    model.fc = nn.Identity()
    return model


def _c3d() -> nn.Module:
    """Tran et al. 2015, under the layer names of the Sports-1M release."""
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    width = 3
    for stage, output in enumerate((64, 128, 256, 512, 512), 1):
        for part in ("a", "b") if stage > 2 else ("",):
            layers[f"conv{stage}{part}"] = nn.Conv3d(width, output, 3, padding=1)
            layers[f"relu{stage}{part}"] = nn.ReLU(inplace=True)
            width = output
        # Caffe rounds sizes up. The PyTorch port pads instead, and its features are the ones that
        # people have, so the last pool follows the port.
        layers[f"pool{stage}"] = nn.MaxPool3d(
            (1, 2, 2) if stage == 1 else 2, padding=(0, 1, 1) if stage == 5 else 0
        )
    layers.update(flatten=nn.Flatten(), fc6=nn.Linear(512 * 4 * 4, 4096), relu6=nn.ReLU())
    return nn.Sequential(layers)
