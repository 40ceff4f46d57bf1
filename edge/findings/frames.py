"""The frames of all open surveys as one table. A frame's place in it is its row."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.findings.sources import Source, seasons
from edge.geo.distance import Floats
from edge.survey.frames import FrameColumns

Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True, order=True)
class FrameRef:
    """Names a frame for as long as its survey is open, whereas rows shift as surveys grow."""

    survey: int  # its place among the open surveys
    frame: int  # its id there


@dataclass(frozen=True)
class FrameTable(FrameColumns):
    survey: Indices
    season: Indices
    starts: Indices  # each survey's first row, then the number of rows

    @cached_property
    def good(self) -> Mask:
        return np.asarray(self.condition == "good")

    @cached_property
    def latest(self) -> Mask:
        """Whether each row is of the latest year."""
        return np.asarray(self.season == self.season.max(initial=0))

    def rows(self, survey: int, ids: Sequence[int] | Indices) -> Indices:
        """Of frames that the survey is known to hold."""
        own = self.rows_of(survey)
        return np.asarray(own.start + self.id[own].searchsorted(np.asarray(ids, dtype=int)))

    def rows_of(self, survey: int) -> slice:
        return slice(int(self.starts[survey]), int(self.starts[survey + 1]))

    def ref(self, row: int) -> FrameRef:
        return FrameRef(int(self.survey[row]), int(self.id[row]))

    def row(self, ref: FrameRef) -> int:
        if 0 <= ref.survey < len(self.starts) - 1 and 0 <= ref.frame < 2**62:
            rows = self.rows_of(ref.survey)
            row = int(rows.start) + int(self.id[rows].searchsorted(ref.frame))
            if row < rows.stop and self.id[row] == ref.frame:
                return row
        raise UserError(f"The open surveys have no frame {ref.frame}. Reload the page.")


def join_frames(sources: Sequence[Source]) -> FrameTable:
    counts = [len(source.frames) for source in sources]
    columns = {
        column.name: np.concatenate([getattr(source.frames, column.name) for source in sources])
        for column in fields(FrameColumns)
    }
    return FrameTable(
        **columns,
        survey=np.repeat(np.arange(len(sources)), counts),
        season=np.repeat(seasons(sources), counts),
        starts=np.cumsum([0, *counts]),
    )


def frame_scores(sources: Sequence[Source], frames: FrameTable) -> dict[str, Floats]:
    """For each species that any model knows, each row's score. NaN is unscored or not assessed."""
    scores: dict[str, Floats] = {}
    for number, source in enumerate(sources):
        if source.card:
            with np.errstate(invalid="ignore"):
                by_species = source.card.frame_scores(source.patch_scores).T
            for species, column in zip(source.species, by_species, strict=True):
                scores.setdefault(species, np.full(len(frames), np.nan))[frames.rows_of(number)] = column
    return scores
