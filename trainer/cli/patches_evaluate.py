"""`trainer patches evaluate`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from edge.cli.progress import progress_bars
from edge.scoring.model import PatchModel
from trainer.cli.sets import (
    DataArgument,
    ReportOption,
    SpeciesOption,
    SynonymOption,
    parse_synonyms,
    report_path,
    warn_and_describe,
)
from trainer.data.sets import read_as
from trainer.patches.evaluation.report import write_evaluation
from trainer.patches.evaluation.results import Evaluation, ModelResult
from trainer.patches.evaluation.trial import run_trial

_PRINTED = ("recall", "false-positive rate", "AUC", "false positives at 90% recall")


def evaluate(
    model: Annotated[Path, typer.Argument(metavar="MODEL.onnx", help="The model to measure.")],
    data: DataArgument,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    against: Annotated[
        Path | None, typer.Option(metavar="OLD.onnx", help="Another model to compare on the same pictures.")
    ] = None,
    species: SpeciesOption = None,
    synonym: SynonymOption = None,
    report: ReportOption = None,
) -> None:
    """Measure a model, as `edge` runs it, on labelled pictures that it has not seen."""
    page = report_path(report, f"{model.stem}-on-{data[0].resolve().name}")
    tested, other = PatchModel.load(model), PatchModel.load(against) if against else None
    scientific = {kind.scientific_name: kind.name for kind in tested.card.species if kind.scientific_name}
    sets = read_as(tested.card.species_names, data, species, scientific | parse_synonyms(synonym))
    warn_and_describe(sets)
    with progress_bars() as progress:
        trial = run_trial(tested, sets, other, progress)
    for each in trial.evaluation.left_out:
        print(f"Left out: {each.file} {each.text}.", file=sys.stderr)
    if as_json:
        print(trial.evaluation.model_dump_json(indent=2))
    else:
        _print_evaluation(trial.evaluation)
    write_evaluation(trial, page)
    print(f"The report is {page}", file=sys.stderr)


def _print_evaluation(evaluation: Evaluation) -> None:
    print(f"{evaluation.pictures} pictures in {evaluation.groups} groups. In brackets: 95% intervals.")
    if evaluation.simulated:
        print("SIMULATED scenes: these figures say nothing about real plants.")
    _print_model(evaluation)
    if evaluation.against:
        _print_model(evaluation.against)
    for change in evaluation.differences:
        if change.auc.value is not None:
            print(
                f"Change in {change.species}, {change.level}: AUC {change.auc}, "
                f"false-positive rate at 90% recall {change.false_positive_rate_at_90_recall}"
            )


def _print_model(result: ModelResult) -> None:
    for species in result.species:
        print(f"\n{result.model}: {species.name}")
        for name, level in (("frames", species.frames), ("patches", species.patches)):
            print(f"  {name}, at the frozen threshold of {level.threshold:.3g}")
            for row in _PRINTED:
                print(f"    {row:<31}{level.rows()[row]}")
        print(f"  {'stands found':<33}{species.stands_found}")
