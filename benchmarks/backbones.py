"""The backbones' rate of arithmetic, beside the best that this processor does on one large product.

Only the multiplications and additions of matrix products count as work, and not those that the
export skips. The time is that of everything from a clip's pictures to its vectors.
"""

import os
import timeit
from collections.abc import Callable, Iterator
from statistics import median

import numpy as np
import torch
from rows import Row
from torch.utils.flop_counter import FlopCounterMode

from vidtell.backbones.export_cache import NO_TELEMETRY
from vidtell.backbones.loading import load_backbones
from vidtell.backbones.registry import network_of
from vidtell.backbones.spec import DEFAULT_FEATURES, Extracted
from vidtell.backbones.xclip import XClip
from vidtell.hardware import Hardware, choose_hardware, tune_process
from vidtell.hub import fetch

ROWS, INPUTS, OUTPUTS = 1568, 768, 3072
RUNS = 7


def operations(channel: Extracted, hardware: Hardware) -> int:
    [folder] = fetch([(channel.backbone, channel.revision)], channel.files)
    network = network_of(channel)(channel, folder).to("meta")
    if isinstance(network, XClip) and hardware.precision == "int8":
        network.skip_unpooled_tokens()
    with FlopCounterMode(display=False) as counter:
        network.embed(torch.empty(1, channel.frames, 3, channel.size, channel.size, device="meta"))
    return counter.get_total_flops()


def int8_product() -> Callable[[], object]:
    """By ONNX Runtime, with the weights packed and the rows quantised beforehand."""
    os.environ.update(NO_TELEMETRY)
    import onnx
    import onnxruntime

    whole = torch.randint(255, (ROWS, INPUTS), dtype=torch.uint8)
    weights = torch.randint(-63, 63, (OUTPUTS, INPUTS), dtype=torch.int8)
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]>'
        "product (uint8[M, K] x) => (int32[M, N] y) { y = MatMulInteger(x, w) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights.numpy().T, "w"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda: session.run(None, {"x": whole.numpy()})


def best_rate(hardware: Hardware) -> float:
    left = torch.randn(ROWS, INPUTS, dtype=hardware.dtype)
    right = torch.randn(INPUTS, OUTPUTS, dtype=hardware.dtype)
    product = int8_product() if hardware.precision == "int8" else lambda: left @ right
    least = min(timeit.repeat(product, number=1, repeat=30))
    return 2 * ROWS * INPUTS * OUTPUTS / least


def clip_seconds(hardware: Hardware) -> float:
    backbones = load_backbones(DEFAULT_FEATURES, hardware)
    tune_process()
    random = np.random.default_rng(0)
    clips = {
        name: random.integers(256, size=(hardware.backbone_batch, c.frames, c.size, c.size, 3))
        for name, c in DEFAULT_FEATURES.items()
    }
    batches = {name: list(batch.astype(np.uint8)) for name, batch in clips.items()}

    def embed() -> None:
        for name, backbone in backbones.items():
            backbone(batches[name])

    return median(timeit.repeat(embed, number=1, repeat=RUNS)) / hardware.backbone_batch


def rows() -> Iterator[Row]:
    hardware = choose_hardware("cpu")
    seconds = clip_seconds(hardware)
    rate = sum(operations(channel, hardware) for channel in DEFAULT_FEATURES.values()) / seconds
    best = best_rate(hardware)
    yield Row(
        f"Backbones, {hardware.precision}",
        f"{seconds:.2f} s a clip, {rate / 1e9:.0f} billion operations a second",
        f"One matrix product: {best / 1e9:.0f} billion",
        f"{rate / best:.0%}",
    )
