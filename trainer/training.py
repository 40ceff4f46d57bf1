"""The optimiser loop that every network here is trained by: seeded, scheduled and resumable."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from edge.errors import UserError
from edge.files import write_durably
from edge.processor import reuse_freed_memory
from edge.progress import Progress

CHECKPOINT_EVERY_S = 30.0
WARM_UP_SHARE = 0.08

StepLoss = Callable[[int, np.random.Generator], Tensor]
"""The loss of one step, given its number and a generator that depends on the seed and it alone."""


@dataclass(frozen=True)
class Schedule:
    """AdamW with a linear warm-up and a cosine decay, over a fixed number of steps."""

    steps: int
    learning_rate: float = 1e-3
    weight_decay: float = 0.02
    max_gradient_norm: float = 5.0
    seed: int = 0

    def share_at(self, step: int) -> float:
        """The share of the full learning rate that this step uses."""
        warm_up = min(1.0, (step + 1) / max(1.0, WARM_UP_SHARE * self.steps))
        return warm_up * (1 + math.cos(math.pi * step / self.steps)) / 2


@dataclass(frozen=True)
class Checkpoint:
    """Where a run keeps its state. Only a run with the same `job` and network resumes from it.

    `job` is any text that changes with the data and the settings.
    """

    path: Path
    job: str

    def write(self, model: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
        tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
        write_tensors(self.path, tensors, {"job": self.job, "step": str(step)})

    def restore(self, model: nn.Module, optimiser: torch.optim.Optimizer) -> int:
        """Load this job's state, if there is one, and give the number of steps already done."""
        if not self.path.exists():
            return 0
        with safe_open(self.path, "pt") as file:
            metadata, keys = file.metadata(), file.keys()
        saved = {key.removeprefix("model/") for key in keys if key.startswith("model/")}
        if metadata["job"] != self.job or saved != model.state_dict().keys():
            return 0
        weights: dict[str, Tensor] = {}
        moments: dict[int, dict[str, Tensor]] = {}
        parameters = [each for group in optimiser.param_groups for each in group["params"]]
        for key, value in load_file(self.path).items():
            owner, name = key.split("/", 1)
            if owner == "model":
                weights[name] = value
            else:
                index, name = name.split("/")
                # Fused AdamW pairs a weight with its moments by their places in memory.
                laid_out = torch.empty_like(parameters[int(index)]).copy_(value) if value.ndim else value
                moments.setdefault(int(index), {})[name] = laid_out
        model.load_state_dict(weights)
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        return int(metadata["step"])


def write_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    """Write a safetensors file that is either whole or absent."""
    packed = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    write_durably(path, save(packed, metadata))


def choose_device(name: str = "auto") -> torch.device:
    """`cpu`, `cuda`, or `auto` for CUDA where there is one."""
    if name not in ("auto", "cpu", "cuda"):
        raise UserError(f"There is no device {name!r}. Use auto, cpu or cuda.")
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise UserError("PyTorch finds no CUDA device on this machine. Use --device cpu.")
    return torch.device("cpu")


def step_generator(seed: int, step: int) -> np.random.Generator:
    """Each step has its own generator, so a resumed run draws what an unbroken one would."""
    return np.random.default_rng([seed, step])


def train(
    model: nn.Module,
    step_loss: StepLoss,
    schedule: Schedule,
    progress: Progress,
    checkpoint: Checkpoint | None = None,
    rate_of: Callable[[str], float] = lambda name: 1.0,
) -> None:
    """Minimise `step_loss`, and leave the model in eval mode.

    Call `torch.manual_seed` before building the model. `rate_of` scales the learning rate by
    parameter name. The checkpoint stays when training ends, so that a failed export costs no
    training: delete it once the result is safe.
    """
    reuse_freed_memory()
    groups = _parameter_groups(model.named_parameters(), schedule, rate_of)
    optimiser = torch.optim.AdamW(groups, fused=True)
    first = checkpoint.restore(model, optimiser) if checkpoint else 0
    saved_at = time.monotonic()
    model.train()
    for step in range(first, schedule.steps):
        generator = step_generator(schedule.seed, step)
        torch.manual_seed(int(generator.integers(2**31)))
        for group in optimiser.param_groups:
            group["lr"] = group["full_rate"] * schedule.share_at(step)
        loss = step_loss(step, generator)
        _descend(model, optimiser, loss, schedule)
        done = step + 1
        due = done == schedule.steps or time.monotonic() - saved_at > CHECKPOINT_EVERY_S
        if due:  # only now and then, since reading the loss makes a GPU's queue run dry
            if not torch.isfinite(loss):
                raise UserError(
                    "Training diverged: the loss is no longer finite. Try another seed or backbone."
                )
            if checkpoint:
                checkpoint.write(model, optimiser, done)
            saved_at = time.monotonic()
        progress("Training", done, schedule.steps)
    model.eval()


def _descend(model: nn.Module, optimiser: torch.optim.Optimizer, loss: Tensor, schedule: Schedule) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    nn.utils.clip_grad_norm_(model.parameters(), schedule.max_gradient_norm)
    optimiser.step()


def _parameter_groups(
    parameters: Iterable[tuple[str, nn.Parameter]],
    schedule: Schedule,
    rate_of: Callable[[str], float],
) -> list[dict[str, object]]:
    """Group by learning rate, and spare biases and normalisation scales the weight decay."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in parameters:
        if parameter.requires_grad:
            decay = schedule.weight_decay if parameter.ndim > 1 else 0.0
            groups.setdefault((schedule.learning_rate * rate_of(name), decay), []).append(parameter)
    return [
        {"params": members, "full_rate": rate, "weight_decay": decay}
        for (rate, decay), members in groups.items()
    ]
