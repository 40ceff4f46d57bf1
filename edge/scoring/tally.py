"""How far a survey's scoring has got, and how many frames it has flagged."""

from dataclasses import dataclass

from edge.modelfile import read_card
from edge.scoring.card import PatchCard
from edge.scoring.grid import PATCHES
from edge.survey import scores
from edge.survey.folder import Survey
from edge.survey.thresholds import read_thresholds


@dataclass(frozen=True)
class Tally:
    model: str
    scored: int
    waiting: int
    flagged: dict[str, int]  # by species


def tally(survey: Survey) -> Tally | None:
    model = scores.current_model(survey)
    if model is None:
        return None
    card, stored = read_card(model.card_json, PatchCard), scores.read_scores(survey, model.checksum)
    frame_scores = card.frame_scores(stored.values.reshape(-1, PATCHES, len(card.species)))
    chosen = read_thresholds(survey, model.checksum)
    flagged = {
        species.name: int((column >= chosen.get(species.name, species.threshold)).sum())
        for species, column in zip(card.species, frame_scores.T, strict=True)
    }
    return Tally(card.name, len(stored.frame), scores.count_unscored(survey, model.checksum), flagged)
