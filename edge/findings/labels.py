"""What people have said of a survey's frames, for training and export. Any other frame is unknown."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from edge.findings.stands import UNIDENTIFIED
from edge.survey.folder import Survey
from edge.survey.frames import Frame, read_frame
from edge.survey.labels import Box, read_answers, read_boxes
from edge.survey.verdicts import read_verdicts


@dataclass(frozen=True)
class PatchLabel:
    patch: int
    species: str
    present: bool


@dataclass(frozen=True)
class LabelledFrame:
    frame: Frame
    path: Path
    present: frozenset[str]
    absent: frozenset[str]  # a species in neither set is unknown
    boxes: tuple[Box, ...]  # not necessarily every plant in the frame
    not_this: tuple[Box, ...]  # regions that a model must not go by
    patches: tuple[PatchLabel, ...]
    audited: bool


def labelled_frames(survey: Survey) -> list[LabelledFrame]:
    """In id order. Where labels disagree, someone having seen the plant outweighs someone not having."""
    present, absent = _from_verdicts(survey)
    patches: dict[int, list[PatchLabel]] = defaultdict(list)
    audited: set[int] = set()
    for answer in read_answers(survey):
        if answer.present is None:
            continue
        if answer.patch is None:
            audited.add(answer.frame)
            if not answer.present:  # a find is a stand, and counts for as long as that stays confirmed
                absent[answer.frame].add(answer.species)
        else:
            patches[answer.frame].append(PatchLabel(answer.patch, answer.species, answer.present))
    boxes = read_boxes(survey)
    labelled = []
    for id in sorted({*present, *absent, *patches, *boxes}):
        plants = tuple(box for box in boxes.get(id, ()) if box.kind == "plant")
        seen = present[id] | {box.species for box in plants} | {p.species for p in patches[id] if p.present}
        frame = read_frame(survey, id)
        labelled.append(
            LabelledFrame(
                frame=frame,
                path=survey.file(frame.path),
                present=frozenset(seen),
                absent=frozenset(absent[id] - seen - {UNIDENTIFIED}),
                boxes=plants,
                not_this=tuple(box for box in boxes.get(id, ()) if box.kind == "not_this"),
                patches=tuple(patches[id]),
                audited=id in audited,
            )
        )
    return [one for one in labelled if one.frame.condition != "unreadable"]


def _from_verdicts(survey: Survey) -> tuple[dict[int, set[str]], dict[int, set[str]]]:
    present: dict[int, set[str]] = defaultdict(set)
    absent: dict[int, set[str]] = defaultdict(set)
    for verdict in read_verdicts(survey):
        for frame in verdict.shown:
            if verdict.status == "confirmed":
                present[frame].add(verdict.species)
                absent[frame].update(verdict.former_species[:1])
            elif verdict.status == "rejected":
                absent[frame].update((*verdict.former_species[:1], verdict.species))
    return present, absent
