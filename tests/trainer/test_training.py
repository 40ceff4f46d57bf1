import pytest
import torch

from edge.errors import UserError
from edge.progress import silent
from trainer.training import Checkpoint, Schedule, choose_device, train


class PowerCutError(Exception):
    pass


def fit_line(checkpoint=None, cut_at=None, seed=0, steps=120):
    """Learns y = 3x from noisy samples. Gives the model and the steps that it ran."""
    torch.manual_seed(0)
    model, ran = torch.nn.Linear(1, 1), []

    def step_loss(step, random):
        if step == cut_at:
            raise PowerCutError
        ran.append(step)
        x = torch.tensor(random.normal(size=(8, 1)), dtype=torch.float32)
        return (model(x) - 3 * x - 0.1 * torch.randn(8, 1)).square().mean()

    train(model, step_loss, Schedule(steps, learning_rate=0.3, seed=seed), silent, checkpoint)
    return model, ran


def test_training_finds_the_line_and_depends_on_the_seed_alone():
    weights = [fit_line(seed=seed)[0].weight.item() for seed in (0, 0, 1)]
    assert weights[0] == pytest.approx(3, abs=0.15)
    assert weights[0] == weights[1] != weights[2]


def test_a_resumed_run_ends_exactly_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr("trainer.training.CHECKPOINT_EVERY_S", -1)
    checkpoint = Checkpoint(tmp_path / "state", "job")
    with pytest.raises(PowerCutError):
        fit_line(checkpoint, cut_at=7, steps=12)
    resumed, ran = fit_line(checkpoint, steps=12)
    assert ran == [7, 8, 9, 10, 11]
    assert resumed.weight.item() == fit_line(steps=12)[0].weight.item()


def test_another_jobs_checkpoint_is_not_resumed(tmp_path):
    fit_line(Checkpoint(tmp_path / "state", "first"), steps=3)
    assert fit_line(Checkpoint(tmp_path / "state", "second"), steps=3)[1] == [0, 1, 2]


def test_a_diverged_run_is_an_error_and_leaves_no_checkpoint(tmp_path):
    model, checkpoint = torch.nn.Linear(1, 1), Checkpoint(tmp_path / "state", "job")
    with pytest.raises(UserError, match="diverged"):
        train(model, lambda *_: model.weight.sum() * torch.nan, Schedule(2), silent, checkpoint)
    assert not checkpoint.path.exists()


def test_a_missing_gpu_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(UserError, match="no CUDA"):
        choose_device("cuda")


def test_another_networks_checkpoint_is_not_resumed(tmp_path):
    checkpoint = Checkpoint(tmp_path / "state", "job")
    before, after = torch.nn.Linear(1, 1), torch.nn.Linear(1, 1, bias=False)
    checkpoint.write(before, torch.optim.AdamW(before.parameters()), step=7)
    assert checkpoint.restore(before, torch.optim.AdamW(before.parameters())) == 7
    assert checkpoint.restore(after, torch.optim.AdamW(after.parameters())) == 0
