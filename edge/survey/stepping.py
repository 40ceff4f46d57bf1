"""Stepping along the route, a frame at a time."""

from edge.survey.folder import Survey
from edge.survey.frames import Frame


def neighbours(survey: Survey, frame: Frame) -> tuple[int | None, int | None]:
    """The ids of the frames that the same camera took before and after this one, in this run or another."""
    before, after = (
        survey.value(
            "SELECT id FROM frames WHERE mount IN "
            "(SELECT id FROM mounts WHERE camera = (SELECT camera FROM mounts WHERE id = ?1)) "
            f"AND (mount, id) {beyond} (?1, ?2) ORDER BY mount {order}, id {order} LIMIT 1",
            frame.mount,
            frame.id,
        )
        for beyond, order in (("<", "DESC"), (">", "ASC"))
    )
    return before, after
