from dataclasses import replace

import pytest
import torch

from edge.errors import UserError
from trainer.eclf import perceptual
from trainer.eclf.batches import LeafBank
from trainer.eclf.losses import class_gap, edge_loss, swap_loss
from trainer.eclf.network import TiedVae
from trainer.eclf.objective import Objective
from trainer.eclf.presets import DEFAULT, PAPER, Weights

TINY = replace(DEFAULT, size=32, batch=8)
CPU = torch.device("cpu")


def bank_of(labels):
    """Each picture is noise, with its class written in its alpha channel."""
    torch.manual_seed(0)
    labels = torch.tensor(labels)
    views = torch.randint(256, (len(labels), 2, 32, 32, 4), dtype=torch.uint8)
    views[..., 3] = 255 - labels[:, None, None, None]
    return LeafBank(views, labels, labels.bincount(), labels.argsort())


def stand_in():
    return perceptual.Perceptual("stand-in", torch.nn.ModuleList([torch.nn.Conv2d(3, 4, 3)]))


def encoder_gradient(weights, step, classes):
    bank = bank_of(list(range(classes)) * 4)
    objective = Objective(replace(TINY, weights=weights), bank, stand_in(), class_specific=False)
    objective.loss_at(step).backward()
    return objective.vae.layers[0].conv.weight.grad


@pytest.mark.parametrize("term", vars(Weights()))
def test_each_loss_reaches_the_encoder_in_its_own_phase(term):
    def counts_at(step):
        classes = 2 if term == "two_class_adversary" else 4
        gradients = (encoder_gradient(Weights(**{term: weight}), step, classes) for weight in (0.0, 1.0))
        return not torch.equal(*gradients)

    early = term in ("adversary", "two_class_adversary", "supportive", "class_gap")
    assert [counts_at(step) for step in (0, TINY.pretrain_until, TINY.warm_until)] == [False, early, True]


def test_the_paper_preset_warms_up_as_the_paper_does():
    assert [PAPER.warmth(step) for step in (106_000, 120_000, 130_000, 140_000)] == [0, 0, 0.5, 1]
    assert (PAPER.lasting(15_000).pretrain_until, PAPER.lasting(15_000).warm_until) == (1_060, 1_400)


def test_the_decoder_has_no_kernel_or_matrix_of_its_own():
    vae = TiedVae(TINY)

    def used_by(output):
        vae.zero_grad()
        output.backward()
        return {name for name, p in vae.named_parameters() if p.ndim > 1 and p.grad is not None}

    features, layout = vae.encode(torch.rand(2, 4, 32, 32))
    encoder = used_by(features.mean.sum() + layout.mean.sum())
    assert used_by(vae.decode(features.mean.detach(), layout.mean.detach()).sum()) == encoder
    assert len(encoder) == 8


def test_the_class_specific_decoder_gets_only_the_vector_of_the_pictures_class(monkeypatch):
    objective = Objective(TINY, bank_of([0, 1] * 4), None, class_specific=True)
    given, decode = [], objective.vae.decode
    monkeypatch.setattr(objective.vae, "decode", lambda *latent: given.append(latent[0]) or decode(*latent))
    pictures, labels = objective.bank.draw(8)
    objective.losses(pictures, labels)
    vectors = given[0][:8].view(8, 2, -1)
    assert vectors[range(8), labels].all()
    assert not vectors[range(8), 1 - labels].any()


def test_batches_are_even_among_uneven_classes_and_keep_their_labels():
    pictures, labels = bank_of([2, 0, 2, 2, 1, 2, 2]).draw(12)
    assert labels.bincount().tolist() == [4, 4, 4]
    assert (255 - pictures[:, 3, 0, 0] * 255).round().tolist() == labels.tolist()


def test_the_class_gap_is_nil_for_noise_and_measures_a_shift():
    torch.manual_seed(0)
    labels, noise = torch.arange(64) % 2, torch.randn(64, 400)
    assert class_gap(noise, labels).item() == pytest.approx(0, abs=0.01)
    assert class_gap(noise + labels[:, None], labels).item() == pytest.approx(0.5, abs=0.03)


def test_a_swap_must_have_the_lesions_but_may_put_them_anywhere():
    torch.manual_seed(0)
    healthy = torch.tensor([0.2, 0.6, 0.2, 1.0]).view(1, 4, 1, 1).repeat(1, 1, 96, 96)
    diseased = healthy.clone()
    diseased[:, 0, :32] = 0.7
    assert swap_loss(diseased.flip(2), healthy, diseased) < swap_loss(healthy, healthy, diseased) / 5


def test_a_swap_must_have_teeth_if_the_other_leaf_has_but_may_differ_in_size():
    def leaf(radius, teeth):
        y, x = torch.meshgrid(*[torch.arange(96.0) - 48] * 2, indexing="ij")
        inside = torch.hypot(x, y) < radius + teeth * torch.cos(14 * torch.atan2(y, x))
        return inside.float().expand(1, 4, -1, -1)

    assert edge_loss(leaf(34, 4), leaf(40, 4)) < edge_loss(leaf(40, 0), leaf(40, 4)) / 5


def unreachable():
    raise OSError("offline")


def test_another_network_stands_in_when_vgg16_cannot_be_had(monkeypatch):
    monkeypatch.setitem(perceptual.NETWORKS, "vgg16", unreachable)
    monkeypatch.setitem(perceptual.NETWORKS, "resnet18", lambda: stand_in().layers)
    assert perceptual.load_perceptual("auto", CPU).name == "resnet18"
    with pytest.raises(UserError, match="--perceptual none"):
        perceptual.load_perceptual("vgg16", CPU)


def test_the_layers_read_from_a_weights_file_are_the_first_of_timms_vgg16(monkeypatch, tmp_path):
    import timm
    from safetensors.torch import save_file

    with torch.device("meta"):
        first = timm.create_model("vgg16").features[:7]
    for weight in first.to_empty(device=CPU).parameters():
        torch.nn.init.normal_(weight, std=0.05)
    save_file(first.state_dict(prefix="features."), tmp_path / "vgg")
    monkeypatch.setattr(perceptual, "hf_hub_download", lambda *_: tmp_path / "vgg")
    picture = torch.rand(1, 3, 16, 16)
    ours = torch.nn.Sequential(*perceptual.load_perceptual("vgg16", CPU).layers)(picture)
    torch.testing.assert_close(ours, first(picture)[..., 2:-2, 2:-2])  # ours are not padded
