"""`trainer patches adopt`"""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.progress import progress_bars
from edge.errors import UserError
from trainer.cli.cards import parse_size, print_card
from trainer.cli.sets import DataArgument, SpeciesOption, SynonymOption, parse_synonyms, warn_and_describe
from trainer.data.naming import is_negative
from trainer.data.sets import read_as
from trainer.outputs import check_model_name
from trainer.patches.adopt import Adoption
from trainer.patches.adopt import adopt as adopt_classifier
from trainer.patches.foreign import Layout, Pixelwise, load_classifier


class Normalisation(StrEnum):
    NONE = "none"
    UNIT = "unit"
    SYMMETRIC = "symmetric"
    IMAGENET = "imagenet"
    CAFFE = "caffe"


PRESETS = {
    Normalisation.NONE: Pixelwise(),
    Normalisation.UNIT: Pixelwise(deviation=(255,) * 3),
    Normalisation.SYMMETRIC: Pixelwise((127.5,) * 3, (127.5,) * 3),
    Normalisation.IMAGENET: Pixelwise((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    Normalisation.CAFFE: Pixelwise((103.939, 116.779, 123.68), bgr=True),
}
NORMALISE_HELP = (
    "What it expects. none: 0 to 255. unit: 0 to 1. symmetric: -1 to 1. imagenet: torchvision's mean and "
    "deviation. caffe: BGR less the mean, as Keras' ResNet50 and VGG."
)
Triple = tuple[float, float, float]


def adopt(
    classifier: Annotated[Path, typer.Argument(metavar="CLASSIFIER.onnx", help="From Keras or PyTorch.")],
    data: DataArgument,
    out: Annotated[Path, typer.Option(metavar="MODEL.onnx", help="The model file to write.")],
    classes: Annotated[
        str, typer.Option(metavar="A,B", help="Its outputs in order, such as other,knotweed.")
    ],
    normalise: Annotated[Normalisation, typer.Option(help=NORMALISE_HELP)],
    mean: Annotated[Triple, typer.Option(help="Then subtracted from each channel.")] = (0, 0, 0),
    std: Annotated[Triple, typer.Option(help="Then divides each channel.")] = (1, 1, 1),
    bgr: Annotated[bool, typer.Option("--bgr", help="It takes blue first, as OpenCV reads.")] = False,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="If the file does not fix it.")] = None,
    layout: Annotated[Layout | None, typer.Option(help="If the file does not show it.")] = None,
    recall: Annotated[
        float, typer.Option(min=0.5, max=0.999, help="The share of frames with a plant to flag.")
    ] = 0.9,
    species: SpeciesOption = None,
    synonym: SynonymOption = None,
) -> None:
    """Calibrate your own ONNX patch classifier on pictures that it was not trained on, for `edge` to run."""
    check_model_name(out)
    if out.resolve() == classifier.resolve():
        raise UserError(f"{out} is the classifier itself. Give --out a new name.")
    names = [name.strip() for name in classes.split(",")]
    wanted = [name for name in names if not is_negative(name)]
    if not wanted or not all(names) or len(set(wanted)) < len(wanted):
        raise UserError(f"--classes {classes!r} must name each output once, such as other,knotweed.")
    loaded = load_classifier(classifier, layout, parse_size(size) if size else None)
    pixelwise = _then(PRESETS[normalise], mean, std)
    sets = read_as(wanted, data, species, parse_synonyms(synonym))
    warn_and_describe(sets)
    job = Adoption(loaded, replace(pixelwise, bgr=bgr or pixelwise.bgr), names, sets, recall)
    with progress_bars() as progress:
        print_card(adopt_classifier(job, out, progress))
    print(f"Wrote {out}. Test it on another survey: trainer patches evaluate {out} DATA")


def _then(first: Pixelwise, mean: Triple, std: Triple) -> Pixelwise:
    if not min(std) > 0:
        raise UserError("--std must be three numbers above zero.")
    channels = list(zip(first.mean, first.deviation, mean, std, strict=True))
    return replace(
        first,
        mean=tuple(m + d * more for m, d, more, _ in channels),
        deviation=tuple(d * s for _, d, _, s in channels),
    )
