"""Verdicts on stands. Each holds the whole state of the part of its stand that lies in this survey."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from edge.survey.actions import Action, log_action
from edge.survey.folder import Survey

Status = Literal["unreviewed", "confirmed", "rejected", "unsure"]

STANDING = "verdicts JOIN standing_actions ON standing_actions.id = action"


@dataclass(frozen=True)
class Spot:
    lat: float
    lon: float
    uncertainty_m: float


@dataclass(frozen=True)
class Verdict:
    stand: str
    action: Action
    species: str
    status: Status
    note: str
    former_species: tuple[str, ...]
    views: tuple[tuple[int, int], ...]  # a frame's id, and which of its verges
    shown: tuple[int, ...]  # the only frames that the verdict labels
    moved_to: Spot | None = None
    merged_into: str | None = None


def add_verdict(survey: Survey, verdict: Verdict) -> None:
    with survey.writing():
        survey.insert(
            "verdicts",
            action=log_action(survey, verdict.action),
            stand=verdict.stand,
            species=verdict.species,
            status=verdict.status,
            note=verdict.note,
            former_species=json.dumps(verdict.former_species),
            views=json.dumps(verdict.views),
            shown=json.dumps(verdict.shown),
            merged_into=verdict.merged_into,
            **(vars(verdict.moved_to) if verdict.moved_to else {}),
        )


def read_verdicts(survey: Survey, stands: Collection[str] | None = None) -> list[Verdict]:
    """The verdict that counts for each of these stands, or for every stand. Oldest first."""
    chosen = "" if stands is None else "WHERE stand IN (SELECT value FROM json_each(?))"
    rows = survey.rows(
        "SELECT stand, reviewer, uuid, time_s, species, status, note, former_species, views, shown, "
        f"merged_into, lat, lon, uncertainty_m, max(precedence) AS latest FROM {STANDING} {chosen} "
        "GROUP BY stand ORDER BY latest",
        *([] if stands is None else [json.dumps(list(stands))]),
    )
    return [
        Verdict(
            stand=stand,
            action=Action(reviewer, uuid, time_s),
            species=species,
            status=status,
            note=note,
            former_species=tuple(json.loads(former)),
            views=tuple((frame, verge) for frame, verge in json.loads(views)),
            shown=tuple(json.loads(shown)),
            moved_to=None if spot[0] is None else Spot(*spot),
            merged_into=into,
        )
        for stand, reviewer, uuid, time_s, species, status, note, former, views, shown, into, *spot, _ in rows
    ]


def stands_changed_by(survey: Survey, action: str) -> set[str]:
    return {stand for (stand,) in survey.rows(f"SELECT stand FROM {STANDING} WHERE uuid = ?", action)}
