"""The left verge of a made-up lane, drawn as the camera sees it at any distance along the route."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from edge.devices.demo import plants
from edge.devices.demo.sprite import PIXELS_PER_M, Colour, Rgba, Sprite
from edge.pictures import Pixels, encode

KNOTWEED = "Japanese knotweed"
BALSAM = "Himalayan balsam"
HEIGHTS_M = {KNOTWEED: plants.KNOTWEED_HEIGHT_M, BALSAM: plants.BALSAM_HEIGHT_M}
DRAWINGS = {KNOTWEED: plants.knotweed, BALSAM: plants.balsam}

WIDTH, HEIGHT = 1200, 800
VIEW_M = WIDTH / PIXELS_PER_M
"""The length of verge in one picture."""

# Picture rows, from the back of the scene to the front.
HORIZON_Y, HEDGE_Y, STAND_Y, ROAD_Y = 400, 590, 650, 745
GRASS_ROWS_Y = (612, 672, 712, 752)


@dataclass(frozen=True)
class PlantedStand:
    """A stand that is really there, between two distances along the route."""

    species: str
    start_m: float
    end_m: float


@dataclass(frozen=True)
class PlantedBox:
    """The part of a stand that one picture shows, in pixels."""

    species: str
    xyxy: tuple[int, int, int, int]


@dataclass(frozen=True)
class _Planting:
    sprite: Sprite
    along_m: float
    foot_y: int


class Verge:
    """Hedges, trees, grass and the given stands. The seed decides every plant and the light."""

    def __init__(self, length_m: float, stands: Sequence[PlantedStand], seed: int) -> None:
        self._stands = stands
        self._seed = seed
        rng = np.random.default_rng(seed)
        self._backdrop = _backdrop(rng)
        self._light = np.diag(rng.uniform(0.9, 1.1) * rng.uniform(0.96, 1.04, 4))[:3]
        plantings = [*_boundary(rng, length_m), *_grass(rng, length_m), *_clumps(rng, stands)]
        self._plantings = sorted(plantings, key=lambda planting: planting.foot_y)

    def picture(self, along_m: float) -> Pixels:
        """The RGB view at a distance along the route. The vehicle travels towards the right."""
        rgba = self._backdrop.copy()
        _draw_distance(rgba, along_m + 977 * self._seed)
        for planting in self._plantings:
            if abs(planting.along_m - along_m) < VIEW_M:
                planting.sprite.paste(rgba, _column(planting.along_m, along_m), planting.foot_y)
        return np.asarray(cv2.GaussianBlur(cv2.transform(rgba, self._light), (3, 3), 0.6))

    def jpeg(self, along_m: float) -> bytes:
        return encode(self.picture(along_m))

    def boxes(self, along_m: float) -> list[PlantedBox]:
        """The true boxes of `picture(along_m)`."""
        boxes = []
        for stand in self._stands:
            left = max(_column(stand.start_m, along_m), 0)
            right = min(_column(stand.end_m, along_m), WIDTH)
            top = STAND_Y - round(HEIGHTS_M[stand.species] * PIXELS_PER_M)
            if left < right:
                boxes.append(PlantedBox(stand.species, (left, top, right, STAND_Y - 30)))
        return boxes


def _column(plant_m: float, camera_m: float) -> int:
    return round(WIDTH / 2 + (plant_m - camera_m) * PIXELS_PER_M)


def _variants(rng: Generator, draw: Callable[[Generator], Sprite], count: int) -> list[Sprite]:
    sprites = [draw(rng) for _ in range(count)]
    return sprites + [Sprite(sprite.rgba[:, ::-1].copy()) for sprite in sprites]


def _any(rng: Generator, sprites: Sequence[Sprite]) -> Sprite:
    return sprites[int(rng.integers(len(sprites)))]


def _boundary(rng: Generator, length_m: float) -> list[_Planting]:
    """Stretches of hedge and of fence, with a tree here and there."""
    shrubs, trees = _variants(rng, plants.shrub, 5), _variants(rng, plants.tree, 2)
    fence = plants.fence(rng)
    plantings = []
    hedged = True
    for along_m in np.arange(-VIEW_M, length_m + VIEW_M, 1.5).tolist():
        hedged ^= rng.random() < (0.07 if hedged else 0.15)
        if hedged:
            plantings.append(_Planting(_any(rng, shrubs), along_m, HEDGE_Y + int(rng.integers(15))))
        else:
            plantings.append(_Planting(fence, along_m, HEDGE_Y - 1))
        if rng.random() < 0.09:
            plantings.append(_Planting(_any(rng, trees), along_m, HEDGE_Y - 20))
    return plantings


def _grass(rng: Generator, length_m: float) -> list[_Planting]:
    strips = _variants(rng, plants.grass, 6)
    return [
        _Planting(_any(rng, strips), along_m + rng.uniform(-0.3, 0.3), foot_y)
        for foot_y in GRASS_ROWS_Y
        for along_m in np.arange(-VIEW_M, length_m + VIEW_M, 1.8).tolist()
    ]


def _clumps(rng: Generator, stands: Sequence[PlantedStand]) -> list[_Planting]:
    sprites = {species: _variants(rng, draw, 3) for species, draw in DRAWINGS.items()}
    half_m = plants.CLUMP_WIDTH_M / 2
    return [
        _Planting(_any(rng, sprites[stand.species]), along_m, STAND_Y + int(rng.integers(-8, 8)))
        for stand in stands
        for along_m in np.linspace(
            stand.start_m + half_m, stand.end_m - half_m, round((stand.end_m - stand.start_m) / 1.1)
        ).tolist()
    ]


def _backdrop(rng: Generator) -> Rgba:
    """Sky, field, verge and road, as bands of colour with a little grain."""
    overcast = rng.uniform(0, 0.6)
    bands: list[tuple[int, Colour]] = [
        (0, (104 + 90 * overcast, 158 + 46 * overcast, 218 + 4 * overcast)),
        (HORIZON_Y, (222, 234, 240)),
        (HORIZON_Y + 1, (160, 182, 108)),
        (HEDGE_Y - 20, (128, 160, 78)),
        (HEDGE_Y + 10, (62, 92, 44)),
        (ROAD_Y, (78, 104, 52)),
        (ROAD_Y + 8, (104, 94, 78)),
        (ROAD_Y + 16, (96, 97, 100)),
        (ROAD_Y + 28, (96, 97, 100)),
        (ROAD_Y + 29, (226, 226, 218)),
        (ROAD_Y + 36, (226, 226, 218)),
        (ROAD_Y + 37, (90, 91, 95)),
    ]
    rows, colours = [row for row, _ in bands], np.array([(*colour, 255) for _, colour in bands])
    column = np.column_stack([np.interp(np.arange(HEIGHT), rows, channel) for channel in colours.T])
    rgba = np.repeat(column[:, None].astype(np.float32), WIDTH, axis=1)
    rgba[HORIZON_Y:] += rng.normal(0, 5, (HEIGHT - HORIZON_Y, WIDTH, 1))
    return rgba.clip(0, 255).astype(np.uint8)


def _draw_distance(rgba: Rgba, along_m: float) -> None:
    """Clouds and two lines of hills, which pass more slowly than the verge."""
    for cloud in range(4):
        x = int((cloud * 530 - along_m * (3 + cloud % 2)) % (WIDTH + 700)) - 350
        y = 60 + cloud * 67 % 150
        for dx, dy, radius in ((-70, 6, 60), (-15, -12, 56), (40, -2, 48), (80, 9, 58)):
            axes = radius, radius * 2 // 5
            cv2.ellipse(rgba, (x + dx, y + dy), axes, 0, 0, 360, (242, 245, 248), -1, cv2.LINE_AA)
    columns = np.arange(0, WIDTH + 1, 12)
    for speed, rise, colour in ((4, 70, (150, 176, 184)), (12, 28, (128, 162, 122))):
        phase = (columns + along_m * speed) / (150 + rise)
        ridge = HORIZON_Y - rise * (1.1 + 0.6 * np.sin(phase) + 0.3 * np.sin(2.3 * phase + 1))
        outline = np.vstack([np.column_stack([columns, ridge]), (WIDTH, HORIZON_Y), (0, HORIZON_Y)])
        cv2.fillPoly(rgba, [outline.astype(np.int32)], colour, cv2.LINE_AA)
