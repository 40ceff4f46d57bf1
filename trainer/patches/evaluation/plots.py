"""The report's plots. Each takes the models' figures by the name to show for them."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from sklearn.metrics import precision_recall_curve, roc_curve

from trainer.data.truth import NEGATIVE, POSITIVE, UNSURE
from trainer.patches.evaluation.measures import Judged, Measured, reliability
from trainer.patches.evaluation.metrics import has_both, known

_MODEL_COLOURS = ("#1b6b45", "#8a5fb0")
_TRUTH_COLOURS = {POSITIVE: "#c2410c", NEGATIVE: "#7fa88f", UNSURE: "#cfcfcf"}
_TRUTH_NAMES = {POSITIVE: "holds the plant", NEGATIVE: "empty", UNSURE: "unsure"}
_GUIDE = "#999999"


def curves(models: Mapping[str, Judged], level: str) -> Figure | None:
    """ROC, precision-recall and calibration, if there are both positives and negatives."""
    first = next(iter(models.values()))
    if not has_both(first.truth):
        return None
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    roc, precision, calibration = figure.subplots(1, 3)
    for (name, judged), colour in zip(models.items(), _MODEL_COLOURS, strict=False):
        scores, positive = known(judged.scores, judged.truth)
        counts = judged.confusion()
        roc.plot(*roc_curve(positive, scores)[:2], color=colour, label=name)
        roc.plot(counts.false_positive_rate.value, counts.recall.value, "o", color=colour)
        precisions, recalls, _ = precision_recall_curve(positive, scores)
        precision.plot(recalls, precisions, color=colour, drawstyle="steps-post")
        precision.plot(counts.recall.value, counts.precision.value, "o", color=colour)
        said, seen, sizes = reliability(judged)
        calibration.plot(said, seen, color=colour)
        calibration.scatter(said, seen, s=10 + 120 * np.sqrt(sizes / sizes.sum()), color=colour)
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], ":", color=_GUIDE)
    precision.axhline(known(first.scores, first.truth)[1].mean(), linestyle=":", color=_GUIDE)
    roc.legend(loc="lower right", frameon=False)
    _name(roc, f"{level}: ROC", "false-positive rate", "recall")
    _name(precision, f"{level}: precision and recall", "recall", "precision")
    _name(calibration, f"{level}: calibration", "score", "share that hold the plant")
    return figure


def bamboo(models: Mapping[str, Measured]) -> Figure:
    """Each frame's score as a bar in route order, so that stands show as clumps."""
    figure = Figure(figsize=(12, 0.6 + 2 * len(models)), layout="constrained")
    rows = figure.subplots(len(models), squeeze=False, sharex=True)[:, 0]
    for axes, (name, measured) in zip(rows, models.items(), strict=True):
        frames = measured.frames
        places = np.arange(1, len(frames.scores) + 1)
        width = np.clip(560 / len(places), 0.5, 14)
        for kind in (UNSURE, NEGATIVE, POSITIVE):
            shown = frames.truth == kind
            # From below zero, so that a frame scoring nothing still shows its truth.
            axes.vlines(places[shown], -0.04, frames.scores[shown], _TRUTH_COLOURS[kind], linewidth=width)
        axes.axhline(frames.threshold, linestyle="--", color="#1d2a22", linewidth=1)
        axes.set(ylim=(-0.04, 1.02), xlim=(0, len(places) + 1), ylabel="frame score")
        axes.set_title(name, loc="left", fontsize=10, parse_math=False)
    rows[-1].set_xlabel("frames in route order")
    key = [Patch(color=colour, label=_TRUTH_NAMES[kind]) for kind, colour in _TRUTH_COLOURS.items()]
    figure.legend(handles=key, loc="outside lower right", ncols=3, frameon=False)
    return figure


def _name(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set(title=title, xlabel=x, ylabel=y, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.spines[["top", "right"]].set_visible(False)
