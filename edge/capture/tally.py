"""Running counts of the scorer's results. Each frame is read once."""

from collections import Counter

from edge.scoring.card import PatchCard
from edge.survey import live
from edge.survey.folder import Survey
from edge.survey.scores import model_path

PAGE = 500
BAD_RUN = 5  # frames in a row from one camera

ADVICE = {
    "blurred": "Check the focus and the lens, and shorten the shutter time.",
    "black": "Take off the lens cap, or raise the ISO.",
    "blown": "Shorten the exposure.",
    "repeated": "Switch the camera off and on.",
    "unreadable": "Set the camera to JPEG, and check its card and cable.",
}


class Tally:
    def __init__(self, survey: Survey, card: PatchCard, model_checksum: str) -> None:
        self._survey = survey
        self._card = card
        self._model = model_checksum
        self.model_file = survey.file(model_path(model_checksum))
        self.frames = self._earlier_frames = live.last_frame_id(survey)
        self.scored = 0
        self.flagged = 0
        self.marked = 0
        self._bad_runs: Counter[str] = Counter()
        self._faults: dict[str, str] = {}

    @property
    def backlog(self) -> int:
        return self.frames - self.scored

    def update(self) -> None:
        while page := live.scored_after(self._survey, self._model, self.scored, PAGE):
            self._count(page)
        self.frames = live.last_frame_id(self._survey)

    def bad_run(self, camera: str) -> str | None:
        """The alarm for a camera whose latest frames all count as not surveyed."""
        if self._bad_runs[camera] < BAD_RUN:
            return None
        fault = self._faults[camera]
        return f"The last {self._bad_runs[camera]} frames are unusable ({fault}). {ADVICE[fault]}"

    def _count(self, page: list[live.Scored]) -> None:
        if patches := [result.patches for result in page if result.patches is not None]:
            self.flagged += int(self._card.flags(self._card.frame_scores(patches)).any(axis=1).sum())
        for result in page:
            bad = result.condition != "good"
            self.marked += bad
            if result.frame > self._earlier_frames:
                self._bad_runs[result.camera] = self._bad_runs[result.camera] + 1 if bad else 0
                self._faults[result.camera] = result.condition
        self.scored = page[-1].frame
