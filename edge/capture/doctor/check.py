"""One finding of the doctor."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    """`FAIL` would spoil the day, and `warn` may. The text of either says what to do."""

    verdict: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str
