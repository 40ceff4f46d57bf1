"""A verified, resumable copy of a survey. The database goes last, so a copy never names a file it lacks."""

import os
import shutil
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edge.errors import UserError
from edge.files import PARTIAL, checksum, file_checksum, replacing, sync_folder, write_durably
from edge.progress import Progress, silent
from edge.survey.check import each_file, expected_files, row_faults
from edge.survey.folder import DATABASE, GPS, Survey, is_survey
from edge.survey.frames import portable_name
from edge.survey.snapshot import merge_snapshot, refuse_if_diverged, write_snapshot

SCRATCH = ".snapshot"
UNFINISHED = ".offloading"  # holds the survey's UUID until the database is there


@dataclass(frozen=True)
class Offloaded:
    folder: Path
    files: int
    faults: list[str]  # files that are damaged or missing in the original


def offload_survey(survey: Survey, destination: Path, progress: Progress = silent) -> Offloaded:
    folder = _copy_folder(survey, destination)
    write_durably(folder / UNFINISHED, survey.uuid.encode())
    for cut_off in folder.rglob(f".*{PARTIAL}*"):
        cut_off.unlink()
    try:
        return _copy(survey, folder, progress)
    finally:
        shutil.rmtree(folder / SCRATCH, ignore_errors=True)
        if is_survey(folder):
            (folder / UNFINISHED).unlink()


def _copy(survey: Survey, folder: Path, progress: Progress) -> Offloaded:
    snapshot, updating = folder / SCRATCH / DATABASE, is_survey(folder)
    with replacing(snapshot) as file:
        write_snapshot(survey, file)
    with Survey.open(snapshot.parent) as frozen:
        faults = list(row_faults(frozen))
        files: dict[str, str | None] = {**expected_files(frozen)}
    files |= {f"{GPS}/{log.name}": None for log in (survey.folder / GPS).glob("[!.]*")}
    with Survey(folder) as copy:
        if updating:
            refuse_if_diverged(copy, snapshot)
        faults += each_file(partial(_copy_file, survey, copy), files, "Copying", progress)
        if updating:
            merge_snapshot(copy, snapshot)
        else:
            snapshot.replace(folder / DATABASE)
            sync_folder(folder)
    return Offloaded(folder, len(files), faults)


def _copy_folder(survey: Survey, destination: Path) -> Path:
    """The destination itself if it is new, empty or this survey's copy; else a folder in it."""
    if destination.resolve().is_relative_to(survey.folder):
        raise UserError(f"{destination} is the survey itself, or inside it. Give a folder on another disk.")
    for folder in (destination, destination / portable_name(survey.folder.name)):
        owner = _owner(folder)
        if folder.resolve() == survey.folder or owner not in (None, survey.uuid):
            break
        if owner or not (os.path.ismount(folder) or (folder.exists() and any(folder.iterdir()))):
            return folder
    raise UserError(f"{folder} already holds the original, another survey or other files. Give a new folder.")


def _owner(folder: Path) -> str | None:
    if is_survey(folder):
        with Survey.open(folder) as copy:
            return copy.uuid
    return (folder / UNFINISHED).read_text() if (folder / UNFINISHED).exists() else None


def _copy_file(survey: Survey, copy: Survey, path: str, expected: str | None) -> str | None:
    """A GPS log has no stored checksum, and may be growing."""
    source, target = survey.file(path), copy.file(path)
    if expected and target.exists() and file_checksum(target) == expected:
        return None
    try:
        data = source.read_bytes()
    except OSError as error:
        return f"{path} cannot be read: {error.strerror}"
    _write_verified(target, data)
    return None if expected in (None, checksum(data)) else f"{path} has changed since it was stored"


def _write_verified(target: Path, data: bytes) -> None:
    write_durably(target, data)
    if sys.platform == "linux":  # so that the check reads the disk, not the cache
        with target.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    if file_checksum(target) != checksum(data):
        raise UserError(f"{target} does not read back as it was written. The disk is faulty: use another.")
