"""What a model made of test pictures at its frozen thresholds, and the figures that follow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge.scoring.model import PatchModel
from trainer.data.labels import LabelledPicture, LabelledSet
from trainer.data.truth import Truth, truth
from trainer.patches.evaluation.metrics import Confusion, confusion
from trainer.patches.evaluation.scoring import score_pictures


@dataclass(frozen=True)
class Outcome:
    patch_scores: NDArray
    patch_flags: NDArray
    frame_scores: NDArray
    frame_flags: NDArray
    pictures: Sequence[LabelledPicture]
    species: str

    @classmethod
    def of_model(cls, path: Path, pictures: Sequence[LabelledPicture]) -> "Outcome":
        """The exported file of a one-species model, through `edge`'s own scorer."""
        scored = score_pictures(PatchModel.load(path), pictures)
        (species,) = scored.card.species
        patches, frames = scored.scores[..., 0], scored.frame_scores[:, 0]
        flags = patches >= species.patch_threshold, frames >= species.threshold
        return cls(patches, flags[0], frames, flags[1], scored.pictures, species.name)

    @classmethod
    def pooled(cls, folds: Sequence["Outcome"]) -> "Outcome":
        arrays = ("patch_scores", "patch_flags", "frame_scores", "frame_flags")
        joined = (np.concatenate([getattr(fold, name) for fold in folds]) for name in arrays)
        return cls(*joined, [picture for fold in folds for picture in fold.pictures], folds[0].species)

    @cached_property
    def _truths(self) -> list[Truth]:
        return [truth(picture.label(self.species)) for picture in self.pictures]

    @property
    def patch_truth(self) -> NDArray:
        return np.stack([each.patches for each in self._truths])

    @property
    def frame_truth(self) -> NDArray:
        return np.array([each.frame for each in self._truths])

    def frames(self, set_name: str | None = None) -> Confusion:
        chosen = self._from(set_name)
        return confusion(self.frame_flags[chosen], self.frame_truth[chosen], 1)

    def patches(self, set_name: str | None = None) -> Confusion:
        chosen = self._from(set_name)
        return confusion(self.patch_flags[chosen], self.patch_truth[chosen], 1)

    def _from(self, set_name: str | None) -> list[bool]:
        return [set_name in (None, picture.set_name) for picture in self.pictures]


def only(sets: Sequence[LabelledSet], pictures: Sequence[LabelledPicture]) -> list[LabelledSet]:
    """The sets, cut down to these pictures."""
    return [replace(each, pictures=tuple(p for p in pictures if p.set_name == each.name)) for each in sets]
