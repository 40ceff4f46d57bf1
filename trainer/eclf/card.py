"""What an ECLF model file says about itself."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from edge.modelfile import Card
from edge.rates import Rate
from trainer.eclf.leaves import Framing

INPUTS = ("views", "samples", "drawn_features", "drawn_layouts")
OUTPUTS = ("features", "sigma", "layout", "logits", "pictures")

LIMITS = (
    "For one leaf on a plain background, photographed as the training pictures were. "
    "Every picture is given one of the model's classes, whatever it shows."
)


class EclfCard(Card):
    kind: Literal["eclf"] = "eclf"
    classes: tuple[str, ...]
    class_specific: bool
    framing: Framing
    layout_shape: tuple[int, int, int]
    class_means: tuple[tuple[float, ...], ...]
    """Each class's mean of each classifiable feature, over the training pictures."""
    preset: str
    steps: int
    perceptual: str
    data: str
    credit: str
    training_pictures: int
    seen: tuple[str, ...]
    """Marks of the training and validation pictures: fingerprints if `seen_by_looks`, else checksums."""
    seen_by_looks: bool
    validation: Rate
    test: Rate
    layout_test: Rate
    """A fresh classifier that is given the layout alone. Near chance, if the split is real."""
    limits: str = LIMITS

    @property
    def method(self) -> str:
        return "ECLF-CS" if self.class_specific else "ECLF"

    @property
    def features(self) -> int:
        return len(self.class_means[0])


def vector_masks(features: int, classes: int, class_specific: bool) -> NDArray[np.float32]:
    """For each class, 1 on the features that the decoder is given: all, or ECLF-CS's own vector."""
    if class_specific:
        return np.eye(classes, dtype=np.float32).repeat(features // classes, axis=1)
    return np.ones((classes, features), np.float32)
