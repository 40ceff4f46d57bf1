"""From labelled sets to a model file: split, train, quantise, check, calibrate, write."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import onnx
import torch

from edge.errors import UserError
from edge.files import checksum, file_checksum, make_folder
from edge.modelfile import open_model
from edge.progress import Progress, silent
from edge.scoring.card import PatchCard
from edge.scoring.rules import sigmoid
from trainer.data.labels import LabelledPicture, LabelledSet
from trainer.data.sets import all_species
from trainer.data.splits import Split
from trainer.data.truth import truth
from trainer.export.calibrated import with_scores
from trainer.export.modelfile import write_model
from trainer.outputs import check_model_name
from trainer.patches.calibration import calibrate
from trainer.patches.describe import Validation, draft_card, finish_card
from trainer.patches.export import Exporter, spread
from trainer.patches.frames import choose_patch_size
from trainer.patches.learning import Lesson, Reasons, learn
from trainer.patches.network import (
    Architecture,
    PatchNetwork,
    load_network,
    save_network,
    takes_any_size,
    weights_path,
)
from trainer.patches.recipe import DEFAULT_BACKBONE, Recipe
from trainer.patches.stages.add import add_stages
from trainer.patches.stages.kinds import Stage
from trainer.patches.validation_split import validation_split
from trainer.training import Checkpoint

INT8_AUC_LOSS = 0.01
PYTORCH_PICTURES = 6


@dataclass(frozen=True)
class Job:
    sets: Sequence[LabelledSet]
    out: Path
    recipe: Recipe = field(default_factory=Recipe)
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    start: Path | None = None
    """An earlier model, whose weights and patch size this fit starts from."""
    reasons: Reasons | None = None
    stages: Sequence[Stage] = ()

    @property
    def checkpoint_path(self) -> Path:
        return self.out.with_suffix(".checkpoint")


def fit(job: Job, progress: Progress = silent) -> PatchCard:
    """Write the model and its fp32 weights. Run again after an interruption, it resumes."""
    check_model_name(job.out)
    make_folder(job.out.parent)  # before any training is spent
    earlier = open_model(job.start, PatchCard).card if job.start else None
    parts = validation_split(job.sets, job.recipe, earlier, progress)
    torch.manual_seed(job.recipe.seed)
    network = build_network(job, parts.train)
    card = draft_card(job.out.stem, network.architecture, job.sets, parts, earlier)
    checkpoint = Checkpoint(job.checkpoint_path, _identity(job, card.seen))
    learn(network, Lesson(parts.train, job.recipe, job.device, job.reasons), progress, checkpoint)

    # On the CPU, since a GPU's TF32 arithmetic is too rough to check an export against.
    exporter = Exporter(network.cpu(), card, progress)
    exporter.fit_embedding(parts.train)
    graph, validation = _checked_graph(exporter, parts)
    species = [
        calibrate(validation.logits[..., n], validation.truths[n], name, job.recipe.recall)
        for n, name in enumerate(network.architecture.species)
    ]
    tuning = [*card.tuning, *([job.reasons.note] if job.reasons else [])]
    card = card.model_copy(update={"species": species, "recall": job.recipe.recall, "tuning": tuning})
    card = finish_card(card, validation)
    write_model(with_scores(graph, species), card, job.out)
    save_network(network, job.out)
    if job.stages:
        add_stages(job.out, parts, job.stages, job.recipe.recall, progress)
        card = open_model(job.out, PatchCard).card
    job.checkpoint_path.unlink()
    return card


def build_network(job: Job, training: Sequence[LabelledPicture]) -> PatchNetwork:
    recipe, species = job.recipe, all_species(job.sets)
    if job.start:
        return _continuing(load_network(job.start), species, recipe)
    architecture = Architecture(
        backbone=recipe.backbone,
        species=species,
        patch_size=recipe.patch_size or choose_patch_size(training),
        half_detail=recipe.half_detail,
        joined=recipe.joined and takes_any_size(recipe.backbone),
        vegetation=recipe.vegetation and any(picture.vegetation for picture in training),
    )
    return PatchNetwork(architecture, recipe.pretrained)


def _continuing(earlier: PatchNetwork, species: tuple[str, ...], recipe: Recipe) -> PatchNetwork:
    """The earlier network with a head for these species. One that it knew keeps its weights."""
    before = earlier.architecture
    if recipe.backbone not in (DEFAULT_BACKBONE, before.backbone):
        raise UserError(f"The earlier model's backbone is {before.backbone}. Leave out --backbone or --from.")
    architecture = replace(
        before,
        species=species,
        patch_size=recipe.patch_size or before.patch_size,
        half_detail=recipe.half_detail or before.half_detail,
    )
    network = PatchNetwork(architecture, pretrained=False)
    weights = earlier.state_dict()
    known = {name.casefold(): row for row, name in enumerate(before.species)}
    for key, fresh in network.head.state_dict(prefix="head.").items():
        rows = [
            weights[key][known[name.casefold()]] if name.casefold() in known else fresh[n]
            for n, name in enumerate(species)
        ]
        weights[key] = torch.stack(rows)
    network.load_state_dict(weights)
    return network


def _identity(job: Job, seen: Sequence[str]) -> str:
    """Changes with the pictures, their labels and the settings."""
    start = job.start and file_checksum(weights_path(job.start))
    return checksum(repr((job.sets, seen, job.recipe, start, job.reasons and job.reasons.note)).encode())


def _checked_graph(exporter: Exporter, parts: Split) -> tuple[onnx.ModelProto, Validation]:
    """The int8 graph, or the fp32 one for a network that int8 would harm."""
    fp32 = exporter.fp32()
    sample = spread(parts.held_out, PYTORCH_PICTURES)
    exported, trained = exporter.graph_logits([fp32], sample)[0], exporter.torch_logits(sample)
    if not np.allclose(sigmoid(exported), sigmoid(trained), atol=0.01):
        raise UserError("This backbone gives other scores in ONNX than in PyTorch. Choose another one.")
    int8 = exporter.int8(fp32, parts.train)
    int8_logits, fp32_logits = exporter.graph_logits([int8, fp32], parts.held_out)
    names = exporter.network.architecture.species
    truths = [[truth(picture.label(name)) for picture in parts.held_out] for name in names]
    validation = Validation(int8_logits, fp32_logits, truths, quantised=True)
    if validation.auc_loss <= INT8_AUC_LOSS:
        return int8, validation
    return fp32, replace(validation, logits=fp32_logits, quantised=False)
