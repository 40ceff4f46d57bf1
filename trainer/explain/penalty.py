"""The right-for-the-right-reasons loss."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import torch
from torch import Tensor
from torch.nn import functional

Forward = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Takes float pictures [N,3,H,W]; gives the plain loss and the evidence (log-odds, [N,...])."""


class Form(StrEnum):
    SQUARED = "squared"
    LOCAL = "local"
    SIGNED = "signed"


@dataclass(frozen=True)
class Penalty:
    weight: float = 2.0
    form: Form = Form.SQUARED
    step: float = 0.01
    plain_on: str = "both"
    margin: int = 1
    donors: int = 4
    shift: bool = True
    cap: float = 1.0
    back: str = "self"
    squash: float = 4.0

    def loss(self, forward: Forward, pictures: Tensor, useless: Tensor) -> Tensor:
        """The plain loss plus the penalty. `useless` is [N,H,W], non-zero where masked."""
        if not useless.any():
            return forward(pictures)[0]
        mask = (useless != 0).unsqueeze(1).to(pictures.dtype)
        pictures = pictures.detach()
        start = self._swapped(pictures, mask) if self.form is Form.SQUARED else pictures
        masked = mask.flatten(1).any(dim=1)
        length = self.step * pictures.std() * (3 * mask.sum() / masked.sum()).sqrt()
        if self.form is Form.SIGNED:
            plain, evidence = forward(pictures)
            moved = forward(pictures + self.step * pictures.std() * mask)[1]
            change = (moved.sigmoid().log1p() - evidence.sigmoid().log1p()) / self.step
            return plain + self.weight * balance(change[masked].mean(), plain, self.cap)
        if self.weight == 0:
            return forward(start)[0]
        start = start.detach().requires_grad_(self.step > 0)
        plain, evidence = forward(start)
        end = pictures
        if self.step:
            (gradient,) = torch.autograd.grad(plain, start, retain_graph=True)
            direction = functional.normalize((gradient * mask).flatten(1), eps=1e-30).view_as(pictures)
            end = pictures + length * direction
        other, moved = forward(end)
        plain = {"swapped": plain, "own": other, "both": (plain + other) / 2}[self.plain_on]
        change = self.squash * ((moved / self.squash).tanh() - (evidence / self.squash).tanh())
        return plain + self.weight * balance(change[masked].square().mean(), plain, self.cap)

    def _swapped(self, pictures: Tensor, mask: Tensor) -> Tensor:
        fill = (
            pictures.roll([side // 3 for side in mask.shape[2:]], (2, 3)) if self.back == "self" else pictures
        )
        for donor in range(self.donors):
            shifts = [donor + 1, *(int(torch.randint(side, ())) * self.shift for side in mask.shape[2:])]
            given, spare = (each.roll(shifts, (0, 2, 3)) for each in (pictures, mask))
            fill = torch.where(spare > 0, given, fill) if donor or self.back != "any" else given
        if self.margin:
            side = 2 * self.margin + 1
            grown = functional.max_pool2d(mask, side, 1, self.margin)
            mask = torch.maximum(mask, functional.avg_pool2d(grown, side, 1, self.margin))
        return torch.lerp(pictures, fill, mask)


def balance(reasons: Tensor, plain: Tensor, cap: float) -> Tensor:
    """Scales `reasons` by the power of ten that brings it to between 1 and 10 times `plain`."""
    factor = 10 ** (plain / reasons.abs()).detach().log10().ceil()
    return factor.nan_to_num(nan=0.0).clamp(max=cap) * reasons
