"""Training with and without the penalty, on the same splits, seeds and steps."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from edge.errors import UserError
from edge.pictures import Pixels, decode, resize
from edge.progress import Progress, silent
from edge.rates import Rate
from trainer.classifier import BATCH, Classifier, Examples
from trainer.data.labels import LabelledPicture
from trainer.data.splits import folds, split
from trainer.explain.gradcam import Heat, grad_cam
from trainer.explain.masks import Mask, MaskSources
from trainer.explain.measures import Measures, mean_measures, measure

PIXEL_LIMIT = 1_000_000_000  # 4 GB with their masks: 61,000 pictures at 128 px
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Trial:
    """One split, as rows of the examples, with the seed that its networks start from."""

    train: Rows
    test: Rows
    seed: int


@dataclass(frozen=True)
class Outcome:
    """What one network did on pictures that it had not seen."""

    accuracy: Rate
    measures: Measures
    predicted: Rows
    heat: Heat


def load_examples(
    pictures: Sequence[LabelledPicture],
    classes: Sequence[str],
    masks: MaskSources,
    size: int,
    progress: Progress = silent,
) -> Examples:
    if len(pictures) * size**2 > PIXEL_LIMIT:
        raise UserError(
            f"{len(pictures):,} pictures are over the limit of {PIXEL_LIMIT // size**2:,} at {size} pixels. "
            "Use fewer pictures or a smaller --size."
        )

    def load(picture: LabelledPicture) -> tuple[Pixels, Mask]:
        pixels = resize(decode(picture.path, (size, size)), (size, size))
        return pixels, masks.useless(picture, pixels)

    labels = np.array([classes.index(picture.class_name) for picture in pictures])
    shape = len(pictures), size, size
    examples = Examples(np.empty((*shape, 3), np.uint8), labels, np.empty(shape, np.bool_))
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        for row, loaded in enumerate(threads.map(load, pictures)):
            examples.pictures[row], examples.useless[row] = loaded
            progress("Reading and masking", row + 1, len(pictures))
    masks.check_all_used()
    return examples


def plan_trials(pictures: Sequence[LabelledPicture], seeds: int, fold_count: int | None) -> list[Trial]:
    """Each seed has its own split, or its own deal of folds. Runs and near-duplicates stay together."""
    row_of = {picture.path: row for row, picture in enumerate(pictures)}

    def rows(part: Sequence[LabelledPicture]) -> Rows:
        return np.array([row_of[picture.path] for picture in part])

    return [
        Trial(rows(each.train), rows(each.held_out), seed)
        for seed in range(seeds)
        for each in (folds(pictures, fold_count, seed) if fold_count else [split(pictures, seed=seed)])
    ]


def assess(network: Classifier, test: Examples) -> Outcome:
    """The heat maps are those of each picture's true class."""
    predicted = network.probabilities(test.pictures).argmax(axis=1)
    batches = (test[start : start + BATCH] for start in range(0, len(test), BATCH))
    heat = np.concatenate(
        [grad_cam(network, network.batch(each.pictures), torch.from_numpy(each.labels)) for each in batches]
    )
    measures = mean_measures([measure(*pair) for pair in zip(heat, test.useless, strict=True)])
    return Outcome(Rate(int((predicted == test.labels).sum()), len(test)), measures, predicted, heat)
