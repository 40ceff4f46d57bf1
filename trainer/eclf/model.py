"""Runs an exported model's encoder, classifier and decoder, without torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge.modelfile import open_model
from edge.pictures import Pixels
from edge.progress import Progress, silent
from trainer.eclf.card import EclfCard, vector_masks
from trainer.eclf.leaves import Cutouts

Floats: TypeAlias = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Leaf:
    """A leaf as the encoder sees it."""

    picture: Pixels
    features: Floats
    sigma: Floats
    layout: Floats


class EclfModel:
    def __init__(self, path: Path) -> None:
        file = open_model(path, EclfCard)
        self.card, self._session = file.card, file.session
        self.class_means: Floats = np.array(self.card.class_means, np.float32)
        self.masks = vector_masks(self.card.features, len(self.card.classes), self.card.class_specific)
        # A run takes every branch's input, so the branches that are not wanted get one blank each.
        size = self.card.framing.size
        self._blanks: dict[str, NDArray[Any]] = {
            "views": np.zeros((1, size, size, 4), np.uint8),
            "samples": self.class_means[:1],
            "drawn_features": self.class_means[:1],
            "drawn_layouts": np.zeros((1, *self.card.layout_shape), np.float32),
        }

    def read(self, paths: Sequence[Path], progress: Progress = silent) -> Iterator[Leaf]:
        return map(self.encode, self.card.framing.each(paths, progress))

    def encode(self, views: Cutouts) -> Leaf:
        codes = self._session.run(["features", "sigma", "layout"], self._blanks | {"views": views})
        return Leaf(views[0, ..., :3].copy(), *codes)

    def logits(self, features: Floats) -> Floats:
        """A row of the classes' scores for each row of features."""
        logits: Floats = self._session.run(["logits"], self._blanks | {"samples": _single(features)})[0]
        return logits

    def probabilities(self, features: Floats) -> Floats:
        logits = self.logits(features).astype(np.float64)
        return np.asarray(np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)))

    def draw(self, features: Floats, layout: Floats) -> Pixels:
        """One layout drawn with each row of features. For ECLF-CS, multiply them by a class's mask first."""
        layouts = np.repeat(layout[None], len(features), axis=0)
        given = {"drawn_features": _single(features), "drawn_layouts": _single(layouts)}
        pictures: Pixels = self._session.run(["pictures"], self._blanks | given)[0]
        return pictures

    def owner(self, feature: int) -> int:
        """The class through whose vector a feature is drawn. In plain ECLF any class will do."""
        return int(self.masks[:, feature].argmax())


def _single(values: Floats) -> NDArray[np.float32]:
    return np.asarray(values, np.float32)
