"""Which pictures are in memory, and where in them the next crops fall."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from trainer.data.labels import LabelledPicture
from trainer.data.truth import NEGATIVE, POSITIVE, UNSURE
from trainer.patches.camera import rephotograph
from trainer.patches.crops import Crop, cut_crop, paste
from trainer.patches.frames import BAG, COARSE, Frame
from trainer.patches.recipe import Recipe

Weights = NDArray[np.float64]
"""[frames, COARSE, COARSE]"""


def pool_for_round(
    pictures: Sequence[LabelledPicture], size: int, number: int, seed: int
) -> list[LabelledPicture]:
    """At most `size` pictures, shared evenly among sets and species. Each round takes the next ones."""
    if len(pictures) <= size:
        return list(pictures)
    kinds: dict[tuple[str, ...], list[LabelledPicture]] = defaultdict(list)
    for picture in pictures:
        present = sorted(name for name, label in picture.labels.items() if label.present)
        kinds[picture.set_name, *present[:1]].append(picture)
    pool: list[LabelledPicture] = []
    for done, members in enumerate(sorted(kinds.values(), key=len)):
        count = min(len(members), (size - len(pool)) // (len(kinds) - done))
        order = np.random.default_rng(seed).permutation(len(members))
        pool += [members[n] for n in order.take(range(number * count, (number + 1) * count), mode="wrap")]
    return pool


@dataclass(frozen=True)
class Sampler:
    frames: Sequence[Frame]
    cumulative: NDArray[np.float64]
    """The running total of the chances of each square of each frame."""
    recipe: Recipe
    crop_size: tuple[int, int]
    softest: float
    mixed: bool
    """Whether there are several sets. Within one, pasting only spoils the plants' surroundings."""

    @classmethod
    def over(
        cls, frames: Sequence[Frame], heat: NDArray[np.float32], recipe: Recipe, crop_size: tuple[int, int]
    ) -> "Sampler":
        """`heat` is the network's latest probabilities, [frames, species, COARSE, COARSE]."""
        softest = float(np.quantile([min(frame.stretch_xy) for frame in frames], 0.9))
        return cls(
            frames,
            _chances(frames, heat, recipe).cumsum(),
            recipe,
            crop_size,
            softest,
            len({frame.set_name for frame in frames}) > 1,
        )

    def draw(self, random: np.random.Generator) -> Crop:
        settings = self.recipe.augmentation
        crop = self._cut(random)
        if self.mixed and random.random() < settings.paste:
            crop = paste(crop, self._cut(random), random)
        return Crop(rephotograph(crop.pixels, settings, self.softest, random), crop.labels, crop.useless)

    def _cut(self, random: np.random.Generator) -> Crop:
        square = np.searchsorted(self.cumulative, random.random() * self.cumulative[-1], side="right")
        frame, row, column = np.unravel_index(square, (len(self.frames), COARSE, COARSE))
        near_xy = (random.random(2) + np.array([column, row])) / COARSE
        return cut_crop(self.frames[frame], near_xy, self.crop_size, self.recipe.augmentation, random)


def _chances(frames: Sequence[Frame], heat: NDArray[np.float32], recipe: Recipe) -> Weights:
    """Plants of each species get an equal share of the crops, and false alarms more than theirs."""
    plant, bag, clear = (
        np.stack([f.coarse_share(kind) for f in frames]) for kind in (POSITIVE, BAG, NEGATIVE)
    )
    segmented = np.array([frame.labels[-1].max() != UNSURE for frame in frames])[:, None, None]
    if not recipe.positive_share:
        return _in_proportion(np.maximum((plant + bag + clear).max(axis=1), segmented))
    # Under a whole-picture label, the plant is most likely where the network already sees it.
    likely = bag * (heat / heat.max(axis=(2, 3), keepdims=True).clip(1e-9) + 0.05) ** 2
    plants = sum(_by_picture(species, frames) for species in (plant + likely).swapaxes(0, 1))
    easy = _by_picture(np.maximum(clear.max(axis=1), segmented), frames)
    hard = _in_proportion(easy * (heat * (clear > 0.99)).max(axis=1))
    others = _in_proportion((1 - recipe.hard_share) * easy + recipe.hard_share * hard)
    return recipe.positive_share * _in_proportion(plants) + (1 - recipe.positive_share) * others


def _by_picture(weights: NDArray[np.floating], frames: Sequence[Frame]) -> Weights:
    """Damp the lead of big stands over small ones, and of big sets over small ones."""
    area = weights.sum(axis=(1, 2))
    sizes = Counter(frame.set_name for frame, used in zip(frames, area, strict=True) if used)
    damping = np.sqrt(area * [sizes[frame.set_name] for frame in frames])
    return _in_proportion(weights / damping.clip(1e-9)[:, None, None])


def _in_proportion(weights: NDArray[np.floating] | float) -> Weights:
    return np.asarray(weights / max(np.sum(weights), 1e-30), np.float64)
