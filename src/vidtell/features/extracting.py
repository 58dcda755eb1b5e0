"""Bringing a store up to date with some videos.

Under torchrun every worker extracts and the first alone writes, since SQLite's locks cannot be
trusted across machines.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from vidtell import workers
from vidtell.backbones.choice import FeatureChoice
from vidtell.backbones.spec import DEFAULT_FEATURES, KEYFRAME, SMOLVLM, Channel, FeatureSpec
from vidtell.errors import VideoError
from vidtell.features.clip import ClipFeatures
from vidtell.features.extractor import Extractor, Source
from vidtell.features.store import FeatureStore, Origin, Summary, pack, unpack
from vidtell.files import FileState, real_path
from vidtell.hardware import choose_hardware
from vidtell.options import AnyPath, Precision, as_paths
from vidtell.progress import Reporter, reporter, summarise
from vidtell.video.discovery import find_videos


def extract(
    paths: AnyPath | Iterable[AnyPath],
    output: AnyPath,
    *,
    device: str | None = None,
    precision: Precision | None = None,
    verbose: bool = False,
    **backbones: object,
) -> Summary:
    """Add videos, and those in folders, to the store `output`, skipping any that it has.

    `backbones` are the keys of a recipe's `[features]` table, such as `motion="none"`. With none,
    an existing store keeps its own, and a new one gets all that the shipped models read.
    """
    choices = {key: value for key, value in backbones.items() if value is not None}
    with workers.join(device) as team:
        spec, report = _agree_on_spec(Path(output), choices), reporter(verbose)
        with closing(Extractor(spec, choose_hardware(team.device, precision))) as extractor:
            if not team.first:
                list(_extract([], extractor))
                return Summary(*team.broadcast((0, 0, {})))
            videos, missed = find_videos(as_paths(paths), report.note)
            for error in missed:
                report.note(str(error))
            with FeatureStore.create(Path(output), spec) as store:
                sources = {video.id: Source(video.path) for video in videos}
                summary = fill_store(store, sources, extractor, report)
    return summary._replace(failed=summary.failed | {str(e.path): str(e) for e in missed})


def _agree_on_spec(folder: Path, choices: Mapping[str, object]) -> FeatureSpec:
    """The first worker's spec. Each resolves the choices, so that its machine has local weights."""
    team = workers.current()
    spec: FeatureSpec = {}
    if choices:
        spec = FeatureChoice.check(choices, "backbone options").resolve()
    elif not FeatureStore.exists(folder):
        spec = {**DEFAULT_FEATURES, KEYFRAME: SMOLVLM}
    elif team.first:
        with FeatureStore(folder) as store:
            spec = store.spec
    sent = team.broadcast({name: channel.model_dump(mode="json") for name, channel in spec.items()})
    return TypeAdapter(dict[str, Channel]).validate_python(sent)


def fill_store(
    store: FeatureStore, sources: Mapping[str, Source], extractor: Extractor, report: Reporter
) -> Summary:
    """Extract the clips that the store lacks, or holds damaged or from a file that has changed.

    Every worker calls this, and none returns before the store is full.
    """
    team = workers.current()
    pending: list[tuple[str, FileState]] = []
    failed: dict[str, str] = {}
    state_of = cache(FileState)  # a video's segments share it
    for clip, source in sources.items() if team.first else ():
        file, old = state_of(source.path), store.valid_origin(clip, report.note)
        if old and _is_current(old, source, file):
            continue
        if old and real_path(old.path) != real_path(source.path):
            cause = f"the store has another video as {clip!r} ({old.path})"
            failed[clip] = f"{source.path}: {cause}; rename this one, or use another store"
            report.note(failed[clip])
        else:
            pending.append((clip, file))
    existing = len(sources) - len(pending) - len(failed)
    results = _extract([sources[clip] for clip, _ in pending], extractor)
    for index, result in report.track(results, len(pending), "Extracting"):
        clip, file = pending[index]
        path = sources[clip].path
        if isinstance(result, str):
            failed[clip] = f"{path}: {result}"
            report.note(failed[clip])
            continue
        fingerprint = file.fingerprint + _span(sources[clip])
        store.put(clip, result, Origin(path.absolute(), fingerprint, file.stamp))
        if result.warning:
            report.note(f"{path}: {result.warning}")
    added = len(sources) - existing - len(failed)
    summarise(report, f"Features: {added} extracted", existing, [sources[c].path for c in failed])
    return Summary(*team.broadcast((added, existing, failed)))


def _extract(
    sources: Sequence[Source], extractor: Extractor
) -> Iterator[tuple[int, ClipFeatures | str]]:
    """Share the sources among the workers, a file at a time. A failure gives its cause."""

    def work(items: Iterator[Any]) -> Iterator[ClipFeatures | str]:
        mine = (Source(Path(path), span and (span[0], span[1])) for path, span in items)
        return (
            one.cause if isinstance(one, VideoError) else one for one in extractor.extract(mine)
        )

    def encode(clip: ClipFeatures | str) -> Any:
        if isinstance(clip, str):
            return clip
        return clip.start, clip.end, b64encode(pack(clip.tracks)).decode(), clip.warning

    def decode(sent: Any) -> ClipFeatures | str:
        if isinstance(sent, str):
            return sent
        start, end, tracks, warning = sent
        return ClipFeatures(start, end, unpack(b64decode(tracks), extractor.spec), warning)

    items = [(str(source.path), source.span) for source in sources]
    return workers.current().share(items, work, itemgetter(0), encode, decode)


def _is_current(old: Origin, source: Source, file: FileState) -> bool:
    digest, space, span = old.fingerprint.partition(" ")
    stamp = old.stamp if old.path == source.path.absolute() else ""
    return space + span == _span(source) and file.matches(stamp, digest)


def _span(source: Source) -> str:
    return " {:.6f} {:.6f}".format(*source.span) if source.span else ""
