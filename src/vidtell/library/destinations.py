"""Where captions go: a stream, a file, or a folder of subtitles."""

import sys
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import TextIO

from vidtell.errors import VideoError, VidtellError
from vidtell.files import check_output, claim, is_stream, real_path
from vidtell.library.file import OutputFile
from vidtell.library.record import EDITED, RECORDS, Settings, record_path
from vidtell.messages import counted, listed
from vidtell.output import FORMATS, format_of
from vidtell.output.rows import VideoRows
from vidtell.terminal import printable
from vidtell.video.discovery import VideoFile

STANDARD_OUTPUT = Path("-")


@contextmanager
def open_destination(
    path: Path | None,
    videos: Sequence[VideoFile],
    format: str,
    settings: Callable[[], Settings],
    *,
    alone: bool,
    overwrite: bool,
    note: Callable[[str], None],
    fail: Callable[[VideoError], None],
) -> "Iterator[Stream | OutputFile | SubtitleFolder]":
    """`alone` is for one video that was named by itself. `fail` is told of any that are refused."""
    streamed = path is None or path == STANDARD_OUTPUT or is_stream(path)
    subtitles = FORMATS[format].subtitles and path is not None
    folder = subtitles and not streamed and path is not None and _is_folder(path, alone)
    if subtitles and len(videos) > 1 and not folder:
        raise VidtellError(
            f"subtitles for several videos go to one file each: add --format {format} -o FOLDER"
        )
    destination: Stream | OutputFile | SubtitleFolder
    with ExitStack() as stack:
        if path is None or path == STANDARD_OUTPUT:
            # A progress bar swaps sys.stdout, so it is looked up for each write.
            destination = Stream(lambda: sys.stdout if path else None, videos, format, not alone)
        elif streamed:  # appending keeps what the shell's >> was meant to keep
            file = stack.enter_context(path.open("a", encoding="utf-8", newline=""))
            destination = Stream(lambda: file, videos, format, not alone)
        elif folder:
            stack.enter_context(claim(path, path / RECORDS / "folder.lock"))
            destination = SubtitleFolder(path, videos, settings(), overwrite, note, fail)
        else:
            if path.is_dir():
                raise VidtellError(f"{path}: is a folder; name a file, or add --format srt or vtt")
            check_output(path, overwrite or record_path(path).exists())  # before any lock is left
            stack.enter_context(claim(path, record_path(path).with_suffix(".lock")))
            destination = OutputFile(path, videos, settings(), overwrite, note, named=not alone)
            if destination.conflict and not overwrite:
                raise VidtellError(_refusal(path, destination.conflict))
            if others := [entry.result.rows[0].video for entry in destination.others.values()]:
                note(
                    f"{path}: keeps the rows of {counted(len(others), 'video')} not found this "
                    f"time ({listed(others)}); --overwrite drops them, unless their folder is gone"
                )
        yield destination
        destination.finish()


class Stream:
    """It cannot be put in order afterwards, so a result waits for those before it."""

    def __init__(
        self,
        file: Callable[[], TextIO | None],
        videos: Sequence[VideoFile],
        format: str,
        named: bool,
    ) -> None:
        self.pending, self._awaited = list(videos), deque(videos)
        self.results: dict[VideoFile, VideoRows | None] = {}
        self._file, self._format, self._named, self._begun = file, FORMATS[format], named, False

    def put(self, video: VideoFile, result: VideoRows | None) -> None:
        self.results[video] = result
        while (file := self._file()) and self._awaited and self._awaited[0] in self.results:
            if ready := self.results[self._awaited.popleft()]:
                lead = self._format.separator if self._begun else self._format.header
                text = self._format.render(_escaped(ready) if file.isatty() else ready, self._named)
                print(lead + text, end="", file=file, flush=True)
                self._begun = True

    def finish(self) -> None:
        if (file := self._file()) and self._format.footer:
            file.write(("" if self._begun else self._format.header) + self._format.footer)


class SubtitleFolder:
    """A subtitle file for each video. One that must be left alone does not stop the others."""

    def __init__(
        self,
        folder: Path,
        videos: Sequence[VideoFile],
        settings: Settings,
        overwrite: bool,
        note: Callable[[str], None],
        fail: Callable[[VideoError], None],
    ) -> None:
        self._files: dict[VideoFile, OutputFile] = {}
        self._corrected: dict[VideoFile, VideoRows] = {}
        extension = FORMATS[settings.format].extensions[0]
        inputs = {real_path(v.path): [v.path] for v in videos if v.path.suffix.lower() == extension}
        for video, name in zip(videos, _file_names(videos), strict=True):
            path = folder / (name + extension)
            try:
                check_output(path, True, inputs.get(real_path(path), ()))
                file = OutputFile(path, [video], settings, overwrite, note, in_folder=True)
                if overwrite or not file.conflict:
                    self._files[video] = file
                elif file.conflict == EDITED and not file.pending:  # corrected, and so done
                    self._corrected |= file.results
                else:
                    raise VidtellError(_refusal(path, file.conflict))
            except VidtellError as error:
                fail(VideoError(video.path, str(error)))
            except OSError as error:  # a name that is too long, say
                fail(VideoError(video.path, f"{path}: {error.strerror}"))
        self.pending = [video for video, file in self._files.items() if file.pending]

    @property
    def results(self) -> dict[VideoFile, VideoRows]:
        return self._corrected | {v: r for f in self._files.values() for v, r in f.results.items()}

    def put(self, video: VideoFile, result: VideoRows | None) -> None:
        self._files[video].put(video, result)

    def finish(self) -> None:
        for file in self._files.values():
            file.finish()


def _refusal(path: Path, conflict: str) -> str:
    return f"{path} {conflict}; name another output, or add --overwrite, which backs up any edits"


def _escaped(result: VideoRows) -> VideoRows:
    rows = (
        row._replace(
            video=printable(row.video), id=printable(row.id), caption=printable(row.caption)
        )
        for row in result.rows
    )
    return VideoRows(tuple(rows), result.split)


def _file_names(videos: Sequence[VideoFile]) -> Iterator[str]:
    """The ids, with a number added to any that a file system might take for an earlier one."""
    taken = set()
    for video in videos:
        for number in count(1):
            name = video.id if number == 1 else f"{video.id} ({number})"
            if (folded := unicodedata.normalize("NFC", name).casefold()) not in taken:
                taken.add(folded)
                yield name
                break


def _is_folder(path: Path, alone: bool) -> bool:
    return path.is_dir() if path.exists() else not (format_of(path) or (alone and path.suffix))
