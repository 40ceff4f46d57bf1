"""What a reviewer can do. Each call is one action: stored whole or not at all, and undone as one."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from edge.errors import UserError
from edge.findings import reshaping
from edge.findings.findings import Findings
from edge.findings.frames import FrameRef
from edge.findings.stands import UNIDENTIFIED, Stand, verdict_in
from edge.scoring.grid import PATCHES
from edge.survey.actions import Action, is_standing, last_action, log_undo
from edge.survey.labels import Answer, Box, add_answer, add_box, read_boxes
from edge.survey.thresholds import add_threshold
from edge.survey.verdicts import Spot, Status, add_verdict, read_verdicts, stands_changed_by

PICKED_ERROR_M = 5.0  # of a place picked on the map


@dataclass(frozen=True)
class Edit:
    action: str  # what to pass to `undo`
    stands: tuple[Stand, ...] = ()  # as they now are
    removed: tuple[str, ...] = ()
    regrouped: bool = False  # other stands may have changed too


class Editor:
    def __init__(self, findings: Findings, reviewer: str) -> None:
        findings.refresh_work()
        self.findings = findings
        self.reviewer = reviewer.strip()

    def decide(
        self,
        ids: Collection[str],
        status: Status | None = None,
        species: str | None = None,
        note: str | None = None,
        shown: Collection[FrameRef] = (),
    ) -> Edit:
        """Set what is given on each stand. Of a stand with no frame in `shown`, the cover was shown.

        A stand that is confirmed beside a confirmed stand of its species joins that one.
        """
        rows = {self.findings.frames.row(ref) for ref in shown}
        stands = {stand.id: stand for stand in map(self.findings.stand, ids)}
        if not stands:
            raise UserError("Choose at least one stand.")
        changed: dict[str, Stand] = {}
        for before in stands.values():
            stand = before if note is None else replace(before, note=note)
            if species is not None:
                stand = reshaping.renamed(stand, self._species(species))
            if status is not None:
                stand = reshaping.judged(self.findings, stand, status, rows)
            if stand.status == "confirmed" and stand.species == UNIDENTIFIED:
                raise UserError("Choose the species before confirming the crew's tag.")
            changed[stand.id] = stand
        return self._save(reshaping.with_joins(self.findings, changed))

    def add_stand(self, refs: Collection[FrameRef], species: str) -> Edit:
        """Confirm a species in any frames, flagged or not."""
        if not refs:
            raise UserError("Choose at least one frame to make a stand of.")
        return self._save(reshaping.added(self.findings, refs, self._species(species)))

    def split(self, id: str, at: FrameRef) -> Edit:
        """The frame `at` begins a new stand. The part before it keeps the ID."""
        return self._save(reshaping.split(self.findings, self.findings.stand(id), at))

    def merge(self, ids: Collection[str]) -> Edit:
        stands = {stand.id: stand for stand in map(self.findings.stand, ids)}
        if len(stands) < 2:
            raise UserError("Choose at least two stands to merge.")
        return self._save(reshaping.merged(self.findings, list(stands.values())))

    def move(self, id: str, lat: float, lon: float) -> Edit:
        if not (-90 < lat < 90 and -180 <= lon <= 180):
            raise UserError(f"{lat}, {lon} is not a latitude and longitude. Pick a place on the map.")
        return self._save([replace(self.findings.stand(id), moved_to=Spot(lat, lon, PICKED_ERROR_M))])

    def answer(self, ref: FrameRef, species: str, present: bool | None) -> Edit:
        """The audit's question: is it in this frame? None is unsure. A find is confirmed as a stand too."""
        answer = Answer(ref.frame, None, self._species(species), present)
        survey = self.findings.survey_of(ref)
        if present:
            stands = reshaping.added(self.findings, [ref], answer.species)
        else:
            stands = reshaping.withdrawn(self.findings, ref, answer.species)
        return self._save(stands, {ref.survey}, lambda action: add_answer(survey, action, answer))

    def label_patch(self, ref: FrameRef, patch: int, species: str, present: bool | None) -> Edit:
        if not 0 <= patch < PATCHES:
            raise UserError(f"A frame has no patch {patch}. They run from 0 to {PATCHES - 1}.")
        survey = self.findings.survey_of(ref)
        answer = Answer(ref.frame, patch, self._species(species), present)
        return self._save([], {ref.survey}, lambda action: add_answer(survey, action, answer))

    def save_box(self, ref: FrameRef, box: Box) -> Edit:
        """Add a box, or change the one with its id."""
        if not (0 <= box.x0 < box.x1 <= 1 and 0 <= box.y0 < box.y1 <= 1):
            raise UserError("A box needs some width and height, inside the frame. Draw it again.")
        if box.kind == "plant":
            box = replace(box, species=self._species(box.species))
        survey = self.findings.survey_of(ref)
        return self._save([], {ref.survey}, lambda action: add_box(survey, action, ref.frame, box))

    def remove_box(self, ref: FrameRef, id: str) -> Edit:
        survey = self.findings.survey_of(ref)
        found = [box for box in read_boxes(survey, ref.frame).get(ref.frame, []) if box.id == id]
        if not found:
            raise UserError("That box has already been removed. Reload the page.")
        return self._save(
            [], {ref.survey}, lambda action: add_box(survey, action, ref.frame, found[0], removed=True)
        )

    def set_threshold(self, species: str, threshold: float) -> Edit:
        self.findings.need_assessed(species)
        if not 0 <= threshold <= 1:
            raise UserError(f"A threshold of {threshold} is not possible. Choose one from 0 to 1.")
        sources = {n: source for n, source in enumerate(self.findings.sources) if species in source.species}

        def store(action: Action) -> None:
            for source in sources.values():
                add_threshold(source.survey, action, source.model, species, threshold)

        return self._save([], sources, store)

    def undo(self, undone: str | None = None) -> Edit:
        """Take back an action: the one named, or this reviewer's latest."""
        undone = undone or self._latest()
        sources = self.findings.sources
        surveys = {n: source.survey for n, source in enumerate(sources) if is_standing(source.survey, undone)}
        if not surveys:
            raise UserError("That has already been undone.")
        ids = {id for survey in surveys.values() for id in stands_changed_by(survey, undone)}
        if any(v.action.uuid != undone for survey in surveys.values() for v in read_verdicts(survey, ids)):
            raise UserError("That stand has been changed again since. Undo the later change first.")
        action = Action(self.reviewer)
        with self._transaction(surveys):
            for survey in surveys.values():
                log_undo(survey, action, undone)
        return self._taken_in(action, surveys, ids)

    def _latest(self) -> str:
        actions = filter(
            None, (last_action(source.survey, self.reviewer) for source in self.findings.sources)
        )
        if latest := max(actions, key=lambda action: action.time_s, default=None):
            return latest.uuid
        raise UserError("There is nothing to undo.")

    def _species(self, name: str) -> str:
        """As it is already spelt, whatever the case and spacing."""
        name = " ".join(name.split())
        if not name:
            raise UserError("Give the species a name.")
        return next((known for known in self.findings.species if known.casefold() == name.casefold()), name)

    def _save(
        self,
        stands: Sequence[Stand],
        surveys: Collection[int] = (),
        store: Callable[[Action], None] | None = None,
    ) -> Edit:
        """One action: these stands, and whatever `store` adds to these surveys."""
        findings, action = self.findings, Action(self.reviewer)
        verdicts = [
            (number, verdict_in(number, stand, action, findings.scene))
            for stand in stands
            for number in self._surveys_of(stand)
        ]
        touched = {*surveys, *(number for number, _ in verdicts)}
        with self._transaction(touched):
            for number, verdict in verdicts:
                add_verdict(findings.sources[number].survey, verdict)
            if store:
                store(action)
        return self._taken_in(action, touched, [stand.id for stand in stands])

    @contextmanager
    def _transaction(self, surveys: Collection[int]) -> Iterator[None]:
        with ExitStack() as stack:
            for number in sorted(surveys):
                stack.enter_context(self.findings.sources[number].survey.writing())
            yield

    def _surveys_of(self, stand: Stand) -> list[int]:
        """Those that hold its frames, or did."""
        before = self.findings.find(stand.id)
        views = [*stand.views, *(before.views if before else ())]
        return list(set(self.findings.frames.survey[self.findings.views.row[views]].tolist()))

    def _taken_in(self, action: Action, surveys: Collection[int], ids: Collection[str]) -> Edit:
        regrouped = self.findings.take_in(surveys, ids)
        found = {id: self.findings.find(id) for id in ids}
        stands = tuple(filter(None, found.values()))
        return Edit(action.uuid, stands, tuple(id for id, stand in found.items() if not stand), regrouped)
