"""The routes."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.concurrency import iterate_in_threadpool
from fastapi.responses import FileResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles

from vidtell import __version__
from vidtell.errors import VidtellError
from vidtell.explain.markup import stylesheet
from vidtell.output import FORMATS
from vidtell.output.rows import VideoRows
from vidtell.server import answers
from vidtell.server.batcher import Batcher, Job
from vidtell.server.guard import Guard
from vidtell.server.uploads import Limits, Upload, UploadQueue, request_body

_STATIC = Path(__file__).parent / "static"
_TICK = 0.25  # seconds between looks at a job's progress, and at whether its client is still there
_REFUSALS = {
    403: "The request came from another site's page, or under an unknown host name.",
    408: "The upload stalled.",
    413: "The upload is over the limit.",
    415: "The body is not a multipart form.",
    422: "The file cannot be read, or an option is wrong.",
    503: "The queue is full. Try again after `Retry-After` seconds.",
}
_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {format.media_type: {} for format in FORMATS.values()}},
    **{code: {"model": answers.Refusal, "description": why} for code, why in _REFUSALS.items()},
}


def create_app(batcher: Batcher, limits: Limits, names: Iterable[str] = ()) -> FastAPI:
    """`names` are the host names, besides localhost, that clients may call the server by."""
    uploads = UploadQueue(limits)

    async def submitted(request: Request) -> AsyncIterator[tuple[Upload, Job]]:
        """FastAPI leaves this block once the answer is sent, or the client has gone."""
        async with uploads.admit(request) as upload:
            job = Job(upload.path, upload.options.for_captioner())
            try:
                batcher.submit(job)
                yield upload, job
            finally:
                job.result.cancel()

    app = FastAPI(
        title="vidtell",
        summary="Describes videos in a sentence.",
        version=__version__,
        docs_url=None,  # FastAPI's own pages load their scripts from another site
        redoc_url=None,
    )
    app.add_middleware(Guard, names=names)
    app.add_route("/", lambda _: FileResponse(_STATIC / "index.html"))
    app.add_route("/docs", lambda _: FileResponse(_STATIC / "docs.html"))
    app.add_route("/explanation.css", lambda _: Response(stylesheet(), media_type="text/css"))
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))

    @app.post(
        "/captions",
        response_model=answers.Answer,
        response_model_exclude_none=True,
        responses=_RESPONSES,
        openapi_extra=request_body(),
    )
    async def captions(
        request: Request, work: Annotated[tuple[Upload, Job], Depends(submitted)]
    ) -> answers.Answer | Response:
        """Describe one video."""
        upload, job = work
        async for _ in _progress(job):
            if await request.is_disconnected():
                raise HTTPException(400, "the client has gone")
        try:
            description = job.result.result()
        except VidtellError as error:
            raise HTTPException(422, f"{upload.name}: {answers.cause(error)}") from error
        if upload.options.format == "json":
            return answers.answer(upload, description)
        format = FORMATS[upload.options.format]
        rows = VideoRows.of(upload.name, upload.id, description)
        return Response(format.document(rows, named=False), media_type=format.media_type)

    @app.post("/explanations", include_in_schema=False)
    async def explanations(work: Annotated[tuple[Upload, Job], Depends(submitted)]) -> Response:
        """For the page: a line of JSON for each step of the work, and then for each scene."""
        lines = (json.dumps(event) + "\n" async for event in _events(*work))
        return StreamingResponse(lines, media_type="application/x-ndjson")

    @app.get("/health")
    async def health() -> answers.Health:
        """Whether the server is up, and how busy it is."""
        return answers.Health(
            version=__version__,
            requests=uploads.active,
            queue=limits.queue,
            max_upload=limits.upload,
        )

    return app


async def _progress(job: Job) -> AsyncIterator[float | None]:
    """Yield how far the job is, every tick, and end as soon as it does."""
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    job.result.add_done_callback(lambda _: loop.call_soon_threadsafe(ended.set))
    while not job.result.done():
        yield job.done
        with suppress(TimeoutError):
            await asyncio.wait_for(ended.wait(), _TICK)


async def _events(upload: Upload, job: Job) -> AsyncIterator[dict[str, Any]]:
    async for done in _progress(job):
        yield {"waiting": True} if done is None else {"done": done}
    try:
        description = job.result.result()
    except VidtellError as error:
        yield {"error": f"It cannot be captioned: {answers.cause(error)}."}
        return
    async for event in iterate_in_threadpool(answers.page_events(upload, description)):
        yield event
