"""The backbones that have short names: the default two, and the paper's three."""

from vidtell.backbones.spec import HASHED, SIGLIP, XCLIP, Extracted

_VGG19_HASH = HASHED + "dcbb9e9dad569fff7a846263a77324fc34978fea2bfb039c012d710e1776ae44"
_GOOGLENET_HASH = HASHED + "1378be20a8e875cf1568b8a71654e704449655e34711a959a38b04fb34905cef"
ADDRESSES = {
    _VGG19_HASH: "https://download.pytorch.org/models/vgg19-dcbb9e9d.pth",
    _GOOGLENET_HASH: "https://download.pytorch.org/models/googlenet-1378be20.pth",
}
"""Where torchvision publishes its ImageNet weights."""

_VGG19 = Extracted(
    backbone="vgg19",
    revision=_VGG19_HASH,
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
# These weights want -1 to 1, which torchvision reaches in two steps, the second inside the model.
_GOOGLENET = _VGG19.model_copy(
    update={
        "backbone": "googlenet",
        "revision": _GOOGLENET_HASH,
        "network": "googlenet",
        "width": 1024,
        "mean": (0.5, 0.5, 0.5),
        "std": (0.5, 0.5, 0.5),
    }
)
_C3D = Extracted(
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

APPEARANCE = {"siglip": SIGLIP, "vgg19": _VGG19, "googlenet": _GOOGLENET}
MOTION = {"xclip": XCLIP, "c3d": _C3D}
