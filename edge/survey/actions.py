"""The log of what reviewers did. Undoing adds to it, so nothing is ever lost."""

import uuid
from dataclasses import dataclass, field

from edge.survey.folder import Survey
from edge.times import now_s


@dataclass(frozen=True)
class Action:
    reviewer: str
    uuid: str = field(default_factory=lambda: str(uuid.uuid4()))
    time_s: float = field(default_factory=now_s)


def log_action(survey: Survey, action: Action) -> int:
    """The action's row in this survey, which is added the first time. Call inside a transaction."""
    return _row_of(survey, action.uuid) or survey.insert("actions", **vars(action))


def log_undo(survey: Survey, action: Action, undone: str) -> None:
    survey.insert("actions", **vars(action), undoes=_row_of(survey, undone))


def count_actions(survey: Survey) -> int:
    """Rises with every change to people's work."""
    return int(survey.value("SELECT max(id) FROM actions") or 0)


def action_uuids(survey: Survey) -> set[str]:
    return {found for (found,) in survey.rows("SELECT uuid FROM actions")}


def is_standing(survey: Survey, action: str) -> bool:
    """Whether this survey holds the action, and it has not been undone."""
    return bool(survey.rows("SELECT 1 FROM standing_actions WHERE uuid = ?", action))


def last_action(survey: Survey, reviewer: str) -> Action | None:
    """The reviewer's latest that can be undone."""
    rows = survey.rows(
        "SELECT reviewer, uuid, time_s FROM standing_actions WHERE reviewer = ? ORDER BY id DESC LIMIT 1",
        reviewer,
    )
    return Action(*rows[0]) if rows else None


def _row_of(survey: Survey, action: str) -> int | None:
    row: int | None = survey.value("SELECT id FROM actions WHERE uuid = ?", action)
    return row
