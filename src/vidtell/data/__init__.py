"""Caption files in, clips out. Importing this package loads neither torch nor numpy."""

from vidtell.data.alignment import Alignment, align
from vidtell.data.captions import read_captions, read_predictions
from vidtell.data.clips import CaptionSet, Clip
from vidtell.data.ids import match_ids, segment_id
from vidtell.data.lists import read_ids, read_mapping

__all__ = [
    "Alignment",
    "CaptionSet",
    "Clip",
    "align",
    "match_ids",
    "read_captions",
    "read_ids",
    "read_mapping",
    "read_predictions",
    "segment_id",
]
