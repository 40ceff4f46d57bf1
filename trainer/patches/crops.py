"""Cutting a training crop out of a frame, with its labels, and pasting one crop into another."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.pictures import Pixels
from trainer.data.truth import POSITIVE
from trainer.patches.frames import Frame
from trainer.patches.recipe import Augmentation

LABEL_STEP = 4
"""A crop keeps one label for each square of this many pixels a side."""
_TILT_RAD = 0.15
_SQUEEZE = 0.15


@dataclass(frozen=True)
class Crop:
    pixels: Pixels
    labels: NDArray[np.int8]
    useless: NDArray[np.uint8]


def cut_crop(
    frame: Frame,
    near_xy: NDArray[np.float64],
    size: tuple[int, int],
    settings: Augmentation,
    random: np.random.Generator,
) -> Crop:
    """A crop of (width, height) that holds a point, which is given in fractions of the frame."""
    to_frame = _random_view(frame, settings, random)
    frame_size = np.array(frame.pixels.shape[1::-1])
    reach = np.minimum(np.abs(to_frame).max(axis=1) * size, frame_size) / 2
    centre = near_xy * frame_size + random.uniform(-0.7, 0.7, 2) * reach
    centre = np.clip(centre, reach, frame_size - reach)
    matrix = np.column_stack([to_frame, centre - 0.5 - to_frame @ (np.array(size) - 1) / 2])
    nothing = np.zeros(size[::-1], np.uint8)
    return Crop(
        pixels=_warp(_smoothed(frame.pixels, to_frame), matrix, size, cv2.INTER_LINEAR),
        labels=_labels_under(frame, matrix, size),
        useless=nothing if frame.useless is None else _warp(frame.useless, matrix, size),
    )


def paste(background: Crop, source: Crop, random: np.random.Generator) -> Crop:
    """Lay the source's plants, or else any blob of it, over the background.

    Blobs without a plant are pasted too, so that a seam says nothing about the label.
    """
    _, rows, columns = source.labels.shape
    plants = (source.labels[:-1] == POSITIVE).any(axis=0).astype(np.uint8)
    if 0 < plants.mean() < 0.5:
        chosen = np.asarray(cv2.dilate(plants, np.ones((3, 3), np.uint8)))
    else:
        centre = random.uniform(0.2, 0.8, 2) * (columns, rows)
        axes = random.uniform(0.4, 0.9, 2) * (columns, rows)
        chosen = np.zeros_like(plants)
        cv2.ellipse(chosen, (centre.tolist(), axes.tolist(), random.uniform(0, 180)), (1,), cv2.FILLED)
    opacity = cv2.resize(cv2.blur(chosen.astype(np.float32), (3, 3)), source.pixels.shape[1::-1])
    return Crop(
        pixels=np.asarray(cv2.blendLinear(source.pixels, background.pixels, opacity, 1 - opacity)),
        labels=np.where(chosen, source.labels, background.labels),
        useless=np.where(opacity > 0.5, source.useless, background.useless),
    )


def _random_view(frame: Frame, settings: Augmentation, random: np.random.Generator) -> NDArray[np.float64]:
    """The 2x2 matrix from steps in the crop to steps in the frame.

    A small picture is shown at every scale from well below its own to the one that scoring gives
    it. Otherwise a network learns that leaves of one size are the plant.
    """
    share = min(1.0, random.uniform(-0.9, 1.3)) if settings.zoom else 1.0
    zoom = np.log(frame.stretch_xy) * share + random.uniform(-1, 1) * settings.zoom
    zoom += random.uniform(-1, 1, 2) * min(_SQUEEZE, settings.zoom)
    largest_angle = np.pi if random.random() < settings.turn else min(_TILT_RAD, settings.zoom)
    angle = random.uniform(-1, 1) * largest_angle
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return np.asarray(np.diag(np.exp(-zoom)) @ rotation @ np.diag([1 if random.random() < 0.5 else -1, 1]))


def _smoothed(pixels: Pixels, to_frame: NDArray[np.float64]) -> Pixels:
    """Blurred enough that shrinking it does not alias."""
    shrinking = np.sqrt(abs(np.linalg.det(to_frame)))
    return np.asarray(cv2.GaussianBlur(pixels, (3, 3), 0.3 * shrinking)) if shrinking > 1.8 else pixels


def _labels_under(frame: Frame, matrix: NDArray[np.float64], size: tuple[int, int]) -> NDArray[np.int8]:
    from_labels = _resampling(np.full(2, LABEL_STEP))
    to_labels = _resampling(np.divide(frame.labels.shape[:0:-1], frame.pixels.shape[1::-1]))
    matrix = (to_labels @ np.vstack([matrix, (0, 0, 1)]) @ from_labels)[:2]
    size = size[0] // LABEL_STEP, size[1] // LABEL_STEP
    return np.stack([_warp(plane.view(np.uint8), matrix, size) for plane in frame.labels]).view(np.int8)


def _resampling(factor_xy: NDArray[np.floating]) -> NDArray[np.float64]:
    """The 3x3 matrix from a picture's pixel centres to those of a copy that is `factor_xy` as large."""
    x, y = factor_xy
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _warp(
    plane: NDArray[np.uint8], matrix: NDArray[np.float64], size: tuple[int, int], how: int = cv2.INTER_NEAREST
) -> NDArray[np.uint8]:
    flags = how | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(plane, matrix, size, flags=flags, borderMode=cv2.BORDER_REFLECT))
