"""A description as the API and the page receive it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from vidtell.errors import VideoError, VidtellError
from vidtell.explain.markup import fragments
from vidtell.output import FORMATS
from vidtell.output.rows import VideoRows
from vidtell.results import Description
from vidtell.server.uploads import Upload


class Scene(BaseModel):
    """A row of `vidtell caption`."""

    video: str = Field(description="The file's name, as it was sent.")
    id: str = Field(description="The name less its extension.")
    start: float = Field(description="Seconds.")
    end: float
    caption: str
    confidence: float = Field(description="From 0 to 1; by default, the chance of being right.")


class Answer(Scene):
    """The whole video's row. If it was split, it has the caption that is on show longest."""

    scenes: list[Scene] | None = Field(None, description="Present if the video was split.")
    warning: str | None = Field(None, description="Present if the file was amiss but readable.")


class Health(BaseModel):
    status: str = "ok"
    version: str
    requests: int = Field(description="Uploads being handled now.")
    queue: int = Field(description="The most uploads that it takes at once.")
    max_upload: int = Field(description="Bytes.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause.")


def answer(upload: Upload, description: Description) -> Answer:
    rows = VideoRows.of(upload.name, upload.id, description).rows
    seconds: dict[str, float] = defaultdict(float)
    for row in rows:
        seconds[row.caption] += row.end - row.start
    longest = max(rows, key=lambda row: (seconds[row.caption], row.end - row.start))
    return Answer(
        **longest._replace(start=rows[0].start, end=rows[-1].end)._asdict(),
        scenes=[Scene(**row._asdict()) for row in rows] if description.split else None,
        warning=description.warning,
    )


def page_events(upload: Upload, description: Description) -> Iterator[dict[str, Any]]:
    """Each scene with its explanation as it is drawn, and then the files to download."""
    video = VideoRows.of(upload.name, upload.id, description)
    for row, (it, html) in zip(video.rows, fragments(description), strict=True):
        scene = {**row._asdict(), "time": it.time(row.start), "html": html}
        yield {"scene": scene, "of": len(video.rows)}
    yield {
        "id": upload.id,
        "split": description.split,
        "warning": description.warning,
        "downloads": {name: format.document(video) for name, format in FORMATS.items()},
    }


def cause(error: VidtellError) -> str:
    """The error without the path of the server's copy."""
    return error.cause if isinstance(error, VideoError) else str(error)
