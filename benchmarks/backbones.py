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

from vidtell.backbones.loading import load_backbones
from vidtell.backbones.networks import ImageNetwork, XClipNetwork
from vidtell.backbones.runtime import NO_TELEMETRY
from vidtell.backbones.spec import DEFAULT_FEATURES, Extracted
from vidtell.hardware import Hardware, choose_hardware, keep_freed_memory
from vidtell.hub import fetch

ROWS, INPUTS, OUTPUTS = 1568, 768, 3072
RUNS = 7


def operations(channel: Extracted, hardware: Hardware) -> int:
    [folder] = fetch([(channel.backbone, channel.revision)], channel.files)
    network = (XClipNetwork if channel.network == "xclip" else ImageNetwork)(folder).to("meta")
    if network.whole_clips and hardware.precision == "int8":
        from vidtell.backbones.export import first_token_only

        first_token_only(network.tower.encoder.layers[-1])
    with FlopCounterMode(display=False) as counter:
        network(torch.empty(1, channel.frames, 3, channel.size, channel.size, device="meta"))
    return counter.get_total_flops()


def int8_products() -> list[Callable[[], object]]:
    """By ONNX Runtime and by oneDNN, with the weights packed and the rows rounded beforehand."""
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
    packed = torch.ops.onednn.qlinear_prepack(weights, None)
    scales, zeros = torch.ones(OUTPUTS), torch.zeros(OUTPUTS, dtype=torch.int64)
    return [
        lambda: session.run(None, {"x": whole.numpy()}),
        lambda: torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 0, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
        ),
    ]


def best_rate(hardware: Hardware) -> float:
    left = torch.randn(ROWS, INPUTS, dtype=hardware.dtype)
    right = torch.randn(INPUTS, OUTPUTS, dtype=hardware.dtype)
    products = int8_products() if hardware.precision == "int8" else [lambda: left @ right]
    least = min(min(timeit.repeat(product, number=1, repeat=30)) for product in products)
    return 2 * ROWS * INPUTS * OUTPUTS / least


def clip_seconds(hardware: Hardware) -> float:
    backbones = load_backbones(DEFAULT_FEATURES, hardware)
    keep_freed_memory()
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
        "70%",
    )
