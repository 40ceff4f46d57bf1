"""Drawings of the plants on a British verge. Leaves are larger than life, to read at a glance."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge.devices.demo.sprite import Colour, Sprite, shade

Points = NDArray[np.float64]

CLUMP_WIDTH_M = 2.4
KNOTWEED_HEIGHT_M = 2.9
BALSAM_HEIGHT_M = 2.4

# Outlines of unit length, from the stalk at the origin to the tip at (1, 0).
SHIELD = np.array([(0, 0), (0, 0.3), (0.2, 0.42), (0.55, 0.3), (1, 0), (0.55, -0.3), (0.2, -0.42), (0, -0.3)])
LANCE = np.array([(0, 0), (0.35, 0.14), (0.65, 0.11), (1, 0), (0.65, -0.11), (0.35, -0.14)])
OVAL = np.array([(0, 0), (0.3, 0.3), (0.7, 0.27), (1, 0), (0.7, -0.27), (0.3, -0.3)])
MIDRIB = np.array([(0.0, 0.0), (0.85, 0.0)])

HEDGE_GREENS = ((62, 104, 48), (50, 92, 52), (82, 116, 50), (70, 110, 64))
WILDFLOWERS = ((246, 244, 232), (244, 208, 54), (206, 58, 44), (128, 128, 214))


def knotweed(rng: Generator) -> Sprite:
    """Arching red canes, broad shield-shaped leaves and cream sprays."""
    sprite = Sprite.blank(CLUMP_WIDTH_M + 0.8, KNOTWEED_HEIGHT_M + 0.2)
    for light in np.linspace(0.5, 1.1, 26):
        height_m = KNOTWEED_HEIGHT_M * rng.uniform(0.45 if light > 0.8 else 0.8, 1)
        cane = _stem(rng.uniform(-0.7, 0.7), height_m, rng.uniform(-0.6, 0.6), 13)
        sprite.line(cane, shade((158, 84, 66), light), 3)
        for index, node in enumerate(cane[3:]):
            angle = -np.pi / 2 + (-1) ** index * rng.uniform(0.5, 1.3)
            length_m = rng.uniform(0.24, 0.34)
            green = shade((128, 182, 62), light * rng.uniform(0.85, 1.1))
            sprite.polygon(_placed(SHIELD, node, angle, length_m * 1.12), shade(green, 0.6))
            sprite.polygon(_placed(SHIELD, node, angle, length_m), green)
            sprite.line(_placed(MIDRIB, node, angle, length_m), shade(green, 1.25))
        for node in cane[-4:]:
            for floret in np.linspace(node, node + rng.uniform((-0.12, 0.16), (0.12, 0.2)), 5):
                sprite.dot(floret + rng.normal(0, 0.012, 2), 0.014, (240, 238, 204))
    return sprite


def balsam(rng: Generator) -> Sprite:
    """Upright pink stems, whorls of long dark leaves and pink hooded flowers."""
    sprite = Sprite.blank(CLUMP_WIDTH_M + 0.6, BALSAM_HEIGHT_M + 0.2)
    for light in np.linspace(0.55, 1.1, 26):
        height_m = BALSAM_HEIGHT_M * rng.uniform(0.4 if light > 0.8 else 0.75, 0.96)
        stem = _stem(rng.uniform(-1, 1), height_m, rng.uniform(-0.15, 0.15), 8)
        sprite.line(stem, shade((176, 104, 110), light), 2)
        for node in stem[1:-1]:
            for angle in rng.normal((0.1, np.pi - 0.1, -0.9), 0.35):
                green = shade((58, 128, 78), light * rng.uniform(0.8, 1.2))
                sprite.polygon(_placed(LANCE, node, angle, rng.uniform(0.26, 0.38)), green)
        for flower in stem[-1] + rng.normal((0, -0.1), 0.11, (5, 2)):
            pink = shade((226, 98, 176), rng.uniform(0.8, 1.1))
            sprite.dot(flower, 0.05, pink)
            sprite.dot(np.add(flower, (0.02, -0.035)), 0.03, (250, 196, 228))
    return sprite


def shrub(rng: Generator) -> Sprite:
    """A hedge bush; one in four is an elder in flower, which could be taken for knotweed."""
    radius_m = np.array([rng.uniform(1.3, 1.8), rng.uniform(1.1, 1.7)])
    sprite = Sprite.blank(2.4 * radius_m[0], 1.9 * radius_m[1])
    centre = np.array([0, 0.7 * radius_m[1]])
    _foliage(sprite, rng, centre, radius_m)
    if rng.random() < 0.25:
        for head in centre + _in_disc(rng, 22) * radius_m * 0.85:
            for floret in head + rng.normal(0, (0.045, 0.018), (7, 2)):
                sprite.dot(floret, 0.02, (236, 236, 214))
    return sprite


def tree(rng: Generator) -> Sprite:
    radius_m = np.array([rng.uniform(1.5, 2.0), rng.uniform(1.2, 1.6)])
    centre = np.array([0, rng.uniform(3.0, 3.8)])
    sprite = Sprite.blank(2.4 * radius_m[0], centre[1] + 1.2 * radius_m[1])
    sprite.polygon([(-0.2, 0), (-0.1, centre[1]), (0.1, centre[1]), (0.2, 0)], (78, 62, 48))
    _foliage(sprite, rng, centre, radius_m)
    return sprite


def grass(rng: Generator) -> Sprite:
    """A strip of long grass, sometimes with wild flowers."""
    sprite = Sprite.blank(3.0, 1.0)
    for light in np.linspace(0.6, 1.1, 260):
        blade = _stem(rng.uniform(-1.2, 1.2), rng.uniform(0.25, 0.7), rng.normal(0, 0.12), 4)
        colour = (178, 172, 104) if rng.random() < 0.2 else (108, 146, 66)
        sprite.line(blade + rng.uniform(0, (0, 0.15)), shade(colour, light))
    petals = WILDFLOWERS[rng.integers(len(WILDFLOWERS))]
    for flower in rng.uniform((-1.1, 0.3), (1.1, 0.8), (rng.choice([0, 0, 8, 20]), 2)):
        sprite.dot(flower, 0.022, petals)
    return sprite


def fence(rng: Generator) -> Sprite:
    sprite = Sprite.blank(3.0, 1.3)
    wood = shade((150, 128, 98), rng.uniform(0.85, 1.1))
    for rail_m in (0.45, 0.75, 1.05):
        sprite.line([(-1.5, rail_m), (1.5, rail_m)], wood, 7)
    sprite.line([(0, 0), (0, 1.22)], shade(wood, 0.8), 12)
    return sprite


def _foliage(sprite: Sprite, rng: Generator, centre: Points, radius_m: Points) -> None:
    """Boughs of small leaves, lit from above."""
    green: Colour = HEDGE_GREENS[rng.integers(len(HEDGE_GREENS))]
    boughs = centre + _in_disc(rng, 30) * radius_m * 0.78
    for bough in boughs:
        sprite.dot(bough, 0.34, shade(green, 0.5))
    for bough in boughs:
        for spot in _in_disc(rng, 45):
            leaf = _placed(OVAL, bough + 0.4 * spot, rng.uniform(0, 2 * np.pi), 0.12)
            sprite.polygon(leaf, shade(green, 0.95 + 0.3 * spot[1] + rng.uniform(-0.12, 0.12)))


def _stem(foot_m: float, height_m: float, lean_m: float, nodes: int) -> Points:
    along = np.linspace(0, 1, nodes)
    return np.column_stack([foot_m + lean_m * along**2.5, height_m * along])


def _placed(outline: Points, at: Points, angle: float, length_m: float) -> Points:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.asarray(at + outline @ np.array([(cos, sin), (-sin, cos)]) * length_m)


def _in_disc(rng: Generator, count: int) -> Points:
    angle, radius = rng.uniform(0, 2 * np.pi, count), np.sqrt(rng.random(count))
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
