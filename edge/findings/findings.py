"""The stands of one or more open surveys: the model's proposals, overlaid with people's verdicts."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from edge.errors import UserError
from edge.findings.frames import FrameRef, FrameTable, Mask
from edge.findings.places import Place, place_of
from edge.findings.proposals import Proposals, open_groups
from edge.findings.scene import Scene
from edge.findings.sources import Source, open_sources, read_source
from edge.findings.stands import UNIDENTIFIED, Stand, stand_of
from edge.findings.views import Views
from edge.geo.distance import Floats
from edge.survey.actions import count_actions
from edge.survey.folder import Survey
from edge.survey.growth import growth_mark
from edge.survey.verdicts import Verdict, read_verdicts


@dataclass(frozen=True)
class Workload:
    """What a threshold leaves to review."""

    flagged_frames: int
    stands: int


class Findings:
    """For one thread at a time. `Editor` makes the changes."""

    thresholds: list[dict[str, float]]  # for each survey, by species
    _actions: list[int]  # how many each survey had when it was last read

    def __init__(self, sources: Sequence[Source]) -> None:
        self.revision = 0  # rises with every change
        self.scene = Scene(sources)
        self._read_work()

    @classmethod
    def open(cls, folders: Sequence[Path]) -> Self:
        return cls(open_sources(folders))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for source in self.sources:
            source.survey.close()

    @property
    def sources(self) -> Sequence[Source]:
        return self.scene.sources

    @property
    def frames(self) -> FrameTable:
        return self.scene.frames

    @property
    def views(self) -> Views:
        return self.scene.views

    @property
    def scores(self) -> dict[str, Floats]:
        return self.scene.scores

    @property
    def simulated(self) -> bool:
        return any(source.simulated for source in self.sources)

    @property
    def species(self) -> list[str]:
        """Those that a model knows, then any other that a verdict names."""
        return [*self.scores, *sorted(self._named - {UNIDENTIFIED, *self.scores})]

    def refresh(self) -> None:
        """Take in new frames, scores and tags, and work done elsewhere. It is quick when there are none."""
        sources = [
            source if growth_mark(source.survey) == source.mark else read_source(source.survey)
            for source in self.sources
        ]
        if any(new is not old for new, old in zip(sources, self.sources, strict=True)):
            self.scene = Scene(sources)
            self._read_work()
        else:
            self.refresh_work()

    def refresh_work(self) -> None:
        """Take in what another program has done to the verdicts."""
        if self._actions != [count_actions(source.survey) for source in self.sources]:
            self._read_work()

    def survey_of(self, ref: FrameRef) -> Survey:
        """The survey that holds a frame, which must exist."""
        self.frames.row(ref)
        return self.sources[ref.survey].survey

    def need_assessed(self, species: str) -> None:
        if species not in self.scores:
            raise UserError(f"{species} is not assessed: no model of these surveys knows it.")

    def threshold(self, species: str) -> float:
        """That of the latest survey whose model knows the species."""
        self.need_assessed(species)
        return next(each[species] for each in reversed(self.thresholds) if species in each)

    def flagged(self, species: str) -> Mask:
        """For each row, by its own survey's threshold."""
        limits = np.array([thresholds.get(species, np.nan) for thresholds in self.thresholds])
        return np.asarray(self.scores[species] >= limits[self.frames.survey])

    def workload(self, species: str, threshold: float) -> Workload:
        self.need_assessed(species)
        flagged = self.scores[species] >= threshold
        groups = open_groups(self.scene, species, flagged, self._recorded.values())
        return Workload(int(flagged.sum()), len(groups))

    def patch_scores(self, ref: FrameRef) -> dict[str, list[float]]:
        row = self.frames.row(ref)
        found = {species: self.scene.patch_scores(species, row) for species in self.scores}
        return {species: patches.tolist() for species, patches in found.items() if patches is not None}

    def stands(self) -> list[Stand]:
        """Every stand, reviewed or not, in no set order."""
        proposed, tagged = self._proposals.by_id, self._proposals.tagged
        stands = (stand for stand in (proposed | self._recorded).values() if stand.views)
        return [replace(stand, tagged=True) if stand.id in tagged else stand for stand in stands]

    def queue(self) -> list[Stand]:
        """The crew's tags, then the most likely first. A verdict does not change the order."""
        return sorted(
            self.stands(), key=lambda stand: (not stand.tagged, -(stand.score or 0), stand.views[0], stand.id)
        )

    def stand(self, id: str) -> Stand:
        """A stand that was merged answers with the one it joined."""
        for _ in range(len(self._recorded) + 1):
            if stand := self.find(id):
                return stand
            if id not in self._recorded:
                break
            id = self._recorded[id].merged_into or ""
        raise UserError("That stand has been regrouped since it was shown. Reload the page.")

    def find(self, id: str) -> Stand | None:
        stand = self._recorded.get(id) or self._proposals.by_id.get(id)
        return replace(stand, tagged=id in self._proposals.tagged) if stand and stand.views else None

    def stands_at(self, ref: FrameRef) -> list[Stand]:
        views = set(self.views.of_row(self.frames.row(ref)))
        ids = {id for view in views for id in (*self._holders[view], *self._proposals.holders[view])}
        return [stand for stand in map(self.find, sorted(ids)) if stand and not views.isdisjoint(stand.views)]

    def recorded(self) -> Collection[Stand]:
        """Those that people have ruled on, with any that were merged away."""
        return self._recorded.values()

    def confirmed_at(self, species: str, view: int) -> str | None:
        """The ID of the confirmed stand that holds a view."""
        stands = (self._recorded[id] for id in sorted(self._holders.get(view, ())))
        return next((s.id for s in stands if s.status == "confirmed" and s.species == species), None)

    def frames_of(self, stand: Stand) -> list[FrameRef]:
        return [self.frames.ref(row) for row in np.unique(self.views.row[list(stand.views)])]

    def cover(self, stand: Stand) -> tuple[FrameRef, int | None]:
        """Its best frame, and the best patch of it. The patch is None if the frame has no score."""
        views = np.array(stand.views)
        rows = self.views.row[views]
        scores = self.scores[stand.proposed_as][rows] if stand.proposed_as in self.scores else 0
        merit = np.nan_to_num(scores, nan=-1) + 2 * self.frames.good[rows]
        if stand.status == "confirmed":
            merit += 4 * np.isin(rows, stand.shown)
        best = int(merit.argmax())
        return self.frames.ref(rows[best]), self.scene.best_patch(stand.proposed_as, views[best])

    def year_of(self, stand: Stand) -> int:
        return int(self.frames.season[self.views.row[stand.views[0]]])

    def place(self, stand: Stand) -> Place | None:
        return place_of(stand, self.views)

    def take_in(self, surveys: Collection[int], stands: Collection[str]) -> bool:
        """Catch up with one action in these surveys, about these stands. True if others may change."""
        before = self._claims(stands)
        self._actions = [count + (number in surveys) for number, count in enumerate(self._actions)]
        thresholds, self.thresholds = self.thresholds, [source.thresholds() for source in self.sources]
        for gone in filter(None, (self._recorded.pop(id, None) for id in stands)):
            for view in gone.views:
                self._holders[view].discard(gone.id)
        self._record(stands)
        regroup = thresholds != self.thresholds or self._disturb_proposals(before, self._claims(stands))
        if regroup:
            vars(self).pop("_proposals", None)
        return regroup

    def _claims(self, ids: Collection[str]) -> set[tuple[str, int]]:
        """Each species and view that these stands account for. A tag counts as a species until rejected."""
        stands = list(filter(None, map(self.find, ids)))
        claims = {(species, view) for stand in stands for species in stand.settles for view in stand.views}
        return claims | {
            ("", view) for s in stands if s.tagged and s.status != "rejected" for view in s.views
        }

    def _disturb_proposals(self, before: set[tuple[str, int]], after: set[tuple[str, int]]) -> bool:
        """Whether a flagged or tagged view was taken or let go, which a plain verdict never does."""
        tagged = (
            {view for sighting in self.scene.sightings for view in sighting.views} if before != after else ()
        )
        for species, view in before ^ after:
            row = self.views.row[view]
            limit = self.thresholds[self.frames.survey[row]].get(species)
            if view in tagged or (limit is not None and self.scores[species][row] >= limit):
                return True
        return False

    def _read_work(self) -> None:
        self._actions = [count_actions(source.survey) for source in self.sources]
        self.thresholds = [source.thresholds() for source in self.sources]
        self._recorded: dict[str, Stand] = {}
        self._holders: dict[int, set[str]] = defaultdict(set)  # the recorded stands of each view
        self._named: set[str] = set()
        self._record(None)
        vars(self).pop("_proposals", None)

    def _record(self, stands: Collection[str] | None) -> None:
        parts: dict[str, dict[int, Verdict]] = defaultdict(dict)
        for number, source in enumerate(self.sources):
            for verdict in read_verdicts(source.survey, stands):
                parts[verdict.stand][number] = verdict
        for id, verdicts in parts.items():
            stand = self._recorded[id] = stand_of(verdicts, self.scene)
            self._named.add(stand.species)
            for view in stand.views:
                self._holders[view].add(id)
        self.revision += 1

    @cached_property
    def _proposals(self) -> Proposals:
        return Proposals(
            self.scene, {species: self.flagged(species) for species in self.scores}, self._recorded
        )
