"""Labelled scenes from other made-up lanes than the demo's, to train the demo model on."""

import json
from pathlib import Path

import numpy as np

from edge.devices.demo.drive import SEED
from edge.devices.demo.verge import DRAWINGS, HEIGHT, VIEW_M, WIDTH, PlantedBox, PlantedStand, Verge

SPECIES = tuple(DRAWINGS)
FRAMES_PER_LANE = 20
LABELS = "labels.json"


def write_training_set(folder: Path, lanes: int = 12) -> None:
    """Writes a folder of pictures for each lane, and one COCO file for them all.

    Each lane has its own plants and light, and no two pictures overlap.
    """
    boxes_by_name: dict[str, list[PlantedBox]] = {}
    for lane in range(1, lanes + 1):
        length_m = FRAMES_PER_LANE * VIEW_M
        verge = Verge(length_m, _random_stands(length_m, SEED + lane), SEED + lane)
        for frame in range(FRAMES_PER_LANE):
            name = f"lane{lane:02d}/lane{lane:02d}_{frame:02d}.jpg"
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(verge.jpeg(frame * VIEW_M))
            boxes_by_name[name] = verge.boxes(frame * VIEW_M)
    (folder / LABELS).write_text(json.dumps(_coco(boxes_by_name)), encoding="utf-8")


def _random_stands(length_m: float, seed: int) -> list[PlantedStand]:
    rng = np.random.default_rng(seed)
    stands: list[PlantedStand] = []
    end_m = 0.0
    while (start_m := end_m + rng.uniform(3, 30)) < length_m:
        end_m = start_m + rng.uniform(2.5, 14)
        stands.append(PlantedStand(SPECIES[len(stands) % len(SPECIES)], start_m, end_m))
    return stands


def _coco(boxes_by_name: dict[str, list[PlantedBox]]) -> dict[str, object]:
    images: list[object] = []
    annotations: list[object] = []
    for image_id, (name, boxes) in enumerate(boxes_by_name.items(), 1):
        images.append({"id": image_id, "file_name": name, "width": WIDTH, "height": HEIGHT})
        for box in boxes:
            left, top, right, bottom = box.xyxy
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": SPECIES.index(box.species) + 1,
                    "bbox": [left, top, right - left, bottom - top],
                    "area": (right - left) * (bottom - top),
                    "iscrowd": 0,
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(SPECIES, 1)]
    return {"images": images, "annotations": annotations, "categories": categories}
