"""How far a survey's scoring has got, and how many frames it has flagged."""

from dataclasses import dataclass

from edge.modelfile import read_card
from edge.scoring.card import PatchCard
from edge.survey import scores
from edge.survey.folder import Survey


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
    frame_scores = card.frame_scores(stored.values.reshape(-1, 16, len(card.species)))
    flagged = dict(zip(card.species_names, card.flags(frame_scores).sum(axis=0).tolist(), strict=True))
    return Tally(card.name, len(stored.frame), scores.count_unscored(survey, model.checksum), flagged)
