"""A simulated drought experiment, written as the files that a real one would leave."""

from pathlib import Path

import cv2
import numpy as np

from edge.errors import UserError
from edge.files import make_folder
from edge.spectral.simulation import SIDE, simulate_plant
from edge.tables import write_csv
from trainer.thermal.registration import COLUMNS

ROOM_C = {1: 20.6, 3: 21.4, 6: 20.3, 8: 21.7, 12: 21.0}  # by day
WARMING_C_A_DAY = 0.04
PLANTS = ("watered-1", "watered-2", "watered-3", "dry-1", "dry-2", "dry-3")
FIRST_SEED = 1_000
THERMAL_SIZE = (60, 64)  # width, height
# The thermal camera is turned by 90°, sees more, and has coarser pixels.
CUBE_TO_THERMAL = np.array([[0.0, 0.8, 4.0], [-0.8, 0.0, 57.0]])


def write_experiment(folder: Path) -> Path:
    """Returns the manifest."""
    make_folder(folder)
    if any(folder.iterdir()):
        raise UserError(f"{folder} is not empty. Give a new folder for the simulated pairs.")
    rows: list[tuple[object, ...]] = []
    for day, room_c in ROOM_C.items():
        for plant in PLANTS:
            warming_c = WARMING_C_A_DAY * day if plant.startswith("dry") else 0.0
            name = f"day{day:02}-{plant}"
            _write_pair(folder / name, FIRST_SEED + len(rows), room_c + warming_c)
            rows.append((f"{name}.hdr", f"{name}.csv", day, plant, "points.csv", 1))
    _write_points(folder / "points.csv")
    with (folder / "pairs.csv").open("w", newline="") as file:
        write_csv(file, ("cube", "thermal", "day", "plant", "points", "simulated"), rows)
    return folder / "pairs.csv"


def _write_pair(stem: Path, seed: int, leaf_c: float) -> None:
    plant = simulate_plant(seed, leaf_c)
    plant.save(stem.with_suffix(".hdr"))
    seen = cv2.warpAffine(plant.celsius, CUBE_TO_THERMAL, THERMAL_SIZE, borderMode=cv2.BORDER_REPLICATE)
    np.savetxt(stem.with_suffix(".csv"), seen, fmt="%.1f", delimiter=",")


def _write_points(path: Path) -> None:
    in_cube = SIDE * np.array([[0.1, 0.1], [0.9, 0.15], [0.85, 0.9], [0.15, 0.85], [0.5, 0.4]])
    in_thermal = np.column_stack([in_cube, np.ones(len(in_cube))]) @ CUBE_TO_THERMAL.T
    with path.open("w", newline="") as file:
        write_csv(file, COLUMNS, np.hstack([in_thermal, in_cube]).round(1).tolist())
