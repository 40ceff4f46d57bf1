"""`trainer eclf`. Only `fit` imports torch."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from edge.cli.progress import progress_bars
from trainer.data.labels import LabelledSet
from trainer.data.naming import find_class
from trainer.eclf import explanation, pages, sheet
from trainer.eclf.boundary import SAMPLES
from trainer.eclf.model import EclfModel
from trainer.eclf.presets import PRESETS
from trainer.outputs import check_page_name

Data = Annotated[Path, Argument(help="A folder that holds a folder of pictures for each class.")]
Model = Annotated[Path, Argument(help="A model that `trainer eclf fit` wrote.")]
Page = Annotated[Path, Option(help="The HTML page to write.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def fit(
    data: Data,
    out: Annotated[Path, Option(help="The .onnx file to write.")],
    classes: Annotated[list[str] | None, Option("--class", help="Use only this class. Repeat it.")] = None,
    class_specific: Annotated[
        bool | None,
        Option("--class-specific/--shared", help="ECLF-CS, the default for two classes, or plain ECLF."),
    ] = None,
    edges: Annotated[
        bool, Option("--edges", help="Let the features redraw the edge, for classes that differ in it.")
    ] = False,
    preset: Annotated[Literal["default", "paper"], Option(help="`paper` takes a GPU hours.")] = "default",
    steps: Annotated[int | None, Option(min=1, help="Fit the preset's phases into this many steps.")] = None,
    remove_background: Annotated[
        bool, Option("--remove-background/--keep-background", help="Cut each leaf out with GrabCut.")
    ] = True,
    perceptual: Annotated[
        Literal["auto", "vgg16", "resnet18", "none"], Option(help="The perceptual loss's network.")
    ] = "auto",
    seed: Annotated[int, Option(min=0, help="Decides the split and the training.")] = 0,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Train a model. After an interruption, the same command carries on where it stopped."""
    from trainer.eclf import fitting
    from trainer.eclf.parts import divide

    recipe = PRESETS[preset].lasting(steps) if steps else PRESETS[preset]
    recipe = recipe.redrawing_edges() if edges else recipe
    source = _read(data)
    with progress_bars() as progress:
        parts = divide(source, classes or [], seed, progress)
        specific = len(parts.classes) == 2 if class_specific is None else class_specific
        settings = fitting.Settings(recipe, specific, remove_background, perceptual, seed, device)
        card = fitting.fit(parts, settings, out, progress)
    print(f"Wrote {out}: {card.method} for {', '.join(card.classes)}.")
    print(f"Trained on {card.training_pictures} pictures, with perceptual loss from {card.perceptual}.")
    print(f"Validation accuracy: {card.validation}")
    print(f"Test accuracy: {card.test}")
    print(
        f"From the non-classifiable features alone: {card.layout_test}; chance is {1 / len(card.classes):.1%}"
    )


def evaluate(model: Model, data: Data, as_json: AsJson = False) -> None:
    """Measure a model. Pictures that it was trained or validated on are left out."""
    from trainer.eclf import evaluation

    loaded = EclfModel(model)
    source = _read(data)
    with progress_bars() as progress:
        result = evaluation.evaluate(loaded, source, progress)
    by_class = dict(zip(loaded.card.classes, result.by_class, strict=True))
    if as_json:
        summary = {
            "accuracy": result.accuracy.value,
            "correct": result.accuracy.hits,
            "count": result.accuracy.total,
            "interval": result.accuracy.interval,
            "commonest_class_accuracy": result.commonest_class.value,
            "classes": loaded.card.classes,
            "confusion": result.confusion.tolist(),
            "left_out": {"seen": result.seen, "other_classes": result.other_classes},
        }
        print(json.dumps(summary, indent=2))
        return
    print(f"Accuracy: {result.accuracy}")
    for name, rate in by_class.items():
        print(f"  {name}: {rate}")
    print(f"Always naming the commonest class: {result.commonest_class}")
    print(f"Left out: {result.seen} pictures seen in fitting, {result.other_classes} of other classes.")


def explain(
    model: Model,
    picture: Annotated[Path, Argument(help="A photograph of one leaf.")],
    out: Page = Path("explanation.html"),
    against: Annotated[str | None, Option(help="The class to contrast; by default the runner-up.")] = None,
    top: Annotated[int, Option(min=1, help="How many features get a slider.")] = 5,
    samples: Annotated[int, Option(min=2_000, max=2_000_000, help="Samples round the leaf.")] = SAMPLES,
) -> None:
    """Diagnose one leaf, and redraw it with each deciding feature changed."""
    check_page_name(out)
    loaded = EclfModel(model)
    names = loaded.card.classes
    other = None if against is None else find_class(against, names)
    found = explanation.explain(loaded, next(loaded.read([picture])), other, samples)
    pages.write_explanation(loaded, found, picture, top, out)
    print(f"{picture}: {names[found.predicted]} ({found.probabilities[found.predicted]:.1%})")
    print(f"Features that decide against {names[found.against]}: {', '.join(map(str, found.ranking[:top]))}")
    print(f"The local linear model matches {found.boundary.agreement.value:.1%} of the samples.")
    print(f"Wrote {out}.")


def features(model: Model, data: Data, out: Page = Path("features.html")) -> None:
    """Show what each classifiable feature means over a whole set."""
    from trainer.eclf.evaluation import known_pictures

    check_page_name(out)
    loaded = EclfModel(model)
    source = _read(data)
    with progress_bars() as progress:
        meanings = sheet.meanings(loaded, known_pictures(loaded, source), progress)
    pages.write_sheet(loaded, meanings, source.name, out)
    print(f"Wrote {out}.")


def _read(data: Path) -> LabelledSet:
    from trainer.data.sets import read_classes  # its imports would double the time of `explain`

    source = read_classes(data)
    for problem in source.problems:
        print(f"Warning: {problem.file} {problem.text}.", file=sys.stderr)
    return source
