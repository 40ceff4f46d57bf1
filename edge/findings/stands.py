"""A stand, and its verdicts as each survey stores them."""

from collections.abc import Mapping
from dataclasses import dataclass

from edge.findings.scene import Scene
from edge.survey.actions import Action
from edge.survey.verdicts import Spot, Status, Verdict

UNIDENTIFIED = "unidentified"  # the species of a crew's tag in a survey with no scores


@dataclass(frozen=True, slots=True)
class Stand:
    id: str
    species: str
    views: tuple[int, ...]  # in order; none once it is merged into another
    score: float | None = None  # of its best frame, for the species it was proposed as
    status: Status = "unreviewed"
    note: str = ""
    tagged: bool = False  # the crew saw something here
    action: Action | None = None  # the latest; None while it is only a proposal
    former_species: tuple[str, ...] = ()
    shown: tuple[int, ...] = ()  # rows
    moved_to: Spot | None = None
    merged_into: str | None = None
    twins: tuple[str, ...] = ()  # its IDs in surveys that were reviewed apart

    @property
    def reviewer(self) -> str:
        return self.action.reviewer if self.action else ""

    @property
    def proposed_as(self) -> str:
        return self.former_species[0] if self.former_species else self.species

    @property
    def settles(self) -> tuple[str, ...]:
        """The species for which its views are proposed no more."""
        return self.species, *self.former_species


def verdict_in(survey: int, stand: Stand, action: Action, scene: Scene) -> Verdict:
    """The part of a stand that one survey stores."""
    frames, views = scene.frames, scene.views
    own = [(view, int(views.row[view])) for view in stand.views if frames.survey[views.row[view]] == survey]
    return Verdict(
        stand=stand.id,
        action=action,
        species=stand.species,
        status=stand.status,
        note=stand.note,
        former_species=stand.former_species,
        views=tuple((int(frames.id[row]), view - views.of_row(row).start) for view, row in own),
        shown=tuple(int(frames.id[row]) for row in stand.shown if frames.survey[row] == survey),
        moved_to=stand.moved_to,
        merged_into=stand.merged_into,
    )


def stand_of(parts: Mapping[int, Verdict], scene: Scene) -> Stand:
    """A stand from its verdict in each open survey. Where they differ the latest counts."""
    frames, views = scene.frames, scene.views
    latest = max(parts.values(), key=lambda verdict: (bool(verdict.views), verdict.action.time_s))
    members: list[int] = []
    shown: list[int] = []
    for survey, verdict in parts.items():
        rows = frames.rows(survey, [frame for frame, _ in verdict.views])
        firsts = views.row.searchsorted(rows).tolist()
        members += (first + verge for first, (_, verge) in zip(firsts, verdict.views, strict=True))
        shown += frames.rows(survey, verdict.shown).tolist()
    proposed_as, *_ = *latest.former_species, latest.species
    return Stand(
        id=latest.stand,
        species=latest.species,
        views=tuple(sorted(members)),
        score=scene.best_score(proposed_as, members),
        status=latest.status,
        note=latest.note,
        action=latest.action,
        former_species=latest.former_species,
        shown=tuple(shown),
        moved_to=latest.moved_to,
        merged_into=latest.merged_into,
    )
