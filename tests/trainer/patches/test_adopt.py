import numpy as np
import onnx
import pytest
import torch
from support.commands import trainer
from support.labelled import red_set, save
from support.models import redness_model
from support.pictures import texture

from edge.pictures import decode
from edge.scoring.model import PatchModel
from edge.scoring.rules import logit
from trainer.export.tracing import to_onnx

RED = [3, None, 9, None, 12, None, 6, None]
IMAGENET_MEAN, IMAGENET_STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


class Redness(torch.nn.Module):
    """Logits for (other, knotweed): 0, and the first channel's mean less the last's."""

    def __init__(self, channels_last=False, gain=1.0, ending=lambda logits: logits):
        super().__init__()
        self.channels_last, self.gain, self.ending = channels_last, gain, ending

    def forward(self, pictures):
        colour = pictures.mean(dim=(1, 2) if self.channels_last else (2, 3))
        red = (self.gain * (colour[:, 0] - colour[:, 2])).view(pictures.size(0), 1)
        return self.ending(torch.cat([red * 0, red], dim=1))


def export(path, network, shape, dynamic=None):
    onnx.save(to_onnx(network, {"x": torch.zeros(shape)}, ["y"], dynamic and {"x": dynamic}), path)
    return path


def adopt(tmp_path, classifier, *options, ok=True):
    data = red_set(tmp_path / "data", RED, species="Duizendknoop")
    return trainer("patches", "adopt", classifier, data, "--out", tmp_path / "m.onnx", *options, ok=ok)


EXPORTS = {
    "PyTorch, one picture at a time, logits": (
        (Redness(), (1, 3, 32, 48)),
        "--classes other,knotweed --normalise imagenet",
        lambda rgb: ((rgb / 255 - IMAGENET_MEAN) / IMAGENET_STD) @ [1, 0, -1],
    ),
    "Keras, any batch, softmax, BGR": (
        (Redness(True, -0.03, lambda x: x.softmax(1)), (2, 32, 48, 3), {0: "n"}),
        "--classes background,knotweed --normalise caffe",
        lambda rgb: 0.03 * ((rgb[..., 0] - 123.68) - (rgb[..., 2] - 103.939)),
    ),
    "any size, one sigmoid, its own mean": (
        (Redness(False, 1, lambda x: x[:, 1].sigmoid()), (4, 3, 8, 8), {2: "h", 3: "w"}),
        "--classes knotweed --normalise unit --mean 0.5 0 0 --std 0.25 1 0.5 --size 48x32",
        lambda rgb: (rgb[..., 0] / 255 - 0.5) / 0.25 - rgb[..., 2] / 255 / 0.5,
    ),
}


@pytest.mark.parametrize(("source", "options", "expected"), EXPORTS.values(), ids=EXPORTS)
def test_an_adopted_model_gives_the_classifiers_own_logits_calibrated(tmp_path, source, options, expected):
    adopt(tmp_path, export(tmp_path / "own.onnx", *source), *options.split())

    model = PatchModel.load(tmp_path / "m.onnx")
    picture = save(tmp_path / "new.jpg", texture(99, red_patch=5))
    colours = decode(picture).reshape(4, 32, 4, 48, 3).mean(axis=(1, 3)).reshape(16, 3)
    scale, shift = model.card.species[0].calibration
    scores = model.score(picture).scores[:, 0]
    assert model.card.species_names == ["knotweed"]
    assert logit(scores) == pytest.approx(scale * expected(colours) + shift, abs=0.01)
    assert np.flatnonzero(scores > 0.5).tolist() == [5]


@pytest.mark.parametrize(
    ("shape", "dynamic", "options", "message"),
    [
        ((1, 3, 32, 48), None, "--classes knotweed,other", "no better than chance"),
        ((1, 3, 32, 48), None, "--classes knotweed", "gives 2 values"),
        ((1, 3, 32, 48), None, "--classes other,knotweed --size 64x64", "only 48x32"),
        ((1, 3, 32, 48), None, "--classes other,knotweed --layout nhwc", "where its 3 colours are"),
        ((1, 3, 32, 48), {2: "h", 3: "w"}, "--classes other,knotweed", "--size"),
        ((32, 3, 32, 48), None, "--classes other,knotweed", "batches of 32"),
    ],
)
def test_a_wrong_description_is_named_and_writes_nothing(tmp_path, shape, dynamic, options, message):
    classifier = export(tmp_path / "own.onnx", Redness(), shape, dynamic)
    result = adopt(tmp_path, classifier, "--normalise", "unit", *options.split(), ok=False)
    assert message in result.stderr
    assert not (tmp_path / "m.onnx").exists()


def test_only_a_plain_onnx_classifier_is_adopted_and_never_overwritten(tmp_path):
    options = "--classes", "knotweed", "--normalise", "none"
    (tmp_path / "text.onnx").write_text("not a model")
    assert "not a whole ONNX file" in adopt(tmp_path, tmp_path / "text.onnx", *options, ok=False).stderr
    assert (
        "already has a card" in adopt(tmp_path, redness_model(tmp_path / "r.onnx"), *options, ok=False).stderr
    )
    assert "a new name" in adopt(tmp_path, tmp_path / "m.onnx", *options, ok=False).stderr
