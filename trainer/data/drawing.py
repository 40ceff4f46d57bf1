"""Labels drawn on their upright picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.pictures import Pixels, decode, shrink
from trainer.data.labels import LabelledPicture
from trainer.data.regions import Region, paint
from trainer.data.truth import vegetation_classes

SIDE = 420
SPECIES_RGB = ((255, 220, 0), (0, 220, 255), (255, 120, 0), (190, 120, 255), (255, 255, 255), (255, 90, 90))
VEGETATION_RGB = ((90, 90, 90), (170, 255, 90), (0, 170, 120), (0, 70, 200))
CLEAR_RGB = (40, 90, 255)
USELESS_RGB = (0, 0, 0)


def draw_labels(picture: LabelledPicture, species: Sequence[str], vegetation: bool = False) -> Pixels:
    """A small copy with each species' plants outlined in its colour."""
    pixels = np.ascontiguousarray(shrink(decode(picture.path, (SIDE, SIDE)), SIDE))
    if (
        vegetation
        and (classes := vegetation_classes(picture, (pixels.shape[0], pixels.shape[1]))) is not None
    ):
        cv2.addWeighted(pixels, 0.65, np.array(VEGETATION_RGB, np.uint8)[classes], 0.35, 0, dst=pixels)
    _outline(pixels, picture.useless, USELESS_RGB)
    for number, name in enumerate(species):
        _outline(pixels, picture.label(name).clear, CLEAR_RGB)
        _outline(pixels, picture.label(name).plants, SPECIES_RGB[number % len(SPECIES_RGB)])
    return pixels


def _outline(pixels: Pixels, regions: Sequence[Region], rgb: tuple[int, int, int]) -> None:
    for region in regions:
        mask = paint([region], (pixels.shape[0], pixels.shape[1])).view(np.uint8)
        contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(pixels, contours, -1, rgb, 2)
