"""Outages and other events of a run, and the crew's tags."""

from dataclasses import dataclass

from edge.survey.folder import Survey
from edge.survey.runs import Side


@dataclass(frozen=True)
class Event:
    id: int
    run: int
    mount: int | None
    kind: str
    detail: str
    start_s: float | None  # UTC; None if the run never learnt the time
    end_s: float | None


@dataclass(frozen=True)
class Tag:
    id: int
    run: int
    time_s: float | None
    side: Side | None
    note: str


def read_events(survey: Survey) -> list[Event]:
    rows = survey.rows(
        "SELECT events.id, run, mount, events.kind, detail, start_clock_s + clock_offset_s, "
        "end_clock_s + clock_offset_s FROM events JOIN runs ON runs.id = run ORDER BY events.id"
    )
    return [Event(*row) for row in rows]


def read_tags(survey: Survey) -> list[Tag]:
    rows = survey.rows(
        "SELECT tags.id, run, clock_s + clock_offset_s, side, note FROM tags JOIN runs ON runs.id = run"
    )
    return [Tag(*row) for row in rows]


def open_event(survey: Survey, run: int, mount: int | None, kind: str, detail: str, clock_s: float) -> int:
    return survey.insert("events", run=run, mount=mount, kind=kind, detail=detail, start_clock_s=clock_s)


def close_event(survey: Survey, event: int, clock_s: float) -> None:
    with survey.writing() as db:
        db.conn.execute("UPDATE events SET end_clock_s = ? WHERE id = ?", (clock_s, event))


def add_tag(survey: Survey, run: int, clock_s: float, side: Side | None, note: str) -> None:
    survey.insert("tags", run=run, clock_s=clock_s, side=side, note=note)
