"""Each camera's frames in order, with the stored outputs that a second stage reads."""

import numpy as np
from numpy.typing import NDArray

from edge.survey.folder import Survey
from edge.survey.frames import UNSCORABLE, Frame, select_frames
from edge.survey.scores import PatchOutputs

GAP_S = 10.0
"""A longer wait between two frames ends a sequence, unless the model's card sets another."""


def frames_before(survey: Survey, frame: Frame, count: int, gap_s: float = GAP_S) -> list[Frame]:
    """Up to `count` frames that the same camera took just before this one, oldest first."""
    clause = "WHERE mount = ? AND id < ? ORDER BY id DESC LIMIT ?"
    found = [frame]
    for earlier in select_frames(survey, clause, frame.mount, frame.id, count):
        if earlier.condition in UNSCORABLE or not _follows(earlier, found[-1], gap_s):
            break
        found.append(earlier)
    return found[:0:-1]


def frames_after(survey: Survey, frame: Frame, count: int) -> list[Frame]:
    return select_frames(
        survey, "WHERE mount = ? AND id > ? ORDER BY id LIMIT ?", frame.mount, frame.id, count
    )


def keep_first_scores(survey: Survey, model: str, frame: int) -> None:
    """Copy the scores that the patch model has just given, before a second stage replaces them."""
    with survey.writing() as db:
        sql = (
            "REPLACE INTO first_scores SELECT model, frame, patches FROM scores WHERE model = ? AND frame = ?"
        )
        db.conn.execute(sql, (model, frame))


def first_outputs(survey: Survey, model: str, frame: int) -> PatchOutputs | None:
    rows = survey.rows(
        "SELECT patches, embedding, vegetation FROM first_scores LEFT JOIN features USING (model, frame) "
        "WHERE model = ? AND frame = ?",
        model,
        frame,
    )
    if not rows:
        return None
    patches, *features = rows[0]
    return PatchOutputs(_unpack(patches, "<f4"), *(blob and _unpack(blob, "<f2") for blob in features))


def replace_scores(survey: Survey, model: str, frame: int, scores: NDArray[np.float32]) -> None:
    with survey.writing() as db:
        sql = "UPDATE scores SET patches = ? WHERE model = ? AND frame = ?"
        db.conn.execute(sql, (scores.astype("<f4").tobytes(), model, frame))


def _follows(earlier: Frame, later: Frame, gap_s: float) -> bool:
    """By the run's own clock where there is one: it is known at once, and never revised."""
    for start, end in ((earlier.clock_s, later.clock_s), (earlier.time_s, later.time_s)):
        if start is not None and end is not None:
            return 0 <= end - start <= gap_s
    return False


def _unpack(blob: bytes, dtype: str) -> NDArray[np.float32]:
    return np.frombuffer(blob, dtype).astype(np.float32).reshape(16, -1)
