"""What every live source of fixes offers."""

from dataclasses import dataclass, field
from typing import Protocol

from edge.errors import UserError
from edge.geo.fix import Fix


class GpsLostError(UserError):
    """The source cannot be reached now. Each later read tries again."""


class ReplayEndedError(Exception):
    """The whole log has been played."""


@dataclass(frozen=True)
class Reading:
    raw: bytes = b""  # for the survey's GPS log
    fixes: list[Fix] = field(default_factory=list)


class GpsSource(Protocol):
    def read(self, timeout_s: float) -> Reading:
        """Returns as soon as anything arrives, so the caller can time it."""

    def close(self) -> None: ...
