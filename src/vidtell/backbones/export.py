"""The subprocess that exports to ONNX the graphs listed on its standard input.

Tracing patches PyTorch for every thread, and its imports and float weights would stay in memory.
"""

import gc
import json
import sys
from pathlib import Path
from pkgutil import resolve_name

import onnx
import torch

from vidtell.backbones.export_cache import Traceable, save


def export(traceable: Traceable) -> bytes:
    module, inputs, dynamic_shapes = traceable
    for parameter in module.parameters():  # a copy releases the memory-mapped file of weights
        parameter.data = parameter.data.clone()
    program = torch.onnx.export(
        module,
        tuple(inputs.values()),
        input_names=list(inputs),
        dynamic_shapes=dynamic_shapes,
        opset_version=21,
        optimize=False,  # the runtime does it in a fraction of the time
        verbose=False,
    )
    assert program
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # megabytes of stack traces
    operators = Path(__file__).with_name("operators.onnxtxt").read_text()
    header = '<ir_version: 10, opset_import: ["": 21]> empty () => () {}\n'
    model.functions.extend(onnx.parser.parse_model(header + operators).functions)
    if all(opset.domain != "com.microsoft" for opset in model.opset_import):
        model.opset_import.add(domain="com.microsoft", version=1)
    content: bytes = model.SerializeToString()
    return content


if __name__ == "__main__":
    gc.set_threshold(200_000)  # imports and tracing make many objects, and few die
    try:
        for key, network, weights, settings in json.load(sys.stdin):
            with torch.no_grad():
                save(key, export(resolve_name(network).for_export(Path(weights), settings)))
            gc.collect()  # the trace's cycles hold the network
    except Exception as error:
        print(str(error).strip().partition("\n")[0])  # for the parent's message
        raise
