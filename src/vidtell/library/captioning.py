"""Captioning files and folders, into an output that can be resumed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Any

from vidtell import workers
from vidtell.errors import VideoError, VidtellError
from vidtell.files import check_output
from vidtell.library.destinations import STANDARD_OUTPUT, open_destination
from vidtell.library.record import Settings, parse_rows
from vidtell.model.location import locate, model_digest
from vidtell.options import AnyPath, Precision, Style, as_paths
from vidtell.output import FORMATS, choose_format
from vidtell.output.rows import Row, VideoRows
from vidtell.progress import reporter, summarise
from vidtell.video.discovery import find_videos

_Outcome = tuple[VideoRows | None, str | None]
"""A video's rows and any warning, or None and why it failed."""


@dataclass(frozen=True)
class CaptionResults:
    rows: list[Row] = field(default_factory=list)
    """Of all the videos found, in order, including those that an earlier run captioned."""
    failures: list[VideoError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Warnings about damaged videos, what was skipped, and the names of any backups."""


def caption_files(
    paths: AnyPath | Iterable[AnyPath],
    output: AnyPath | None = None,
    *,
    model: AnyPath | None = None,
    format: str | None = None,
    overwrite: bool = False,
    scenes: bool | None = None,
    style: Style | None = None,
    beam: int | None = None,
    device: str | None = None,
    precision: Precision | None = None,
    verbose: bool = False,
) -> CaptionResults:
    """Caption videos, and those in folders, as `vidtell caption` does.

    `output` is a file, a folder for subtitles, or "-" for standard output. A second call with the
    same file or folder does only what is left. Under torchrun, the first worker gets the results.
    """
    named = as_paths(paths)
    target, folder = None if output is None else Path(output), locate(model)
    if target and not target.is_dir():
        check_output(target, True, [*named, folder])
    format = choose_format(target, format)
    if scenes is None and FORMATS[format].subtitles:
        scenes = True
    results, done = CaptionResults(), 0

    def settings() -> Settings:
        return Settings(model_digest(folder), format, style or "detailed", beam, scenes)

    def note(text: str) -> None:
        results.notes.append(text)
        report.note(text)

    def fail(error: VideoError) -> None:
        results.failures.append(error)
        report.note(str(error))

    with workers.join(device) as group:
        report = reporter(verbose)
        if group.count > 1 and group.broadcast(own := list(settings())) != own:
            raise VidtellError(f"worker {group.rank} has another model or options than the first")
        videos, missed = find_videos(named if group.first else [], note)
        for error in missed:
            fail(error)
        if not group.first or (not videos and target != STANDARD_OUTPUT):
            target = None
        alone = len(videos) == 1 and named == [videos[0].path]
        with (
            open_destination(
                target,
                videos,
                format,
                settings,
                alone=alone,
                overwrite=overwrite,
                note=note,
                fail=fail,
            ) as destination,
            report.meter(len(pending := destination.pending), "Captioning") as update,
        ):
            refused = len(results.failures) - len(missed)
            work = partial(
                _caption,
                load_options={"model": folder, "device": group.device, "precision": precision},
                scenes=scenes,
                beam=beam,
                style=style,
                progress=lambda part, whole: update(done + part / (whole or 1)),
            )
            items = [(str(video.path), video.id) for video in pending]
            for index, (result, remark) in group.share(items, work, decode=_parse_outcome):
                destination.put(pending[index], result)
                if not result:
                    fail(VideoError(pending[index].path, str(remark)))
                elif remark:
                    note(f"{pending[index].path}: {remark}")
                update(done := done + 1)
    finished, failed = destination.results, [error.path for error in results.failures]
    results.rows.extend(row for video in videos if (it := finished.get(video)) for row in it.rows)
    there = len(videos) - len(pending) - refused
    if there or (videos and not alone and (failed or target not in (None, STANDARD_OUTPUT))):
        made = len(videos) - there - (len(failed) - len(missed))
        summarise(report, f"Videos: {made} captioned", there, failed)
    return results


def _caption(
    videos: Iterable[tuple[str, str]], load_options: dict[str, Any], **options: Any
) -> Iterator[_Outcome]:
    """Each video is a path and an id, as strings, which can go from one worker to another."""
    from vidtell.captioner import load  # only now, as a finished output needs no torch

    videos, ahead = tee(videos)
    with load(**load_options) as captioner:
        results = captioner.describe_many((path for path, _ in ahead), **options)
        for result, (path, name) in zip(results, videos, strict=True):
            if isinstance(result, VideoError):
                yield None, result.cause
            else:
                yield VideoRows.of(path, name, result), result.warning


def _parse_outcome(sent: Any) -> _Outcome:
    return sent[0] and parse_rows(sent[0]), sent[1]
