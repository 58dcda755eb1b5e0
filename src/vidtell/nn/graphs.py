"""CUDA graphs, which launch a step's hundred small kernels as one."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

T = TypeVar("T")

_KEPT = 16  # for each module, as each graph holds its own memory
_graphs: WeakKeyDictionary[nn.Module, dict[Hashable, tuple[Any, list[Tensor], Any]]]
_graphs = WeakKeyDictionary()


def replayed(function: Callable[..., T], module: nn.Module, settings: Hashable) -> Callable[..., T]:
    """A function of nested tensors, recorded once for each shape of them. Not for two threads.

    Besides its arguments, it may depend only on `module`'s weights and on `settings`.
    """
    graphs = _graphs.setdefault(module, {})
    addresses = tuple(parameter.data_ptr() for parameter in module.parameters())

    def call(*arguments: Any) -> T:
        given = _tensors(arguments)
        key = (settings, addresses, *((tensor.shape, tensor.dtype) for tensor in given))
        if key not in graphs:
            if len(graphs) == _KEPT:
                del graphs[next(iter(graphs))]
            graphs[key] = _record(function, tree_map_only(Tensor, Tensor.clone, arguments))
        graph, inputs, outputs = graphs[key]
        for fixed, tensor in zip(inputs, given, strict=True):
            fixed.copy_(tensor)
        graph.replay()
        result: T = tree_map_only(Tensor, Tensor.clone, outputs)
        return result

    return call


def _record(function: Callable[..., T], arguments: tuple[Any, ...]) -> tuple[Any, list[Tensor], T]:
    inputs = _tensors(arguments)
    with torch.cuda.device(inputs[0].device):
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            function(*arguments)  # libraries set themselves up in a first call
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = function(*arguments)
    return graph, inputs, outputs


def _tensors(nested: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(nested) if isinstance(leaf, Tensor)]
