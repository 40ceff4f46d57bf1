"""Writes that survive a crash or a power cut, and the checksum that proves it."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from edge.errors import UserError

PARTIAL = ".partial"


def checksum(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def read_limited(path: Path, limit_mb: int) -> bytes:
    """A whole file, refused unread if it is over the limit."""
    refuse_over(path, limit_mb)
    return path.read_bytes()


def refuse_over(path: Path, limit_mb: int) -> None:
    size_mb = path.stat().st_size / 1e6
    if size_mb > limit_mb:
        raise UserError(
            f"{path} is {size_mb:,.0f} MB, over the limit of {limit_mb:,} MB for such a file. "
            "Check that it is the right file, or split it."
        )


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":  # Windows cannot open a folder, and journals renames itself
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def make_folder(folder: Path) -> None:
    """Create a folder and its parents, each durably."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write. It takes the place of `path` once whole and on the disk, or not at all."""
    make_folder(path.parent)
    partial = path.with_name(f".{path.stem[:100]}.{os.urandom(4).hex()}{PARTIAL}{path.suffix}")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except BaseException as error:
        partial.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.filename == str(partial):
            error.filename = str(path)
        raise
    sync_folder(path.parent)


def write_durably(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)
