"""The status page's routes. None waits for the disk, so the page can still say that the disk has failed."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Response
from pydantic import BaseModel, StringConstraints

from edge import pictures
from edge.capture.alarms import Kind, Trouble
from edge.capture.daemon import Daemon
from edge.capture.journal import DiskError
from edge.capture.status import Status
from edge.survey.frames import latest_frames
from edge.survey.runs import Side
from edge.web.guard import Access
from edge.web.server import create_app

STATIC = Path(__file__).parent / "static"
PREVIEW_PX = 720
STALLED_S = 4.0
STALLED = Trouble(Kind.DISK, None, "The survey has stalled, probably on its disk. Check the disk's cable.")


class Pause(BaseModel):
    paused: bool


class Tag(BaseModel):
    side: Side | None = None


class RunName(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=80, pattern=r"^\P{Cc}*$")] = ""


def crew_app(daemon: Daemon, token: str | None) -> FastAPI:
    app = create_app(STATIC, Access(token=token, max_request_bytes=4096))
    session = daemon.session

    @app.get("/api/status")
    async def status() -> dict[str, Any]:
        now = _status(daemon)
        troubles = [{"text": trouble.text, "alarm": trouble.is_alarm} for trouble in now.troubles]
        return {**asdict(now), "troubles": troubles}

    @app.get("/api/frame.jpg")
    def last_frame() -> Response:
        return Response(_last_frame(daemon), media_type="image/jpeg")

    @app.post("/api/pause")
    async def pause(request: Pause) -> None:
        session.pause(request.paused)

    @app.post("/api/tag")
    async def tag(request: Tag) -> None:
        session.tag(request.side)

    @app.post("/api/silence")
    async def silence() -> None:
        session.alarms.silence()

    @app.post("/api/run/start")
    async def start_run(request: RunName) -> None:
        session.start_run(request.name)

    @app.post("/api/run/name")
    async def name_run(request: RunName) -> None:
        session.name_run(request.name)

    @app.post("/api/run/end")
    async def end_run() -> None:
        session.end_run()

    return app


def _status(daemon: Daemon) -> Status:
    status = daemon.status()
    if daemon.session.clock.real_s() - daemon.ticked_s < STALLED_S:
        return status
    return replace(status, state="ALARM", sounding=True, troubles=(STALLED, *status.troubles))


def _last_frame(daemon: Daemon) -> bytes:
    try:
        with daemon.session.journal.on_disk() as survey, survey:
            for frame in latest_frames(survey, 1):
                pixels = pictures.decode(survey.file(frame.path), at_least=(PREVIEW_PX // 2, PREVIEW_PX // 2))
                return pictures.encode(pictures.shrink(pixels, PREVIEW_PX), quality=75)
    except (DiskError, pictures.BadPictureError) as error:
        raise HTTPException(404, str(error)) from error
    raise HTTPException(404, "There is no frame yet.")
