"""The right-for-the-right-reasons loss: a penalty on the input gradient at useless pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import torch
from torch import Tensor

Forward = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Takes float pictures [N,3,H,W]; gives the plain loss and the evidence (log-odds, [N,...])."""


class Form(StrEnum):
    SQUARED = "squared"
    SIGNED = "signed"


@dataclass(frozen=True)
class Penalty:
    weight: float = 2.0
    form: Form = Form.SQUARED

    def loss(self, forward: Forward, pictures: Tensor, useless: Tensor) -> Tensor:
        """The plain loss plus the penalty. `useless` is [N,H,W], non-zero where masked."""
        if not useless.any():
            return forward(pictures)[0]
        pictures = pictures.detach().requires_grad_()
        plain, evidence = forward(pictures)
        (gradient,) = torch.autograd.grad(evidence.sum(), pictures, create_graph=True)
        masked = gradient.float() * (useless != 0).unsqueeze(1)
        reasons = masked.square().sum() if self.form is Form.SQUARED else masked.sum()
        return plain + self.weight * balance(reasons, plain)


def balance(reasons: Tensor, plain: Tensor) -> Tensor:
    """Scales `reasons` by the power of ten that brings it to between 1 and 10 times `plain`."""
    ratio = (plain / reasons.abs()).detach()
    factor = 10 ** ratio.log10().ceil()
    return factor.nan_to_num(nan=0.0, posinf=0.0) * reasons
