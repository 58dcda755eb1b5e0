"""Reading references and predictions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vidtell.data.clips import CaptionSet, Clip
from vidtell.data.entries import Entry
from vidtell.data.formats import read_entries
from vidtell.data.ids import SPREADSHEET_ERRORS, no_common_id, segment_id, source_of
from vidtell.data.lists import read_ids, read_mapping
from vidtell.data.values import split_name
from vidtell.errors import VidtellError
from vidtell.messages import counted, listed, quoted


def read_captions(
    paths: Sequence[Path],
    mapping: Path | None = None,
    splits: Mapping[str, Path] | None = None,
    language: str | None = None,
) -> CaptionSet:
    """Read caption files of any known formats into one set of clips.

    ``mapping`` is a file of other names for the clips. ``splits`` gives a file of ids for each
    split's name. ``language`` chooses in files that have several; the default is English.
    """
    aliases = read_mapping(mapping)
    notes: list[str] = []
    merged: dict[str, Entry] = {}
    for path in {Path(path).resolve(): Path(path) for path in paths}.values():
        entries = _usable(read_entries(path, "reference", language, notes), path, notes)
        keyed = [(_key(entry, aliases), entry) for entry in entries]
        if shared := list(dict.fromkeys(key for key, _ in keyed if key in merged)):
            notes.append(
                f"{path}: added captions to {counted(len(shared), 'clip')} that an earlier "
                f"file has too: {listed(shared)}"
            )
        for key, entry in keyed:
            if (known := merged.setdefault(key, entry)) is not entry:
                _merge(key, known, entry)
    if bare := [key for key, entry in merged.items() if not entry.captions]:
        notes.append(f"left out {counted(len(bare), 'clip')} with no caption: {listed(bare)}")
    clips = {key: _clip(key, entry, aliases) for key, entry in merged.items() if entry.captions}
    captions = CaptionSet(clips, mapping=aliases)
    for name, path in (splits or {}).items():
        for key in _listed_clips(captions, path, notes):
            _merge(key, merged[key], Entry(str(path), key, split=split_name(name)))
            clips[key] = replace(clips[key], split=merged[key].split)
    return replace(captions, notes=tuple(dict.fromkeys(notes)))


def read_predictions(path: Path, mapping: Path | None = None) -> dict[str, str]:
    """One caption for each id, from a file of any known format. A caption may be empty."""
    aliases = read_mapping(mapping)
    entries = read_entries(Path(path), "prediction", None, [])
    pairs = [(_key(entry, aliases), caption) for entry in entries for caption in entry.captions]
    if not pairs:
        raise VidtellError(f"{path}: holds no predictions; give an id and a caption for each clip")
    if doubled := [key for key, n in Counter(key for key, _ in pairs).items() if n > 1]:
        raise VidtellError(
            f"{path}: more than one prediction for {listed(doubled)}; keep one for each clip "
            "(vidtell caption writes one with --no-scenes), and give references after --references"
        )
    if lost := [key for key, caption in pairs if caption in SPREADSHEET_ERRORS]:
        raise VidtellError(
            f"{path}: a spreadsheet replaced the prediction for {listed(lost)} with a formula "
            "error; import the original file again with that column as text"
        )
    return dict(pairs)


def _key(entry: Entry, aliases: Mapping[str, str]) -> str:
    name = aliases.get(entry.name, entry.name)
    return segment_id(name, *entry.span) if entry.span else name


def _usable(entries: list[Entry], path: Path, notes: list[str]) -> list[Entry]:
    """Remove and count the captions that nothing can be learnt from or scored against."""
    dropped: dict[str, list[str]] = {}
    for entry in entries:
        rules = [({""}, "with no text"), (SPREADSHEET_ERRORS, "lost to a spreadsheet formula")]
        if entry.span and not 0 <= entry.span[0] < entry.span[1]:
            rules.append((set(entry.captions), "whose times are negative or out of order"))
        for unusable, reason in rules:
            if not unusable.isdisjoint(entry.captions):
                kept = [caption for caption in entry.captions if caption not in unusable]
                dropped.setdefault(reason, []).extend(
                    [entry.name] * (len(entry.captions) - len(kept))
                )
                entry.captions = kept
    left_out = [
        f"left out {counted(len(names), 'caption')} {reason} ({listed(dict.fromkeys(names))})"
        for reason, names in dropped.items()
    ]
    if not any(entry.captions for entry in entries):
        problem = "; ".join(("holds no captions", *left_out))
        raise VidtellError(f"{path}: {problem}; give an id and a caption for each clip")
    notes += [f"{path}: {note}" for note in left_out]
    return entries


def _merge(key: str, known: Entry, entry: Entry) -> None:
    if entry.split and not known.split:
        known.split, known.place = entry.split, entry.place
    if entry.split and entry.split != known.split:
        raise VidtellError(
            f"the clip {quoted(key)} is in two splits, {known.split!r} ({known.place}) and "
            f"{entry.split!r} ({entry.place}); keep it in one"
        )
    known.captions += entry.captions
    known.file = known.file or entry.file
    known.source = known.source or entry.source


def _clip(key: str, entry: Entry, aliases: Mapping[str, str]) -> Clip:
    video = entry.file or (entry.name if entry.span else key)
    video = aliases.get(video, video)
    start, end = entry.span or (None, None)
    source = entry.source or source_of(video)
    return Clip(key, video, tuple(entry.captions), entry.split or None, start, end, source)


def _listed_clips(captions: CaptionSet, path: Path, notes: list[str]) -> Iterator[str]:
    ids = read_ids(path)
    found = captions.find(ids)
    if not found:
        raise no_common_id(f"the clips in {path}", ids, "the captions", captions.clips)
    if unknown := [name for name in ids if name not in found]:
        notes.append(
            f"{path}: no captions for {len(unknown):,} of {counted(len(ids), 'clip')}: "
            f"{listed(unknown)}"
        )
    for keys in found.values():
        yield from keys
