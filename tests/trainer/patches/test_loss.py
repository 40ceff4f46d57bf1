import torch

from trainer.patches.frames import BAG
from trainer.patches.loss import label_loss
from trainer.patches.network import Maps


def pull(*planes):
    """Which way the loss moves each cell's logit, for logits that rise from cell to cell."""
    logits = torch.linspace(-1, 1, 16).view(1, 1, 4, 4).repeat(1, len(planes), 1, 1).requires_grad_()
    labels = torch.tensor([*planes, -1], dtype=torch.int8).view(1, -1, 1, 1).expand(-1, -1, 16, 16)
    label_loss(Maps([], logits, None, logits), labels).backward()
    return -logits.grad[0].flatten(1).sign()


def test_a_species_that_a_picture_was_not_labelled_for_is_left_alone():
    present, absent, unknown = pull(1, 0, -1)
    assert (present == 1).all() and (absent == -1).all() and (unknown == 0).all()


def test_a_whole_picture_label_raises_only_the_likeliest_cells():
    (cells,) = pull(BAG).tolist()
    assert cells == sorted(cells) and cells[0] == 0 and cells[-1] == 1
