"""Labelled pictures through `edge`'s own scorer, second stage included."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.progress import Progress, silent
from edge.scoring.card import PatchCard
from edge.scoring.model import PatchModel
from edge.scoring.second_stage import unbroken
from edge.scoring.workers import Examined, local_workers
from edge.survey.scores import PatchOutputs
from trainer.data.labels import LabelledPicture, Problem
from trainer.data.truth import Truth, truth


@dataclass(frozen=True)
class ScoredPictures:
    card: PatchCard
    pictures: tuple[LabelledPicture, ...]
    scores: NDArray[np.float32]
    """[pictures, patches, species], as a survey would store them."""
    windows: tuple[Sequence[PatchOutputs], ...]
    """The patch model's outputs for each picture's earlier frames, and last for the picture itself."""
    unscored: tuple[Problem, ...]
    """Pictures that `edge` gives no score: it marks them as not surveyed."""

    @cached_property
    def truths(self) -> list[list[Truth]]:
        """By species, then by picture."""
        return [[truth(each.label(name)) for each in self.pictures] for name in self.card.species_names]

    @cached_property
    def frame_scores(self) -> NDArray[np.float64]:
        return self.card.frame_scores(self.scores)

    @cached_property
    def patch_truth(self) -> NDArray[np.int8]:
        """Shaped like `scores`."""
        return np.array([[each.patches for each in row] for row in self.truths]).transpose(1, 2, 0)

    @cached_property
    def frame_truth(self) -> NDArray[np.int8]:
        """Shaped like `frame_scores`."""
        return np.array([[each.frame for each in row] for row in self.truths], np.int8).T

    def only(self, pictures: Sequence[LabelledPicture]) -> Self:
        paths = {picture.path for picture in pictures}
        rows = [row for row, picture in enumerate(self.pictures) if picture.path in paths]
        kept, windows = (tuple(self.pictures[row] for row in rows), tuple(self.windows[row] for row in rows))
        return replace(self, pictures=kept, scores=self.scores[rows], windows=windows)


def score_pictures(
    model: PatchModel, pictures: Sequence[LabelledPicture], progress: Progress = silent, history: int = 0
) -> ScoredPictures:
    """`history` asks for more earlier frames in the windows than the model itself needs."""
    stage = model.second_stage
    history = max(history, stage.card.frames_before if stage else 0)
    sequences = [(*each.earlier, each.path)[-history - 1 :] for each in pictures]
    paths = list(dict.fromkeys(path for sequence in sequences for path in sequence))
    examined: dict[Path, Examined] = {}
    for path, result in zip(paths, _examine_all(model, paths), strict=True):
        examined[path] = result
        progress(f"Scoring with {model.file.path.name}", len(examined), len(paths))
    windows = [unbroken([examined[path][1] for path in sequence]) for sequence in sequences]
    kept = [(each, window) for each, window in zip(pictures, windows, strict=True) if window]
    looks = [(each.path, examined[each.path][0]) for each in pictures if examined[each.path][1] is None]
    unscored = tuple(
        Problem(str(path), f"is {look.condition}, so `edge` gives it no score") for path, look in looks
    )
    if not kept:
        causes = "".join(f" {each.file} {each.text}." for each in unscored[:1])
        raise UserError(
            f"None of the pictures can be scored.{causes} Check them with `trainer patches check`."
        )
    return ScoredPictures(
        card=model.card,
        pictures=tuple(each for each, _ in kept),
        scores=np.stack([stage.run(window) if stage else window[-1].scores for _, window in kept]),
        windows=tuple(window for _, window in kept),
        unscored=unscored,
    )


def _examine_all(model: PatchModel, paths: Sequence[Path]) -> Iterator[Examined]:
    with local_workers(model) as workers:
        for result in chain.from_iterable(workers.results(paths)):
            if isinstance(result, OSError):
                raise result
            yield result
