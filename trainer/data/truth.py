"""Labels as pixels, and what they say about each patch and about the frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.scoring.grid import GRID, PATCHES, cut
from trainer.data.labels import VEGETATION_CLASSES, LabelledPicture, SpeciesLabel
from trainer.data.regions import Shape, paint, read_mask, resize_classes

POSITIVE = 1
NEGATIVE = 0
UNSURE = -1

POSITIVE_PATCH_COVER = 0.05
POSITIVE_FRAME_COVER = 0.01
_PIXELS_ALONG_PATCH = 320


@dataclass(frozen=True)
class Truth:
    """POSITIVE, NEGATIVE or UNSURE. A sliver of plant is unsure: neither a find nor an alarm."""

    patches: NDArray[np.int8]
    """In grid order: row by row from the top left."""
    frame: int


def rasterise(label: SpeciesLabel, shape: Shape) -> NDArray[np.int8]:
    """POSITIVE, NEGATIVE or UNSURE for each pixel of the upright picture at any size."""
    pixels = np.full(shape, NEGATIVE if label.complete else UNSURE, np.int8)
    if label.clear:
        pixels[paint(label.clear, shape)] = NEGATIVE
    if label.plants:
        pixels[paint(label.plants, shape)] = POSITIVE
    return pixels


def truth(label: SpeciesLabel) -> Truth:
    """A patch is positive from 5% cover and a frame from 1%; each is negative only at none.

    A frame that holds a positive patch is positive too.
    """
    side = _PIXELS_ALONG_PATCH if label.plants or label.clear else 1
    by_patch = cut(rasterise(label, (GRID * side, GRID * side))).reshape(PATCHES, -1)
    cover = np.array([np.count_nonzero(patch == POSITIVE) for patch in by_patch]) / side**2
    patches = np.where(by_patch.any(axis=1), UNSURE, NEGATIVE).astype(np.int8)
    patches[cover >= POSITIVE_PATCH_COVER] = POSITIVE
    if label.somewhere or cover.mean() >= POSITIVE_FRAME_COVER or (patches == POSITIVE).any():
        return Truth(patches, POSITIVE)
    return Truth(patches, NEGATIVE if (patches == NEGATIVE).all() else UNSURE)


def vegetation_classes(picture: LabelledPicture, shape: Shape) -> NDArray[np.uint8] | None:
    """Each pixel's index into VEGETATION_CLASSES, or None for a picture without such a mask."""
    if picture.vegetation is None:
        return None
    classes = read_mask(picture.vegetation)
    if classes.max() >= len(VEGETATION_CLASSES):
        key = ", ".join(f"{value} {name}" for value, name in enumerate(VEGETATION_CLASSES))
        raise UserError(
            f"{picture.vegetation} holds the value {classes.max()}. "
            f"Save vegetation masks as grey or palette PNGs with these values: {key}."
        )
    return resize_classes(classes, shape)
