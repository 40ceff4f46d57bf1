"""A rate with its count and interval."""

from dataclasses import dataclass
from math import sqrt

Z_95 = 1.959964


@dataclass(frozen=True)
class Rate:
    hits: int
    total: int

    @property
    def value(self) -> float:
        return self.hits / self.total if self.total else float("nan")

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which takes the trials as independent."""
        if not self.total:
            return 0.0, 1.0
        centre = self.hits + Z_95**2 / 2
        spread = Z_95 * sqrt(self.hits * (1 - self.value) + Z_95**2 / 4)
        scale = self.total + Z_95**2
        return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)

    def __str__(self) -> str:
        if not self.total:
            return "not measured (0/0)"
        low, high = self.interval
        return f"{self.value:.1%} ({self.hits}/{self.total}, 95% interval {low:.1%} to {high:.1%})"
