"""How edits change stands. Each function gives the stands as they should be stored, and stores nothing."""

import uuid
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from edge.errors import UserError
from edge.findings.findings import Findings
from edge.findings.frames import FrameRef
from edge.findings.grouping import around
from edge.findings.places import passes
from edge.findings.stands import Stand
from edge.geo.distance import distance_m
from edge.survey.verdicts import Status

STANDING: dict[Status, int] = {"confirmed": 0, "unsure": 1, "unreviewed": 2, "rejected": 3}


def renamed(stand: Stand, species: str) -> Stand:
    if species == stand.species:
        return stand
    return replace(stand, species=species, former_species=stand.former_species or (stand.species,))


def judged(findings: Findings, stand: Stand, status: Status, shown: Collection[int]) -> Stand:
    rows = findings.views.row[list(stand.views)].tolist()
    seen = {row for row in rows if row in shown} or {findings.frames.row(findings.cover(stand)[0])}
    if status == stand.status:
        seen.update(stand.shown)
    stand = replace(stand, status=status, shown=tuple(sorted(seen)))
    if status == "confirmed" and any(sighting.id == stand.id for sighting in findings.scene.sightings):
        # A tag stands for some seconds of driving. The plant is where the reviewer saw it.
        return _keeping(
            findings, stand, (view for view, row in zip(stand.views, rows, strict=True) if row in seen)
        )
    return stand


def with_joins(findings: Findings, changed: Mapping[str, Stand]) -> list[Stand]:
    """The changed stands, each newly confirmed one having joined a confirmed neighbour if it has one."""
    stands = dict(changed)
    for stand in changed.values():
        before = findings.find(stand.id)
        new = not before or not before.action or before.species != stand.species
        if stand.status == "confirmed" and new and not stand.moved_to:
            for id in _confirmed_neighbours(findings, stand):
                neighbour = stands.get(id) or findings.stand(id)
                if (neighbour.status, neighbour.species) == ("confirmed", stand.species) and neighbour.views:
                    stands.update({part.id: part for part in absorbed(neighbour, [stand])})
                    break
    return list(stands.values())


def added(findings: Findings, refs: Collection[FrameRef], species: str) -> list[Stand]:
    rows = np.zeros(len(findings.frames), dtype=bool)
    rows[[findings.frames.row(ref) for ref in refs]] = True
    views = set(findings.scene.views_showing(species, rows).tolist())
    shown = np.flatnonzero(rows).tolist()
    there = {stand.id: stand for ref in refs for stand in findings.stands_at(ref)}.values()
    holders = [s for s in there if s.species == species and not views.isdisjoint(s.views)]
    emptied = [_keeping(findings, s, set(s.views) - views) for s in holders if s.status == "rejected"]
    holders = sorted((s for s in holders if s.status != "rejected"), key=seniority)
    stand = holders[0] if holders else Stand(str(uuid.uuid4()), species, ())
    stand = replace(
        stand,
        status="confirmed",
        views=tuple(sorted(views.union(stand.views))),
        shown=tuple(sorted({*shown, *(stand.shown if stand.status == "confirmed" else ())})),
    )
    return with_joins(findings, {part.id: part for part in [*absorbed(stand, holders[1:]), *emptied]})


def withdrawn(findings: Findings, ref: FrameRef, species: str) -> list[Stand]:
    """Confirmed stands without a frame that is no longer said to show the species."""
    views = findings.views.of_row(findings.frames.row(ref))
    holders = map(findings.stand, {id for view in views if (id := findings.confirmed_at(species, view))})
    return [_keeping(findings, stand, set(stand.views) - set(views)) for stand in holders]


def merged(findings: Findings, stands: Sequence[Stand]) -> list[Stand]:
    """The stand that was confirmed first keeps its ID and verdict."""
    if len({stand.species for stand in stands}) > 1:
        raise UserError("These stands are of different species. Give them one species, then merge them.")
    if len({findings.year_of(stand) for stand in stands}) > 1:
        raise UserError("These stands are from different years. They are compared, and cannot be merged.")
    senior, *others = sorted(stands, key=seniority)
    return absorbed(senior, others)


def split(findings: Findings, stand: Stand, at: FrameRef) -> list[Stand]:
    """Other passes over the stand are cut at the same place on the ground."""
    views, row = findings.views, findings.frames.row(at)
    cut_pass = next((one for one in passes(views, stand.views) if row in views.row[one]), None)
    if not cut_pass:
        raise UserError("That frame is not part of the stand. Choose one of its frames to split at.")
    cut = views.row[cut_pass].tolist().index(row)
    later = set(cut_pass[cut:])
    for view in set(stand.views) - set(cut_pass):
        apart_m = distance_m(views.lat[cut_pass], views.lon[cut_pass], views.lat[view], views.lon[view])
        if view > cut_pass[0] if cut == 0 else np.nan_to_num(apart_m, nan=np.inf).argmin() >= cut:
            later.add(view)
    if len(later) == len(stand.views):
        raise UserError("That is the stand's first frame. Split at a later one: it begins the new stand.")
    stand = replace(stand, moved_to=None)
    second = replace(_keeping(findings, stand, later), id=str(uuid.uuid4()))
    return [_keeping(findings, stand, set(stand.views) - later), second]


def seniority(stand: Stand) -> tuple[int, float, int]:
    return STANDING[stand.status], stand.action.time_s if stand.action else np.inf, stand.views[0]


def _keeping(findings: Findings, stand: Stand, views: Iterable[int]) -> Stand:
    kept = sorted(views)
    rows = set(findings.views.row[kept].tolist())
    return replace(stand, views=tuple(kept), shown=tuple(row for row in stand.shown if row in rows))


def absorbed(senior: Stand, others: Sequence[Stand]) -> list[Stand]:
    stands = [senior, *others]
    former = [species for stand in stands for species in stand.former_species]
    whole = replace(
        senior,
        views=tuple(sorted({view for stand in stands for view in stand.views})),
        shown=tuple(
            sorted({row for stand in stands if stand.status == senior.status for row in stand.shown})
        ),
        note="\n".join(dict.fromkeys(stand.note for stand in stands if stand.note)),
        former_species=tuple(dict.fromkeys([senior.proposed_as, *former])) if former else (),
    )
    return [whole, *(replace(stand, views=(), shown=(), merged_into=senior.id) for stand in others)]


def _confirmed_neighbours(findings: Findings, stand: Stand) -> list[str]:
    frames, views = findings.frames, findings.views
    near = np.union1d(around(views, np.array(stand.views)), stand.views)
    near = near[frames.season[views.row[near]] == findings.year_of(stand)]
    ids = (findings.confirmed_at(stand.species, view) for view in near.tolist())
    return [id for id in dict.fromkeys(ids) if id and id != stand.id]
