"""Storing a shot's files. A file's name holds its run, camera and exposure, so it can outlive its row."""

import re
from dataclasses import dataclass

from edge.survey import live
from edge.survey.folder import FRAMES, Survey
from edge.survey.frames import StoredFile, add_companion, add_frame, portable_name, store_file

RUN_FOLDER = f"{FRAMES}/run-"
_PATH = re.compile(rf"{RUN_FOLDER}(\d+)/([a-z0-9_]+)-(\d{{9,}})(x?)-(.+)")


@dataclass(frozen=True)
class ShotName:
    run: int
    camera: str
    clock_ms: int
    timed: bool  # false when the exposure's instant is unknown, and `clock_ms` only makes the name unique

    @property
    def prefix(self) -> str:
        return f"{RUN_FOLDER}{self.run:04}/{self.camera}-{self.clock_ms:09}{'' if self.timed else 'x'}-"


def parse_path(path: str) -> tuple[ShotName, str] | None:
    """The shot and the camera's file name, if capture wrote this path."""
    match = _PATH.fullmatch(path)
    if match is None:
        return None
    return ShotName(int(match[1]), match[2], int(match[3]), not match[4]), match[5]


def store(survey: Survey, mount: int, shot: ShotName, source: str, data: bytes) -> int | None:
    """Write a file durably, then its row. Returns the frame's id if the frame is new."""
    return record(survey, mount, shot, store_file(survey, shot.prefix + portable_name(source), source, data))


def record(survey: Survey, mount: int, shot: ShotName, file: StoredFile) -> int | None:
    """Give a file on the disk its row, once however often this is called."""
    known = live.files_starting(survey, shot.prefix)
    if file.path in known:
        return None
    if known:
        add_companion(survey, next(iter(known.values())), file)
        return None
    return add_frame(survey, mount, file, clock_s=shot.clock_ms / 1000 if shot.timed else None)
