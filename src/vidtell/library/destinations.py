"""Where captions go: a stream, a file, or a folder of subtitles."""

import sys
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Protocol, TextIO

from vidtell.errors import VideoError, VidtellError
from vidtell.library.file import OutputFile
from vidtell.library.ledger import EDITED, claim, record_of
from vidtell.library.request import SUBTITLES, Result, Settings, format_for
from vidtell.messages import counted, listed
from vidtell.output.rows import check_output, heading
from vidtell.video.discovery import VideoFile

_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


class Destination(Protocol):
    pending: list[VideoFile]
    """The videos that are still to be captioned."""

    def put(self, video: VideoFile, result: Result | None) -> None:
        """Take a pending video's result, or None if it failed. They come in any order."""

    def finish(self) -> None: ...


@contextmanager
def open_destination(
    path: Path | None,
    videos: Sequence[VideoFile],
    settings: Settings,
    *,
    alone: bool,
    overwrite: bool,
    note: Callable[[str], None],
    fail: Callable[[VideoError], None],
) -> Iterator[Destination]:
    """`alone` is for one video that was named by itself. `fail` hears of any that have no place."""
    subtitles = settings.format in SUBTITLES
    streamed = path is None or _is_stream(path)
    folder = path is not None and not streamed and subtitles and _is_folder(path, alone)
    if subtitles and len(videos) > 1 and not folder:
        raise VidtellError(
            f"subtitles for several videos go to one file each: add --format {settings.format} "
            "-o FOLDER"
        )
    destination: Destination
    with ExitStack() as stack:
        if path is None or streamed:
            # Appending keeps what the shell's >> was meant to keep.
            stream = (
                stack.enter_context(path.open("a", encoding="utf-8", newline="")) if path else None
            )
            destination = _Stream(stream, videos, settings, named=not alone)
        elif folder:
            stack.enter_context(claim(path, folder=True))
            destination = _Folder(path, videos, settings, overwrite, fail)
        else:
            if path.is_dir():
                raise VidtellError(f"{path}: is a folder; name a file, or add --format srt or vtt")
            if not record_of(path).exists():  # before a lock is left beside somebody's file
                check_output(path, overwrite)
            stack.enter_context(claim(path, folder=False))
            destination = file = OutputFile(path, videos, settings, overwrite, named=not alone)
            if file.conflict:
                raise VidtellError(
                    f"{path}: {file.conflict}; name another file, or add --overwrite"
                )
            if others := [entry.result.rows[0].video for entry in file.others.values()]:
                note(
                    f"{path}: keeps the rows of {counted(len(others), 'video')} not named this "
                    f"time ({listed(others)}); --overwrite drops them"
                )
        yield destination
        destination.finish()


class _Stream:
    """It cannot be put in order afterwards, so a result waits for those before it."""

    def __init__(
        self, stream: TextIO | None, videos: Sequence[VideoFile], settings: Settings, named: bool
    ) -> None:
        self.pending = list(videos)
        self._stream, self._format, self._named = stream, settings.format, named
        self._heading = heading(settings.format)
        self._awaited = deque(videos)
        self._early: dict[VideoFile, Result | None] = {}

    def put(self, video: VideoFile, result: Result | None) -> None:
        self._early[video] = result
        stream = self._stream or sys.stdout  # afresh: a progress bar puts its own in place
        while self._awaited and self._awaited[0] in self._early:
            if ready := self._early.pop(self._awaited.popleft()):
                stream.write(
                    self._heading + ready.render(self._format, self._named, stream.isatty())
                )
                stream.flush()
                self._heading = ""

    def finish(self) -> None:
        pass


class _Folder:
    """A subtitle file for each video. One that must be left alone does not stop the others."""

    def __init__(
        self,
        folder: Path,
        videos: Sequence[VideoFile],
        settings: Settings,
        overwrite: bool,
        fail: Callable[[VideoError], None],
    ) -> None:
        self._files: dict[VideoFile, OutputFile] = {}
        for video, name in zip(videos, _file_names(videos), strict=True):
            path = folder / f"{name}.{settings.format}"
            try:
                file = OutputFile(path, [video], settings, overwrite, among_many=True)
            except OSError as error:  # a name that is too long, or a folder in the way
                fail(VideoError(video.path, f"{path}: {error.strerror}"))
                continue
            if not file.conflict:
                self._files[video] = file
            elif file.conflict != EDITED or file.pending:  # corrected subtitles count as done
                fail(VideoError(video.path, f"{path} {file.conflict}; --overwrite replaces it"))
        self.pending = [video for video, file in self._files.items() if file.pending]

    def put(self, video: VideoFile, result: Result | None) -> None:
        self._files[video].put(video, result)

    def finish(self) -> None:
        for file in self._files.values():
            file.finish()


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


def _is_stream(path: Path) -> bool:
    """/dev/stdout is one even when the shell has pointed it at a file."""
    special = path.absolute().parent in _DESCRIPTORS or (path.exists() and not path.is_file())
    return special and not path.is_dir()


def _is_folder(path: Path, alone: bool) -> bool:
    if path.exists():
        return path.is_dir()
    return not (format_for(path) in SUBTITLES or (alone and path.suffix))
