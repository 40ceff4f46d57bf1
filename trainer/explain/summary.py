"""The results of a comparison: a table, JSON, before-and-after pictures and the first pair of networks."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from edge.files import write_durably
from edge.pictures import Pixels
from trainer.classifier import BATCH, save_classifier
from trainer.explain.comparison import Experiment, Outcome, Pair
from trainer.explain.measures import HEADINGS, by_name, mean_measures
from trainer.explain.overlay import overlay
from trainer.report import write_report

PICTURES_SHOWN = 24


@dataclass(frozen=True)
class BeforeAndAfter:
    strip: Pixels
    label: str
    before: str
    after: str


def mean_and_spread(values: ArrayLike, sign: str = "") -> str:
    """The mean with the standard deviation, of the values that exist."""
    known = np.ma.masked_invalid(values).compressed()
    if not known.size:
        return "not measured"
    return f"{known.mean():{sign}.3f}" + (f" ± {known.std(ddof=1):.3f}" if known.size > 1 else "")


def summary_rows(pairs: Sequence[Pair]) -> list[list[str]]:
    """A header, and a row for each figure. The change is taken within each pair."""
    plain = np.array([pair.plain.figures for pair in pairs]).T
    tuned = np.array([pair.rrr.figures for pair in pairs]).T
    return [["", "Plain", "RRR", "Change"]] + [
        [heading, mean_and_spread(before), mean_and_spread(after), mean_and_spread(after - before, "+")]
        for heading, before, after in zip(("Accuracy", *HEADINGS), plain, tuned, strict=True)
    ]


def as_record(pairs: Sequence[Pair]) -> dict[str, object]:
    def arm(outcomes: list[Outcome]) -> dict[str, object]:
        return {
            "accuracy": np.mean([each.accuracy.value for each in outcomes]),
            **by_name(mean_measures([each.measures for each in outcomes])),
            "trials": [asdict(each.accuracy) | by_name(each.measures) for each in outcomes],
        }

    return {"plain": arm([pair.plain for pair in pairs]), "rrr": arm([pair.rrr for pair in pairs])}


def write_comparison(experiment: Experiment, pairs: Sequence[Pair], out: Path) -> None:
    first = pairs[0]
    save_classifier(first.plain.network, out / "plain.safetensors")
    save_classifier(first.rrr.network, out / "rrr.safetensors")
    write_durably(out / "results.json", json.dumps(as_record(pairs), indent=2).encode())
    labels = experiment.examples.labels
    write_report(
        "explain/summary.html",
        out / "index.html",
        experiment=experiment,
        epochs=experiment.recipe.steps * BATCH / len(first.trial.train),
        commonest=np.bincount(labels).max() / len(labels),
        rows=summary_rows(pairs),
        pairs=pairs,
        pictures=_before_and_after(experiment, first),
    )


def _before_and_after(experiment: Experiment, pair: Pair) -> list[BeforeAndAfter]:
    """Evenly spaced test pictures: none is chosen for how it looks."""
    test, classes = experiment.examples[pair.trial.test], experiment.classes
    shown = []
    for row in range(0, len(test), math.ceil(len(test) / PICTURES_SHOWN)):
        outcomes = pair.plain, pair.rrr
        overlays = [overlay(test.pictures[row], each.heat[row], test.useless[row]) for each in outcomes]
        answers = [classes[each.predicted[row]] for each in outcomes]
        shown.append(
            BeforeAndAfter(np.hstack([test.pictures[row], *overlays]), classes[test.labels[row]], *answers)
        )
    return shown
