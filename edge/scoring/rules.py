"""How a frame's patch scores become the frame's score."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from edge.scoring.grid import PATCHES


class FrameRule(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: Literal["noisy-or", "max", "top-k", "learnt"]
    k: int = Field(default=1, ge=1, le=PATCHES)  # top-k: the mean of the k highest
    weights: tuple[float, ...] = Field(default=(), max_length=PATCHES)  # learnt: highest logit first
    bias: float = 0.0

    @model_validator(mode="after")
    def _learnt_has_weights(self) -> Self:
        if self.name == "learnt" and not self.weights:
            raise ValueError("a learnt rule needs weights")
        return self

    def apply(self, patch_scores: ArrayLike) -> NDArray[np.float64]:
        """[..., patches] to [...]."""
        scores = np.asarray(patch_scores, dtype=np.float64)
        match self.name:
            case "noisy-or":
                frames = 1 - np.prod(1 - scores, axis=-1)
            case "max":
                frames = scores.max(axis=-1)
            case "top-k":
                frames = highest(scores, self.k).mean(axis=-1)
            case "learnt":
                frames = sigmoid(logit(highest(scores, len(self.weights))) @ self.weights + self.bias)
        return np.asarray(frames)


def highest(scores: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    return np.sort(scores, axis=-1)[..., ::-1][..., :count]


def logit(probability: ArrayLike) -> NDArray[np.float64]:
    clipped = np.clip(np.asarray(probability, dtype=np.float64), 1e-7, 1 - 1e-7)
    return np.asarray(np.log(clipped / (1 - clipped)))


def sigmoid(logits: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(logits, dtype=np.float64))))
