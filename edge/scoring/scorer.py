"""Scores what a survey has not scored yet. The database is the queue, so it resumes after any crash."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import cv2

from edge import pictures
from edge.pictures import BadPictureError
from edge.progress import Progress, silent
from edge.scoring.model import PatchModel
from edge.scoring.quality import judge
from edge.survey import scores
from edge.survey.folder import Survey
from edge.survey.frames import UNSCORABLE, Frame
from edge.survey.scores import Look, PatchOutputs

PAGE = 256  # frames read from the queue at a time
IDLE_S = 0.2

Examined = tuple[Look, PatchOutputs | None]


class Pending(Protocol):
    def done(self) -> bool: ...
    def result(self) -> Examined: ...


class Stop(Protocol):
    """An event of either threading or multiprocessing."""

    def is_set(self) -> bool: ...
    def wait(self, timeout: float, /) -> bool: ...


@dataclass(frozen=True)
class Workers:
    """Whatever runs `examine`: threads here, or a cluster."""

    submit: Callable[[Path], Pending]
    in_flight: int


@dataclass(frozen=True)
class Scored:
    frames: int  # looked at in this call, whether or not they could be scored
    missing: tuple[str, ...]  # files that could not be opened; they stay in the queue


def examine(model: PatchModel, path: Path) -> Examined:
    try:
        data = pictures.read_picture_file(path)
        header = pictures.read_header(data)
        size = model.card.frame_size(header.width, header.height)
        pixels = pictures.decode(data, size)
    except BadPictureError as error:
        return Look("unreadable", str(error).replace(str(path), "The file")), None
    look = judge(pixels, header)
    return look, None if look.condition in UNSCORABLE else model.run(pictures.resize(pixels, size))


@contextmanager
def local_workers(model: PatchModel, threads: int | None = None) -> Iterator[Workers]:
    """A frame for each core. Decoding cannot be split, and it and the network both release the GIL."""
    threads = threads or cores() + 1  # the spare one keeps the cores busy while a file is read
    cv2.setNumThreads(1)
    pool = ThreadPoolExecutor(threads, thread_name_prefix="scorer")
    try:
        yield Workers(lambda path: pool.submit(examine, model, path), 4 * threads)
    finally:
        pool.shutdown(cancel_futures=True)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def survey_model(survey: Survey, path: Path | None = None) -> PatchModel:
    """The model at `path`, else the one that the survey was last scored with, else the default."""
    stored = scores.current_model(survey)
    return PatchModel.load(path or (stored.path if stored else None))


def choose_model(survey: Survey, model: PatchModel) -> Path:
    """Make it the survey's model. Gives the path of the survey's copy."""
    return scores.use_model(survey, model.file.checksum, model.card.model_dump_json(), model.file.path)


def score_survey(
    survey: Survey, model: PatchModel, workers: Workers | None = None, progress: Progress = silent
) -> Scored:
    """Make this the survey's model, and score until nothing is waiting."""
    if workers is None:
        with local_workers(model) as threads:
            return score_survey(survey, model, threads, progress)
    choose_model(survey, model)
    total, done, missing = scores.count_unscored(survey, model.file.checksum), 0, []
    for frame, opened in _work_through(survey, model, workers, 0):
        done += 1
        missing += [] if opened else [frame.path]
        progress(f"Scoring {survey.folder.name}", done, max(total, done))
    return Scored(done - len(missing), tuple(missing))


def follow_survey(survey: Survey, model: PatchModel, stop: Stop) -> None:
    """Score frames as capture stores them, until stopped."""
    choose_model(survey, model)
    latest = 0
    with local_workers(model) as workers:
        while not stop.is_set():
            # Looking back a page finds a frame that its late JPEG has put in the queue again.
            for frame, _ in _work_through(survey, model, workers, latest - PAGE):
                latest = max(latest, frame.id)
                if stop.is_set():
                    return
            stop.wait(IDLE_S)


def _work_through(
    survey: Survey, model: PatchModel, workers: Workers, after: int
) -> Iterator[tuple[Frame, bool]]:
    """Each frame once committed, in order, and whether its file could be opened."""
    waiting = _queue(survey, model.file.checksum, after)
    flying: deque[tuple[Frame, Pending]] = deque()
    while True:
        while len(flying) < workers.in_flight and (frame := next(waiting, None)):
            flying.append((frame, workers.submit(survey.file(frame.path))))
        if not flying:
            return
        finished = [_collect(*flying.popleft())]
        while flying and flying[0][1].done():
            finished.append(_collect(*flying.popleft()))
        with survey.writing():
            for frame, examined in finished:
                if examined:
                    _store(survey, model, frame, *examined)
        yield from ((frame, examined is not None) for frame, examined in finished)


def _queue(survey: Survey, model: str, after: int) -> Iterator[Frame]:
    while page := scores.unscored_frames(survey, model, after, PAGE):
        yield from page
        after = page[-1].id


def _collect(frame: Frame, pending: Pending) -> tuple[Frame, Examined | None]:
    try:
        return frame, pending.result()
    except OSError:  # the disk or the share may come back, so the frame is not marked
        return frame, None


def _store(survey: Survey, model: PatchModel, frame: Frame, look: Look, outputs: PatchOutputs | None) -> None:
    if look.condition == "good" and look.fingerprint == scores.previous_fingerprint(survey, frame):
        look = replace(look, condition="repeated")
    scores.add_scores(survey, model.file.checksum, frame, look, outputs)
    if outputs and model.second_stage:
        model.second_stage.refine(survey, frame)
