"""Which pictures a fit keeps out of training, to set its thresholds on."""

from collections.abc import Sequence

from edge.errors import UserError
from edge.progress import Progress
from edge.scoring.card import PatchCard
from trainer.data.fingerprints import fingerprints
from trainer.data.labels import LabelledPicture, LabelledSet
from trainer.data.sets import all_pictures, all_species
from trainer.data.splits import Split, split
from trainer.data.truth import NEGATIVE, POSITIVE, truth
from trainer.patches.recipe import Recipe

VALIDATION_PICTURES = 1000


def validation_split(
    sets: Sequence[LabelledSet], recipe: Recipe, earlier: PatchCard | None, progress: Progress
) -> Split:
    labelled = all_pictures(sets)
    share = min(recipe.validation_share, VALIDATION_PICTURES / len(labelled))
    parts = split(labelled, share, recipe.seed, progress)
    if earlier:
        parts = _as_before(parts, earlier)
    for name in all_species(sets):
        _check_side(parts.train, name, "train on")
        _check_side(parts.held_out, name, "set a threshold on")
    return parts


def _as_before(parts: Split, earlier: PatchCard) -> Split:
    """Pictures that an earlier fit saw stay on their side: a threshold set on learnt ones is too high."""
    validated = set(earlier.validated)
    was_held = {seen: seen in validated for seen in earlier.seen}
    sides: dict[bool, list[LabelledPicture]] = {False: [], True: []}
    for held, side in ((False, parts.train), (True, parts.held_out)):
        for picture, fingerprint in zip(side, fingerprints([each.path for each in side]), strict=True):
            sides[was_held.get(fingerprint, held)].append(picture)
    return Split(train=tuple(sides[False]), held_out=tuple(sides[True]))


def _check_side(side: Sequence[LabelledPicture], name: str, purpose: str) -> None:
    labels = [picture.label(name) for picture in side]
    if not any(label.present and truth(label).frame == POSITIVE for label in labels):
        raise UserError(
            f"No picture of {name} is left to {purpose}, once each place or run is kept on one "
            "side of the split. Add pictures of it from other places, or leave the species out."
        )
    if not any(NEGATIVE in truth(label).patches for label in labels):
        raise UserError(
            f"No picture or patch without {name} is left to {purpose}. "
            "Add pictures of other plants and empty verges, in a folder called 'other'."
        )
