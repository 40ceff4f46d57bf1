"""Tells a reader that capture or scoring has added to a survey."""

from edge.survey.folder import Survey


def growth_mark(survey: Survey) -> tuple[object, ...]:
    """Differs whenever there are new frames, positions, scores or tags, or another model."""
    return tuple(
        survey.rows(
            "SELECT model, (SELECT max(id) FROM frames), (SELECT count(*) FROM frames WHERE NOT placed), "
            "(SELECT count(*) FROM scores WHERE scores.model = survey.model), (SELECT max(id) FROM tags) "
            "FROM survey"
        )[0]
    )
