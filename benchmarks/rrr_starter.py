"""Tunes the starter model with RRR, and compares that with as many plain steps on unseen pictures.

    python -m benchmarks.rrr_starter measure --folds 0 1 --results DIR
    python -m benchmarks.rrr_starter build --results DIR

`build` writes models/starter-rrr.onnx from the shipped starter, with the figures in DIR on its card.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks import starter
from benchmarks.frames import DATA
from benchmarks.outcome import Outcome, only
from edge.modelfile import shipped_model
from edge.pictures import encode, resize
from edge.scoring.model import PatchModel
from trainer.data.regions import paint
from trainer.data.sets import all_pictures
from trainer.data.splits import folds
from trainer.explain.gradcam import grad_cam
from trainer.explain.measures import by_name, mean_measures, measure
from trainer.explain.penalty import Penalty
from trainer.patches.fit import Job, fit
from trainer.patches.learning import Reasons
from trainer.patches.network import load_network, weights_path
from trainer.training import choose_device

TUNING = replace(starter.RECIPE, steps=400)
BONNET_SHARE = 0.1  # of a frame's height, at the bottom


def reasons(scratch: Path) -> Reasons:
    bonnet = np.zeros((100, 100), np.uint8)
    bonnet[-round(100 * BONNET_SHARE) :] = 255
    (scratch / "bonnet.png").write_bytes(encode(bonnet, ".png"))
    return Reasons.named(["boxes", f"{DATA / 'tracks'}={scratch / 'bonnet.png'}"], [], Penalty())


def heat_figures(path: Path, pictures) -> str:
    """The file's heat against the boxes, and against Grad-CAM of the fp32 network."""
    model, network = PatchModel.load(path), load_network(path)
    rows, correlations = [], []
    for picture in pictures:
        if boxes := picture.label(starter.SPECIES).plants:
            heat, frame = model.heat(picture.path)[0], model.frame(picture.path)
            rows.append(measure(heat, ~paint(boxes, (256, 256))))
            halved = resize(frame, (frame.shape[1] // 2, frame.shape[0] // 2))
            with torch.no_grad():
                maps = network.features(torch.from_numpy(halved).permute(2, 0, 1)[None].float())
            reference = grad_cam(network.head, maps, torch.tensor([0]))
            correlations.append(np.corrcoef(heat.ravel(), reference.ravel())[0, 1])
    return (
        f"{len(rows)} boxed pictures: {by_name(mean_measures(rows).round(3))}; correlation with Grad-CAM "
        f"{np.mean(correlations):.3f}, lowest {np.min(correlations):.3f}"
    )


def compare(fold: int, results: Path, scratch: Path) -> None:
    sets = starter.starter_sets()
    part = folds(all_pictures(sets), starter.FOLDS)[fold]
    first = Job(only(sets, part.train), scratch / "starter.onnx", starter.RECIPE, choose_device())
    longer = replace(first, out=scratch / "longer.onnx", recipe=TUNING, start=first.out)
    for job in first, replace(longer, out=scratch / "rrr.onnx", reasons=reasons(scratch)), longer:
        fit(job)
        rates = starter.rates(Outcome.of_model(job.out, part.held_out))
        counts = {name: (rate.hits, rate.total) for name, rate in rates.items()}
        (results / f"{job.out.stem}-{fold}.json").write_text(json.dumps(counts))
        print(f"fold {fold}, {job.out.stem}: {heat_figures(job.out, part.held_out)}", flush=True)


def build(results: Path, scratch: Path) -> None:
    sets, out = starter.starter_sets(), shipped_model("starter-rrr")
    fit(Job(sets, out, TUNING, choose_device(), shipped_model("starter"), reasons(scratch)))
    starter.describe(out, starter.pooled("rrr", results))
    print(heat_figures(out, all_pictures(sets)))
    weights_path(out).unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["measure", "build"])
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--folds", nargs="*", type=int, default=range(starter.FOLDS))
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        if options.action == "build":
            build(options.results, Path(scratch))
            return
        for fold in options.folds:
            compare(fold, options.results, Path(scratch))
    for row in ("starter", "longer", "rrr"):
        for name, rate in starter.pooled(row, options.results).items():
            print(f"{row}, {name}: {rate}")


if __name__ == "__main__":
    main()
