"""`trainer rrr`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.progress import progress_bars
from edge.errors import UserError
from trainer.classifier import SMALL
from trainer.cli.sets import warn_and_describe
from trainer.data.labels import LabelledSet
from trainer.data.sets import read_classes
from trainer.explain.comparison import Experiment, Trial, compare, load_examples, plan_trials, trials_on_test
from trainer.explain.learning import DEFAULT_PENALTY, Recipe
from trainer.explain.masks import SOURCES_HELP, MaskSources
from trainer.explain.penalty import Form, Penalty
from trainer.explain.summary import as_record, summary_rows, write_comparison
from trainer.training import choose_device


def rrr(
    data: Annotated[Path, typer.Argument(help="A folder of pictures for each class.")],
    masks: Annotated[list[str], typer.Option("--masks", "--rrr", help=SOURCES_HELP)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")] = Path("rrr"),
    test: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Test on these, not on a fifth of DATA.")
    ] = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate in this many folds.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="Repeats: 3, or 1 with --folds.")] = None,
    backbone: Annotated[str, typer.Option(help=f"Any timm model, or '{SMALL}'.")] = Recipe.backbone,
    size: Annotated[int, typer.Option(min=32, max=1024, help="A picture's side, in pixels.")] = Recipe.size,
    steps: Annotated[int, typer.Option(min=1, help="Training steps of each network.")] = Recipe.steps,
    weight: Annotated[float, typer.Option(min=0, help="The penalty's weight.")] = DEFAULT_PENALTY.weight,
    form: Annotated[Form, typer.Option(help="The penalty's form.")] = DEFAULT_PENALTY.form,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Train a classifier with and without the RRR penalty, and compare accuracy and explanations."""
    recipe = Recipe(backbone, size, steps, device=choose_device(device).type)
    sets = [read_classes(folder) for folder in (data, test) if folder]
    warn_and_describe(sets)
    sources = MaskSources(masks, [data])
    trials = _trials(sets, seeds or (1 if folds else 3), folds)
    pictures = [picture for each in sets for picture in each.pictures]
    out.mkdir(parents=True, exist_ok=True)
    with progress_bars() as progress:
        examples = load_examples(pictures, sets[0].classes, sources, size, progress)
        experiment = Experiment(examples, sets[0].classes, trials, recipe, Penalty(weight, form))
        pairs = compare(experiment, progress)
    write_comparison(experiment, pairs, out)
    if as_json:
        print(json.dumps(as_record(pairs)))
        return
    for row in summary_rows(pairs):
        print("".join(f"{cell:<18}" for cell in row).rstrip())
    for pair in pairs:
        print(f"Seed {pair.trial.seed}: plain {pair.plain.accuracy}; RRR {pair.rrr.accuracy}")
    print(f"Open {out / 'index.html'}")


def _trials(sets: list[LabelledSet], seeds: int, folds: int | None) -> list[Trial]:
    training, *test = sets
    if not test:
        return plan_trials(training.pictures, seeds, folds)
    if folds:
        raise UserError("--folds tests on DATA itself, so it cannot go with --test. Leave one out.")
    return trials_on_test(training, test[0], seeds)
