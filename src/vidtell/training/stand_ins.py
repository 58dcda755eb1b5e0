"""Features for clips that have captions but no video, made from the captions.

A backbone's text tower shares its space, but sits apart in it. Moving the texts' mean and spread
onto the videos' gives vectors that the decoder can take for frames.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from vidtell.data import Clip
from vidtell.features.clip import ClipFeatures, Track
from vidtell.features.spec import FeatureSpec
from vidtell.features.text import embed_texts
from vidtell.files import atomic_path
from vidtell.hardware import Hardware
from vidtell.progress import Reporter

_STEPS = 2
_CAPTIONS_A_STEP = 12  # more than the tower reads


def stand_ins(
    clips: Sequence[Clip],
    spec: FeatureSpec,
    video_means: Mapping[str, NDArray[np.float64]],
    folder: Path,
    hardware: Hardware,
    report: Reporter,
) -> dict[str, ClipFeatures]:
    """Each clip's stand-in. The towers' output is kept in `folder`, for a run that resumes."""
    own = [_texts(clip) for clip in clips]
    texts = [text for steps in own for text in steps]
    edges = np.cumsum([len(steps) for steps in own])[:-1]
    tracks = {}
    for name, channel in spec.items():
        key = hashlib.sha256(json.dumps([channel.label, texts]).encode()).hexdigest()[:16]
        path = folder / f"{name}-{key}.safetensors"
        if not path.exists():
            made = embed_texts(channel, texts, hardware)
            vectors = np.stack(list(report.track(made, len(texts), f"Reading text for {name}")))
            folder.mkdir(exist_ok=True)
            with atomic_path(path) as temporary:
                temporary.write_bytes(save({"vectors": vectors}))
        moved = _move(load_file(path)["vectors"], video_means[name])
        tracks[name] = [Track(steps, np.zeros(len(steps))) for steps in np.split(moved, edges)]
    return {
        clip.id: ClipFeatures(0, 0, {name: tracks[name][number] for name in spec})
        for number, clip in enumerate(clips)
    }


def _texts(clip: Clip) -> list[str]:
    """Several captions in one text describe a clip as well as their mean does, for one pass."""
    captions = [caption.strip(" .") for caption in clip.captions]
    Random(clip.id).shuffle(captions)
    shares = (captions[step::_STEPS][:_CAPTIONS_A_STEP] for step in range(_STEPS))
    return [". ".join(share) for share in shares if share]


def _move(vectors: NDArray[np.float32], video_mean: NDArray[np.float64]) -> NDArray[np.float32]:
    mean = vectors.mean(axis=0)
    variances = [max(1 - float(m @ m), 1e-6) for m in (video_mean, mean)]  # of unit vectors
    scale = np.sqrt(variances[0] / variances[1])
    moved: NDArray[np.float32] = (video_mean + (vectors - mean) * scale).astype(np.float32)
    return moved
