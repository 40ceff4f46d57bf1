"""The files of a labelled set, listed once, and the pictures that its label files name."""

import os
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from edge.pictures import PICTURE_SUFFIXES

SPLIT_FOLDERS = ("train", "valid", "val", "validation", "test")


@dataclass(frozen=True)
class Listing:
    root: Path
    files: tuple[Path, ...]

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    @cached_property
    def pictures(self) -> list[Path]:
        return self.with_suffix(*PICTURE_SUFFIXES)

    def folders_of(self, path: Path) -> tuple[str, ...]:
        """The folders between the root and a file."""
        return path.parts[len(self.root.parts) : -1]

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def picture_named(self, name: str, label_file: Path) -> Path | None:
        """The picture that a label file means, though tools write paths from other machines."""
        written = PureWindowsPath(name.strip())
        stem = written.stem if written.suffix.lower() in PICTURE_SUFFIXES else written.name
        candidates = self._by_stem.get(_plain(stem), [])
        if len(candidates) < 2:
            return candidates[0] if candidates else None
        closeness = {path: _closeness(path, written, label_file) for path in candidates}
        best, second, *_ = sorted(candidates, key=closeness.__getitem__, reverse=True)
        return best if closeness[best] > closeness[second] else None

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in self.pictures:
            index[_plain(path.stem)].append(path)
        return index


def list_set(root: Path) -> Listing:
    """Every file under a folder, but for hidden ones and those that macOS adds to archives."""
    files: list[Path] = []
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__")))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
    return Listing(root, tuple(files))


def in_any_case(path: Path) -> Path:
    """The file of that name, however its letters are cased. The path itself if there is none."""
    if path.exists():
        return path
    wanted = _plain(path.name)
    return next((each for each in path.parent.glob("*") if _plain(each.name) == wanted), path)


def _plain(name: str) -> str:
    """macOS stores accents apart from their letters, and Windows ignores letter case."""
    return normalize("NFC", name).casefold()


def _closeness(picture: Path, written: PureWindowsPath, label_file: Path) -> tuple[int, ...]:
    """Shared folders with the label file, shared ending with the name, and being a photograph."""
    shared_folders = len(set(picture.parent.parts) & set(label_file.parent.parts))
    pairs = zip(reversed(picture.parts), reversed(written.parts), strict=False)
    shared_ending = sum(ours.casefold() == theirs.casefold() for ours, theirs in pairs)
    return shared_folders, shared_ending, picture.suffix.lower() != ".png"
