"""The errors that users are meant to read."""

from pathlib import Path


class VidtellError(Exception):
    """A fault in the input or the set-up, told in one line that names the cause."""


class VideoError(VidtellError):
    """One video cannot be read. Work on the others can go on."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"
