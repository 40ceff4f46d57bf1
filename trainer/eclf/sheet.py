"""What each classifiable feature means over a whole set."""

from dataclasses import dataclass

import numpy as np

from edge.pictures import Pixels
from edge.progress import Progress
from trainer.eclf.model import EclfModel, Floats, Leaf
from trainer.eclf.parts import Part

MOST_LEAVES = 2_000
EXAMPLES = 4
STEPS = 7
RANGE_PERCENTILES = (2, 98)
BOX_PERCENTILES = (10, 25, 75, 90)


@dataclass(frozen=True)
class Meaning:
    feature: int
    separation: float
    """The share of the feature's variance that lies between the classes."""
    signal: float
    """Its spread over the leaves divided by its noise. Below 1 the model makes little use of it."""
    boxes: dict[str, list[float]]
    """Each class's BOX_PERCENTILES, where 0 and 1 are the set's lowest and highest values."""
    lowest: Pixels
    highest: Pixels
    redrawn: dict[str, Pixels]
    """Each class's most typical leaf, side by side with itself as the feature goes from low to high."""


def meanings(model: EclfModel, part: Part, progress: Progress) -> list[Meaning]:
    """Every feature, starting with those that do most to tell the classes apart."""
    chosen = np.random.default_rng(0).permutation(len(part.labels))[:MOST_LEAVES]
    leaves = list(model.read([part.pictures[index].path for index in chosen], progress))
    labels = np.array(part.labels)[chosen]
    members = {int(label): np.flatnonzero(labels == label) for label in np.unique(labels)}
    features = np.stack([leaf.features for leaf in leaves])
    signals = features.std(axis=0) / np.mean([leaf.sigma for leaf in leaves], axis=0)
    typical = {
        model.card.classes[label]: leaves[own[_most_typical(features[own])]] for label, own in members.items()
    }
    found = []
    for feature, values in enumerate(features.T):
        order = np.argsort(values)
        groups = {model.card.classes[label]: values[own] for label, own in members.items()}
        found.append(
            Meaning(
                feature=feature,
                separation=_separation(values, list(groups.values())),
                signal=float(signals[feature]),
                boxes={name: _box(own, values) for name, own in groups.items()},
                lowest=np.hstack([leaves[index].picture for index in order[:EXAMPLES]]),
                highest=np.hstack([leaves[index].picture for index in order[-EXAMPLES:]]),
                redrawn={name: _redraw(model, leaf, feature, values) for name, leaf in typical.items()},
            )
        )
    return sorted(found, key=lambda meaning: -meaning.separation * meaning.signal**2)


def _most_typical(features: Floats) -> int:
    return int(np.linalg.norm(features - features.mean(axis=0), axis=1).argmin())


def _separation(values: Floats, groups: list[Floats]) -> float:
    within = sum(len(own) * own.var() for own in groups) / len(values)
    return float(1 - within / values.var()) if values.var() else 0.0


def _box(own: Floats, values: Floats) -> list[float]:
    places = np.interp(np.percentile(own, BOX_PERCENTILES), [values.min(), values.max()], [0, 1])
    return [float(place) for place in places]


def _redraw(model: EclfModel, leaf: Leaf, feature: int, values: Floats) -> Pixels:
    rows = np.repeat(leaf.features[None], STEPS, axis=0)
    low, high = np.percentile(values, RANGE_PERCENTILES)
    rows[:, feature] = np.linspace(low, high, STEPS)
    return np.hstack(list(model.draw(rows * model.masks[model.owner(feature)], leaf.layout)))
