"""What people said of single frames: boxes, and answers about a patch or the whole frame."""

from dataclasses import dataclass
from typing import Literal

from edge.survey.actions import Action, log_action
from edge.survey.folder import Survey

LAST_FRAME = 2**62


@dataclass(frozen=True)
class Box:
    """Corners run from 0 to 1 across the upright frame."""

    id: str
    species: str
    x0: float
    y0: float
    x1: float
    y1: float
    kind: Literal["plant", "not_this"] = "plant"  # not_this: a region that the model must not go by


@dataclass(frozen=True)
class Answer:
    frame: int
    patch: int | None  # None for the whole frame
    species: str
    present: bool | None  # None when unsure


def add_box(survey: Survey, action: Action, frame: int, box: Box, removed: bool = False) -> None:
    """A box with an id seen before takes the place of the earlier one."""
    columns = {name: value for name, value in vars(box).items() if name != "id"}
    with survey.writing():
        survey.insert(
            "boxes", action=log_action(survey, action), frame=frame, box=box.id, removed=removed, **columns
        )


def read_boxes(survey: Survey, frame: int | None = None) -> dict[int, list[Box]]:
    """By frame, for one frame or all."""
    rows = survey.rows(
        "SELECT frame, removed, box, species, x0, y0, x1, y1, kind FROM boxes "
        "JOIN standing_actions ON standing_actions.id = action WHERE frame BETWEEN ? AND ? "
        "ORDER BY precedence",
        *_span(frame),
    )
    latest = {(row[0], row[2]): row for row in rows}
    boxes: dict[int, list[Box]] = {}
    for owner, removed, *columns in latest.values():
        if not removed:
            boxes.setdefault(owner, []).append(Box(*columns))
    return boxes


def add_answer(survey: Survey, action: Action, answer: Answer) -> None:
    with survey.writing():
        survey.insert("answers", action=log_action(survey, action), **vars(answer))


def read_answers(survey: Survey, frame: int | None = None) -> list[Answer]:
    """The latest to each question, for one frame or all."""
    rows = survey.rows(
        "SELECT frame, patch, species, present, max(precedence) FROM answers "
        "JOIN standing_actions ON standing_actions.id = action WHERE frame BETWEEN ? AND ? "
        "GROUP BY frame, patch, species",
        *_span(frame),
    )
    return [
        Answer(owner, patch, species, None if present is None else bool(present))
        for owner, patch, species, present, _ in rows
    ]


def _span(frame: int | None) -> tuple[int, int]:
    return (0, LAST_FRAME) if frame is None else (frame, frame)
