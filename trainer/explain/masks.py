"""Where masks of useless pixels come from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from trainer.explain.grabcut import leaf_mask, leaf_rectangle

Mask = NDArray[np.bool_]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the upright picture."""

SOURCES_HELP = (
    "Useless pixels: a folder of PNGs that mirrors DATA; 'boxes' (outside the labelled boxes); "
    "'marks' (the review app's \"not this\" regions); 'background' (GrabCut); 'rectangle' "
    "(outside the leaf's); RIG.png for every picture, or FOLDER=RIG.png for that folder's. "
    "Repeat to combine."
)


@dataclass(frozen=True)
class Subject:
    """A picture to be masked: upright RGB at any scale, with what people drew on it."""

    path: Path
    picture: NDArray[np.uint8]
    boxes: Sequence[Box] = ()
    not_this: Sequence[Box] = ()


Source = Callable[[Subject], Mask | None]


class MaskSources:
    """The union of the sources named on the command line, for pictures under `roots`."""

    def __init__(self, names: Sequence[str], roots: Sequence[Path]) -> None:
        self._sources = {name: _source(name, roots) for name in names}
        self._used: set[str] = set()

    def useless(self, subject: Subject) -> Mask:
        """True on useless pixels, at the size of the subject's picture."""
        union = np.zeros(subject.picture.shape[:2], dtype=np.bool_)
        for name, source in self._sources.items():
            mask = source(subject)
            if mask is not None and mask.any():
                self._used.add(name)
                union |= mask
        return union

    def check_all_used(self) -> None:
        """Call once every picture has been masked: a source that never applied is a mistake."""
        for name in self._sources:
            if name not in self._used:
                raise UserError(f"The masks '{name}' mark no pixel of any picture. {SOURCES_HELP}")


def _source(name: str, roots: Sequence[Path]) -> Source:
    if name in _NAMED:
        return _NAMED[name]
    if Path(name).is_dir():
        return _mirror(Path(name), roots)
    if Path(name).is_file():
        return _rig(Path(name), None)
    folder, _, rig = name.partition("=")
    if Path(folder).is_dir() and Path(rig).is_file():
        return _rig(Path(rig), Path(folder).resolve())
    raise UserError(f"There are no masks at '{name}'. {SOURCES_HELP}")


def _mirror(folder: Path, roots: Sequence[Path]) -> Source:
    files = {
        path.relative_to(folder).with_suffix("").as_posix(): path
        for path in folder.rglob("*")
        if path.suffix.lower() == ".png"
    }

    def from_file(subject: Subject) -> Mask | None:
        for root in roots:
            if subject.path.is_relative_to(root):
                inner = subject.path.relative_to(root).with_suffix("").as_posix()
                if found := files.get(f"{root.name}/{inner}") or files.get(inner):
                    return _fitted(_read(found), subject)
        return None

    return from_file


def _rig(file: Path, folder: Path | None) -> Source:
    region = _read(file)

    def from_rig(subject: Subject) -> Mask | None:
        applies = folder is None or subject.path.resolve().is_relative_to(folder)
        return _fitted(region, subject) if applies else None

    return from_rig


def _read(file: Path) -> Mask:
    return np.asarray(cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)) > 0


def _fitted(mask: Mask, subject: Subject) -> Mask:
    size = subject.picture.shape[1::-1]
    return np.asarray(cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0)


def _inside(boxes: Sequence[Box], subject: Subject) -> Mask:
    height, width = subject.picture.shape[:2]
    mask = np.zeros((height, width), dtype=np.bool_)
    for box in boxes:
        left, top, right, bottom = np.rint(np.clip(box, 0, 1) * (width, height, width, height))
        mask[int(top) : int(bottom), int(left) : int(right)] = True
    return mask


_NAMED: dict[str, Source] = {
    "boxes": lambda subject: ~_inside(subject.boxes, subject) if subject.boxes else None,
    "marks": lambda subject: _inside(subject.not_this, subject),
    "background": lambda subject: ~leaf_mask(subject.picture),
    "rectangle": lambda subject: ~leaf_rectangle(subject.picture),
}
