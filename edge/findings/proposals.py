"""The stands that flagged frames and the crew's tags propose, around those that people have ruled on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np

from edge.findings.frames import Mask
from edge.findings.grouping import group_views
from edge.findings.ids import stand_id
from edge.findings.scene import Scene
from edge.findings.stands import UNIDENTIFIED, Stand
from edge.findings.tags import Sighting


class Proposals:
    """A plain verdict lies over its proposal, under the same ID, so these stay true as a review goes on."""

    def __init__(self, scene: Scene, flagged: Mapping[str, Mask], recorded: Mapping[str, Stand]) -> None:
        self.by_id = {stand.id: stand for stand in _propose(scene, flagged, recorded)}
        self.tagged, unmatched = _match_sightings(scene, {**self.by_id, **recorded})
        self.by_id.update({stand.id: stand for stand in unmatched})

    @cached_property
    def holders(self) -> dict[int, list[str]]:
        return _holders(self.by_id.values())


def open_groups(scene: Scene, species: str, flagged: Mask, recorded: Collection[Stand]) -> list[list[int]]:
    """The flagged views that no verdict covers, as stands."""
    settled = [view for stand in recorded if species in stand.settles for view in stand.views]
    views = scene.views_showing(species, flagged & scene.locatable)
    return group_views(scene.frames, scene.views, views[~np.isin(views, settled)])


def _propose(scene: Scene, flagged: Mapping[str, Mask], recorded: Mapping[str, Stand]) -> Iterator[Stand]:
    for species, rows in flagged.items():
        groups = open_groups(scene, species, rows, recorded.values())
        view_scores = scene.scores[species][scene.views.row].tolist() if groups else []
        for group in groups:
            name = f"{_view_name(scene, group[0])}/{species}"
            score = max(view_scores[view] for view in group)
            yield Stand(stand_id(name, recorded), species, tuple(group), score)


def _view_name(scene: Scene, view: int) -> str:
    """The same on any computer, whichever other surveys are open."""
    row = scene.views.row[view]
    return f"{scene.sources[scene.frames.survey[row]].uuid}/{scene.frames.id[row]}/{scene.views.half[view]}"


def _match_sightings(scene: Scene, stands: Mapping[str, Stand]) -> tuple[set[str], list[Stand]]:
    """The stands that the crew tagged, and a new stand for each tag that has none, or only a rejected one."""
    holders = _holders(stand for stand in stands.values() if scene.sightings and stand.status != "rejected")
    tagged: set[str] = set()
    unmatched: list[Stand] = []
    for sighting in scene.sightings:
        near = {holder for view in sighting.views if sighting.pictured for holder in holders[view]}
        if sighting.id in stands:
            tagged.add(sighting.id)
        elif near:
            tagged |= near
        else:
            unmatched.append(_tag_stand(scene, sighting))
    return tagged | {stand.id for stand in unmatched}, unmatched


def _holders(stands: Iterable[Stand]) -> dict[int, list[str]]:
    """The IDs of the stands that hold each view."""
    holders: dict[int, list[str]] = defaultdict(list)
    for stand in stands:
        for view in stand.views:
            holders[view].append(stand.id)
    return holders


def _tag_stand(scene: Scene, sighting: Sighting) -> Stand:
    scores = {species: scene.best_score(species, sighting.views) for species in scene.scores}
    species = max(scores, key=lambda name: scores[name] or 0, default=UNIDENTIFIED)
    return Stand(
        sighting.id, species, sighting.views, scores.get(species), note=sighting.note, moved_to=sighting.place
    )
