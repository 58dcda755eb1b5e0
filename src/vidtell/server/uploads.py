"""Taking in an upload: a bounded number at once, of bounded size, in a file that is removed."""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any, Literal

from fastapi import HTTPException, Request
from pydantic import Field
from starlette.datastructures import FormData, UploadFile
from starlette.requests import ClientDisconnect
from starlette.types import Message

from vidtell.errors import VidtellError
from vidtell.options import MAX_BEAM, Style
from vidtell.output import FORMATS
from vidtell.schema import Schema

_HOW = "send the file itself in a multipart form, as the field `video`"


class Options(Schema):
    """The options of `vidtell caption`, less any that name a file or the machine's settings."""

    style: Style | None = Field(None, description="detailed, the default, or brief.")
    beam: int | None = Field(None, ge=1, le=MAX_BEAM, description="The search's width.")
    scenes: bool | None = Field(
        None, description="A caption for each scene. On for subtitles and past two minutes."
    )
    format: Literal[tuple(FORMATS)] = Field(  # type: ignore[valid-type]
        "json", description="All but json answer with what the command would write."
    )

    def for_captioner(self) -> dict[str, Any]:
        """Keywords for `Captioner.describe`. Subtitles go by scene unless told otherwise."""
        scenes = True if self.scenes is None and FORMATS[self.format].subtitles else self.scenes
        return {"scenes": scenes, "beam": self.beam, "style": self.style}


@dataclass(frozen=True)
class Limits:
    upload: int
    """Bytes in a request's body."""
    queue: int
    """Requests at once, from their first byte to their answer."""
    silence: float = 60
    """Seconds for which an upload may send nothing before it loses its place."""


@dataclass(frozen=True)
class Upload:
    name: str
    """The client's name for the file. It is only ever text."""
    path: Path
    options: Options

    @property
    def id(self) -> str:
        return PureWindowsPath(self.name).stem  # which takes either kind of slash


class UploadQueue:
    """Lets requests in while there is room. It belongs to the event loop's thread."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.active = 0

    @asynccontextmanager
    async def admit(self, request: Request) -> AsyncIterator[Upload]:
        """Hold a place and the file until the block ends. Refusals come before the body is read."""
        self._check_size(int(request.headers.get("content-length", 0)))
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise HTTPException(415, _HOW)
        if self.active >= self.limits.queue:
            raise HTTPException(503, "the server is busy; try again soon", {"Retry-After": "2"})
        self.active += 1
        try:
            with ExitStack() as files:
                yield await self._receive(request, files)
        finally:
            self.active -= 1

    async def _receive(self, request: Request, files: ExitStack) -> Upload:
        try:
            async with self._watched(request).form(max_files=1, max_fields=16) as form:
                video = form.get("video")
                if not isinstance(video, UploadFile):
                    raise HTTPException(422, _HOW)
                options = _options(request, form)
                name = video.filename or "video"
                folder = TemporaryDirectory(prefix="vidtell-", ignore_cleanup_errors=True)
                # FFmpeg knows some raw streams only by their extension.
                suffix = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name)
                path = Path(files.enter_context(folder), f"upload{suffix[0] if suffix else ''}")
                with path.open("wb") as copy:
                    await asyncio.to_thread(shutil.copyfileobj, video.file, copy)
                return Upload(name, path, options)
        except TimeoutError as error:
            raise HTTPException(408, "the upload stalled", {"Connection": "close"}) from error
        except ClientDisconnect as error:
            raise HTTPException(400, "the upload was broken off") from error
        except OSError as error:
            raise HTTPException(507, f"the upload cannot be stored: {error.strerror}") from error

    def _watched(self, request: Request) -> Request:
        """The request with its body counted as it comes, since it need not state its length."""
        size = 0

        async def receive() -> Message:
            nonlocal size
            async with asyncio.timeout(self.limits.silence):
                message = await request.receive()
            size += len(message.get("body", b""))
            self._check_size(size)
            return message

        return Request(request.scope, receive)

    def _check_size(self, size: int) -> None:
        if size > self.limits.upload:
            limit = f"{self.limits.upload / 1e6:g} MB"
            raise HTTPException(413, f"the upload is over this server's limit of {limit}")


def _options(request: Request, form: FormData) -> Options:
    """From the form or the query string. An empty value, as a form sends one, is the default."""
    given = {**request.query_params, **form}
    del given["video"]
    try:
        return Options.check({name: value for name, value in given.items() if value}, "options")
    except VidtellError as error:
        raise HTTPException(422, str(error)) from error


def request_body() -> dict[str, Any]:
    """The form, for OpenAPI. FastAPI's own parameters would read a body before it is let in."""
    fields: dict[str, Any] = {"video": {"type": "string", "format": "binary"}}
    for name, field in Options.model_json_schema()["properties"].items():
        fields[name] = {**field.get("anyOf", [field])[0], "description": field["description"]}
        fields[name]["examples"] = [""]  # or the OpenAPI page sends a value of its own making
    schema = {"type": "object", "required": ["video"], "properties": fields}
    return {
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}
    }
