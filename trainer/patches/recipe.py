"""The settings of a fit. The defaults were chosen on validation data; see docs/figures.md."""

from dataclasses import dataclass, field

from edge.errors import UserError

PATCH_SIDES = range(16, 1025, 4)
DEFAULT_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"


@dataclass(frozen=True)
class Augmentation:
    """How far a training crop strays from its picture. Zero turns a change off."""

    zoom: float = 0.4
    """The largest change of scale, as a natural logarithm."""
    camera: float = 1.0
    """The strength of blur, exposure, noise and JPEG changes."""
    colour: float = 0.5
    """At 1, hue turns far enough to make autumn leaves green."""
    turn: float = 0.0
    """The share of crops turned by any angle."""
    paste: float = 0.25
    """The share of crops that get part of another picture pasted in, where there are several sets."""


@dataclass(frozen=True)
class Recipe:
    backbone: str = DEFAULT_BACKBONE
    pretrained: bool = True
    joined: bool = True
    """Whether the network runs over the joined patches, and so sees across their borders."""
    patch_size: tuple[int, int] | None = None
    """Width and height. By default they follow the pictures."""
    half_detail: bool = False
    """Whether the network first averages 2x2 pixels, which makes scoring four times cheaper."""
    vegetation: bool = True

    steps: int = 1000
    batch: int = 16
    crop: int = 224
    learning_rate: float = 2e-3
    backbone_rate: float = 0.25
    """The backbone's share of the learning rate."""
    pictures_to_unfreeze: int = 200
    """With fewer pictures that show where their plants are, the backbone's early layers stay fixed."""
    positive_share: float = 0.5
    """The share of crops that are centred near a plant. At 0 crops fall anywhere."""
    hard_share: float = 0.5
    """The share of the other crops that go where the network raises false alarms."""
    augmentation: Augmentation = field(default_factory=Augmentation)

    seed: int = 0
    recall: float = 0.9
    validation_share: float = 0.25

    def __post_init__(self) -> None:
        if self.patch_size and any(side not in PATCH_SIDES for side in self.patch_size):
            raise UserError(
                f"Give --patch-size in multiples of 4, from {PATCH_SIDES[0]} to {PATCH_SIDES[-1]}."
            )
