"""A survey's counts."""

from dataclasses import dataclass

from edge.survey.folder import Survey


@dataclass(frozen=True)
class Summary:
    frames: int
    positioned: int
    first_s: float | None
    last_s: float | None
    runs: int
    fixes: int
    stored_bytes: int
    marked: dict[str, int]  # frames that count as not surveyed, by condition
    problems: list[tuple[str, str]]  # the name and trouble of the first few unreadable files


def summarise(survey: Survey) -> Summary:
    (counts,) = survey.rows(
        "SELECT count(*), count(lat), min(time_s), max(time_s), (SELECT count(*) FROM runs), "
        "(SELECT count(*) FROM fixes), (SELECT ifnull(sum(size), 0) FROM files) FROM frames"
    )
    marked = survey.rows(
        "SELECT condition, count(*) FROM frames WHERE condition != 'good' GROUP BY condition"
    )
    problems = survey.rows("SELECT source, problem FROM frames WHERE problem NOT NULL LIMIT 10")
    return Summary(*counts, marked=dict(marked), problems=problems)  # type: ignore[misc]
