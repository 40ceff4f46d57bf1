"""The hogweed pictures cut in quarters, each taken as a frame, and three folds of them by run."""

from dataclasses import replace
from pathlib import Path

import cv2

from trainer.data.labels import LabelledSet
from trainer.data.sets import read_set
from trainer.data.splits import Split, folds

FOLDS = 3


def quarters(data: Path, folder: Path) -> LabelledSet:
    """Write the quarters and their masks under `folder`. Each stays in its picture's run."""
    root, runs = folder / "hogweed", {}
    for picture in read_set(data / "hogweed").pictures:
        stem = picture.path.stem
        runs[stem] = picture.group
        _write_quarters(picture.path, root / "images", ".jpg")
        _write_quarters(data / "hogweed" / "masks" / f"{stem}.png", root / "masks", ".png")
    found = read_set(root)
    return replace(found, pictures=tuple(replace(p, group=runs[p.path.stem[:-1]]) for p in found.pictures))


def quarter_folds(found: LabelledSet) -> list[Split]:
    return folds(found.pictures, FOLDS)


def _write_quarters(source: Path, folder: Path, suffix: str) -> None:
    pixels = cv2.imread(str(source))
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    folder.mkdir(parents=True, exist_ok=True)
    for number, letter in enumerate("abcd"):
        top, left = number // 2 * height, number % 2 * width
        quarter = pixels[top : top + height, left : left + width]
        cv2.imwrite(str(folder / f"{source.stem}{letter}{suffix}"), quarter)
