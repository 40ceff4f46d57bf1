"""COCO JSON with boxes, polygons or run-length masks."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat, PositiveFloat, ValidationError
from pydantic_core import from_json

from edge.errors import UserError
from edge.tables import read_text
from trainer.data.formats.drawn import Drawings, Mark, outlined
from trainer.data.labels import LabelledSet
from trainer.data.listing import Listing
from trainer.data.regions import WHOLE_PICTURE, Box, paint_mask

LIMIT_MB = 1000
Id = int | str


class _RunLengths(BaseModel):
    size: tuple[int, int]
    counts: str | list[int]


class _Attributes(BaseModel):
    rotation: FiniteFloat = 0.0
    """CVAT's turned boxes: degrees clockwise about the centre."""


class _Annotation(BaseModel):
    image_id: Id
    category_id: Id
    bbox: list[FiniteFloat] | None = None
    segmentation: list[list[FiniteFloat]] | _RunLengths | None = None
    attributes: _Attributes = _Attributes()


class _Image(BaseModel):
    id: Id
    file_name: str
    width: PositiveFloat
    height: PositiveFloat


class _Category(BaseModel):
    id: Id
    name: str


class _Licence(BaseModel):
    name: str | None = None


class _Info(BaseModel):
    description: str | None = None
    contributor: str | None = None


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]
    info: _Info | None = None
    licenses: list[_Licence] | None = None

    def credits(self) -> list[str]:
        info = self.info or _Info()
        parts = [info.contributor, info.description, *(each.name for each in self.licenses or [])]
        return [part for part in parts if part]


@dataclass(frozen=True, slots=True)
class _RunLengthMask:
    encoded: _RunLengths

    def paint(self, canvas: NDArray[np.uint8]) -> None:
        # Imported here: supervision takes a second to load, and most sets never need it.
        from supervision import rle_to_mask

        mask = rle_to_mask(self.encoded.counts, self.encoded.size[::-1])
        paint_mask(mask.astype(np.bool_), canvas)


def read_coco(listing: Listing) -> LabelledSet | None:
    drawings = Drawings(listing)
    declared: list[str] = []
    credits: list[str] = []
    found = False
    for path in listing.with_suffix(".json"):
        if coco := _load(path):
            found = True
            _collect(coco, path, drawings)
            declared += [category.name for category in coco.categories]
            credits += coco.credits()
    return drawings.finish("COCO", declared, "; ".join(dict.fromkeys(credits))) if found else None


def _load(path: Path) -> _Coco | None:
    """The file's contents, or None if it is some other JSON."""
    text = read_text(path, LIMIT_MB)
    if '"images"' not in text:
        return None
    try:
        return _Coco.model_validate(from_json(text))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise UserError(f"{path} is not COCO: {where}: {first['msg']}. Export it again.") from error
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON: {error}. Export it again.") from error


def _collect(coco: _Coco, source: Path, drawings: Drawings) -> None:
    names = {str(category.id): category.name for category in coco.categories}
    images = {str(image.id): image for image in coco.images}
    if len(images) < len(coco.images):
        raise UserError(f"{source} gives two pictures the same id. Export it again.")
    marks = defaultdict(list)
    for annotation in coco.annotations:
        image_id, category_id = str(annotation.image_id), str(annotation.category_id)
        if image_id not in images or category_id not in names:
            raise UserError(
                f"{source} has a label of category {category_id} on picture {image_id}, "
                "but does not list both. Export it again."
            )
        marks[image_id].append(_mark(annotation, names[category_id], images[image_id]))
    for image_id, image in images.items():
        if path := drawings.find(image.file_name, source):
            drawings.add(path, marks[image_id], (image.width, image.height))


def _mark(annotation: _Annotation, name: str, image: _Image) -> Mark:
    size_wh = np.array([image.width, image.height])
    if isinstance(annotation.segmentation, _RunLengths):
        return Mark(name, WHOLE_PICTURE, (_RunLengthMask(annotation.segmentation),))
    outlines = [
        np.reshape(flat[: len(flat) // 2 * 2], (-1, 2))
        for flat in annotation.segmentation or []
        if len(flat) >= 6
    ]
    bbox = annotation.bbox or []
    left, top, width, height = bbox if len(bbox) == 4 else (0.0,) * 4
    if not outlines and annotation.attributes.rotation:
        centre = (left + width / 2, top + height / 2)
        outlines = [cv2.boxPoints((centre, (width, height), annotation.attributes.rotation))]
    if not outlines:
        corners = np.array([[left, top], [left + width, top + height]]) / size_wh
        return Mark(name, Box(*corners.ravel().tolist()))
    return outlined(name, [outline / size_wh for outline in outlines])
