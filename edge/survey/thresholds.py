"""Thresholds that a reviewer chose in place of the model's own."""

from edge.survey.actions import Action, log_action
from edge.survey.folder import Survey


def add_threshold(survey: Survey, action: Action, model: str, species: str, threshold: float) -> None:
    with survey.writing():
        survey.insert(
            "thresholds", action=log_action(survey, action), model=model, species=species, threshold=threshold
        )


def read_thresholds(survey: Survey, model: str) -> dict[str, float]:
    """By species. They belong to one model, since another's scores are on another scale."""
    return dict(
        survey.rows(
            "SELECT species, threshold FROM thresholds JOIN standing_actions ON standing_actions.id = action "
            "WHERE model = ? ORDER BY precedence",
            model,
        )
    )
