"""One pass over the features before training: their mean, and any that are unusable."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from vidtell.errors import VidtellError
from vidtell.features.clip import ClipFeatures
from vidtell.messages import listed


def feature_means(
    features: Mapping[str, ClipFeatures], clips: Sequence[str]
) -> dict[str, NDArray[np.float64]]:
    """Each channel's mean unit vector, with every clip counting equally."""
    totals: dict[str, NDArray[np.float64]] = {}
    faulty = []
    for clip in clips:
        for name, track in features[clip].tracks.items():
            vectors = track.vectors.astype(np.float64)
            if not np.isfinite(vectors).all() or not vectors.any():
                faulty.append(clip)
                break
            lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
            totals[name] = totals.get(name, 0) + (vectors / lengths).mean(axis=0)
    if faulty:
        raise VidtellError(
            f"features are NaN, infinite or all zero for {listed(faulty)}; "
            "make them again, or take these clips out of the captions"
        )
    return {name: total / len(clips) for name, total in totals.items()}
