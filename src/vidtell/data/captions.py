"""Reading references and predictions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from vidtell.data.clips import CaptionSet, Clip
from vidtell.data.fields import language_name, split_name
from vidtell.data.formats import caption_table
from vidtell.data.ids import SPREADSHEET_ERRORS, no_common_id
from vidtell.data.lists import read_ids, read_mapping
from vidtell.data.rows import gather
from vidtell.errors import VidtellError
from vidtell.messages import counted, listed, quoted
from vidtell.options import AnyPath, as_paths

_FAULTS = {"": "with no text"} | dict.fromkeys(SPREADSHEET_ERRORS, "lost to a spreadsheet formula")


def read_captions(
    paths: AnyPath | Iterable[AnyPath],
    mapping: AnyPath | None = None,
    splits: Mapping[str, AnyPath] | None = None,
    language: str | None = None,
) -> CaptionSet:
    """Read caption files of any known formats into one set of clips.

    `mapping` is a file of other names for the clips. `splits` gives a file of ids for each
    split's name. `language` chooses in files that have several; the default is English.
    """
    aliases = read_mapping(mapping)
    notes: list[str] = []
    clips: dict[str, Clip] = {}
    for path in {file.resolve(): file for file in as_paths(paths)}.values():
        rows = [*gather(caption_table(path), "reference", aliases, str(path), notes)]
        found = _usable(_in_language(rows, language, path, notes), path, notes)
        if shared := dict.fromkeys(clip.id for clip in found if clip.id in clips):
            earlier = f"{counted(len(shared), 'clip')} that an earlier file has too"
            notes.append(f"{path}: added captions to {earlier}: {listed(shared)}")
        for clip in found:
            clips[clip.id] = _merged(clips[clip.id], clip, path) if clip.id in clips else clip
    if bare := [name for name, clip in clips.items() if not clip.captions]:
        notes.append(f"left out {counted(len(bare), 'clip')} with no caption: {listed(bare)}")
    clips = {name: clip for name, clip in clips.items() if clip.captions}
    for split, listing in (splits or {}).items():
        ids = read_ids(listing)
        if not (named := CaptionSet(clips, mapping=aliases).find(ids)):
            raise no_common_id(f"the clips in {listing}", ids, "the captions", clips)
        if unknown := [name for name in ids if name not in named]:
            share = f"{len(unknown):,} of {counted(len(ids), 'clip')}"
            notes.append(f"{listing}: no captions for {share}: {listed(unknown)}")
        for clip in [clips[name] for names in named.values() for name in names]:
            assigned = replace(clip, captions=(), split=split_name(split))
            clips[clip.id] = _merged(clip, assigned, listing)
    return CaptionSet(clips, tuple(dict.fromkeys(notes)), aliases)


def read_predictions(path: AnyPath, mapping: AnyPath | None = None) -> dict[str, str]:
    """One caption for each id, from a file of any known format. A caption may be empty."""
    rows = [*gather(caption_table(Path(path)), "prediction", read_mapping(mapping), str(path), [])]
    pairs = [(clip.id, x) for clip in _in_language(rows, None, path, []) for x in clip.captions]
    if not pairs:
        raise VidtellError(f"{path}: holds no predictions; give an id and a caption for each clip")
    if repeated := [name for name, n in Counter(name for name, _ in pairs).items() if n > 1]:
        raise VidtellError(
            f"{path}: more than one prediction for {listed(repeated)}; keep one for each clip "
            "(vidtell caption writes one with --no-scenes), and give references after --references"
        )
    if lost := [name for name, caption in pairs if caption in SPREADSHEET_ERRORS]:
        raise VidtellError(f"{path}: the prediction for {listed(lost)} is a spreadsheet error")
    return dict(pairs)


def _in_language(
    rows: list[tuple[str, Clip]], language: str | None, path: AnyPath, notes: list[str]
) -> list[Clip]:
    """Keep the language asked for; by default English, or the only one that the file has."""
    counts = Counter(language_name(name) for name, clip in rows if name for _ in clip.captions)
    wanted = language_name(language or (next(iter(counts)) if len(counts) == 1 else "english"))
    if counts and wanted not in counts:
        only = f"only in {listed(counts)}; choose one with --language"
        raise VidtellError(f"{path}: has no captions in {wanted!r}, {only}")
    if others := counts.total() - counts[wanted]:
        other = f"in languages other than {wanted.title()}"
        notes.append(f"{path}: left out {counted(others, 'caption')} {other}")
    return [clip for name, clip in rows if language_name(name) in ("", wanted)]


def _usable(clips: list[Clip], path: Path, notes: list[str]) -> list[Clip]:
    """Remove and count the captions that nothing can be learnt from or scored against."""
    dropped = defaultdict(list)
    for index, clip in enumerate(clips):
        faults = _FAULTS
        if clip.start is not None and not 0 <= clip.start < (clip.end or 0):
            faults = dict.fromkeys(clip.captions, "whose times are negative or out of order")
        if reasons := [faults[text] for text in clip.captions if text in faults]:
            kept = tuple(text for text in clip.captions if text not in faults)
            clips[index] = replace(clip, captions=kept)
        for reason in reasons:
            dropped[reason].append(clip.video)
    left_out = [
        f"left out {counted(len(names), 'caption')} {reason} ({listed(dict.fromkeys(names))})"
        for reason, names in dropped.items()
    ]
    if not any(clip.captions for clip in clips):
        raise VidtellError("; ".join([f"{path}: holds no captions", *left_out]))
    notes += [f"{path}: {note}" for note in left_out]
    return clips


def _merged(known: Clip, more: Clip, path: AnyPath) -> Clip:
    if known.split and more.split and known.split != more.split:
        both = f"{known.split!r} and {more.split!r}; keep it in one"
        raise VidtellError(f"{path}: the clip {quoted(known.id)} is in two splits, {both}")
    # Either may lack the file or the source, which is then the clip's id or its video.
    video = more.video if known.video == known.id else known.video
    source = more.source if known.source == known.video else known.source
    captions, split = known.captions + more.captions, known.split or more.split
    return Clip(known.id, video, captions, split, known.start, known.end, source)
