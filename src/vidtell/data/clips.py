"""Clips with their captions, and choosing among them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from vidtell.data.fields import split_name
from vidtell.data.ids import no_common_id, pair_ids
from vidtell.errors import VidtellError
from vidtell.messages import counted, listed


@dataclass(frozen=True)
class Clip:
    """A video, or a timed segment of one, with its captions."""

    id: str
    video: str  # the video file's id: `id`, except for segments and COCO's `file_name`
    captions: tuple[str, ...]
    split: str | None
    start: float | None  # seconds into the video, if the captions give times
    end: float | None
    source: str  # the video that this was cut from, or else `video`; hold-outs group by it


@dataclass(frozen=True)
class CaptionSet:
    """Clips in file order, with notes for the user on what reading them left out."""

    clips: dict[str, Clip]
    notes: tuple[str, ...] = ()
    mapping: Mapping[str, str] = field(default_factory=dict, repr=False)  # alias -> name

    def references(self) -> dict[str, tuple[str, ...]]:
        """Each clip's captions."""
        return {name: clip.captions for name, clip in self.clips.items()}

    def select(self, split: str | None = None, ids: Sequence[str] | None = None) -> "CaptionSet":
        """The clips of a split, or those listed. A video's id stands for all its segments."""
        clips = self.clips if split is None else self._in_split(split_name(split))
        if ids is not None:
            found = self.find(ids)
            if not found:
                raise no_common_id("the listed clips", ids, "the captions", self.clips)
            if unknown := [name for name in ids if name not in found]:
                raise VidtellError(
                    f"no captions for {counted(len(unknown), 'listed clip')}: {listed(unknown)}; "
                    "correct the list, or add the file that has their captions"
                )
            if outside := [name for name in ids if clips.keys().isdisjoint(found[name])]:
                raise VidtellError(
                    f"the list has {counted(len(outside), 'clip')} outside the split {split!r}: "
                    f"{listed(outside)}; correct the list, or name no split"
                )
            chosen = {name for names in found.values() for name in names}
            clips = {name: clip for name, clip in clips.items() if name in chosen}
        return replace(self, clips=clips)

    def find(self, ids: Iterable[str]) -> dict[str, list[str]]:
        """The clips that each id names, itself or as their video. Unknown ids are left out."""
        named: dict[str, list[str]] = defaultdict(list)
        for name, clip in self.clips.items():
            named[name].append(name)
            if clip.video != name and (clip.start is not None or clip.video not in self.clips):
                named[clip.video].append(name)
        return {name: named[key] for name, key in pair_ids(ids, named, self.mapping).items()}

    def _in_split(self, split: str) -> dict[str, Clip]:
        clips = {name: clip for name, clip in self.clips.items() if clip.split == split}
        if clips:
            return clips
        if present := dict.fromkeys(clip.split for clip in self.clips.values() if clip.split):
            raise VidtellError(f"the split {split!r} is empty; the captions have {listed(present)}")
        raise VidtellError(
            f"the split {split!r} is empty, as the captions name no splits; "
            "add a column 'split', or give a list of clips"
        )
