"""A running survey at a glance, for the terminal, the phone and systemd."""

from dataclasses import dataclass
from typing import Literal

from edge.capture.alarms import Trouble

State = Literal["OK", "ALARM", "PAUSED", "NO RUN", "STOPPING"]


@dataclass(frozen=True)
class Status:
    state: State
    troubles: tuple[Trouble, ...]
    sounding: bool
    survey: str
    simulated: bool
    run: str
    run_open: bool
    paused: bool
    frames: int
    flagged: int
    marked: int  # blurred, black and the like
    backlog: int
    on_card: int  # waiting there for the disk
    tags: int
    fix: str
    disk: str

    def line(self) -> str:
        return (
            f"{self.state}: {self.frames} frames, {self.flagged} flagged, backlog {self.backlog}; "
            f"fix {self.fix}; disk {self.disk}"
        )
