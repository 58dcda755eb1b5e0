"""Each channel's backbone, as a function from clips' frames to their vectors."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from vidtell.backbones.registry import network_of
from vidtell.backbones.spec import Extracted, compact
from vidtell.hardware import Hardware

Backbone = Callable[[Sequence[NDArray[np.uint8]]], list[NDArray[np.floating]]]
"""Maps any number of clips, each `(steps, [run,] height, width, 3)`, to `(steps, width)` each.

Clips may differ in length, and memory is bounded. It is not for two threads at once.
"""


def load_backbones(spec: Mapping[str, Extracted], hardware: Hardware) -> dict[str, Backbone]:
    """Download, export and load whatever these channels need."""
    from vidtell.backbones.runners import Runner, load_runners

    def embed(
        run: Runner, whole_clips: bool, clips: Sequence[NDArray[np.uint8]]
    ) -> list[NDArray[np.floating]]:
        if whole_clips:
            return [compact(vectors) for vectors in run(clips)]
        steps = iter(run([step[None] for clip in clips for step in clip]))
        return [compact(np.concatenate(list(islice(steps, len(clip))))) for clip in clips]

    networks = {name: network_of(channel) for name, channel in spec.items()}
    runners = load_runners(networks, spec, hardware)
    return {name: partial(embed, run, networks[name].whole_clips) for name, run in runners.items()}
