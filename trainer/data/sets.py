"""Reading a folder of labelled pictures, whatever its format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from edge.errors import UserError
from trainer.data.formats.coco import read_coco
from trainer.data.formats.folders import read_folders
from trainer.data.formats.masks import read_masks
from trainer.data.groups import runs
from trainer.data.labels import LabelledPicture, LabelledSet
from trainer.data.listing import Listing, list_set
from trainer.data.naming import as_species, free_of, name_key, with_synonyms
from trainer.data.settings import read_settings

# Tried in order; a reader gives None for a folder that is not in its format.
READERS: tuple[Callable[[Listing], LabelledSet | None], ...] = (
    read_coco,
    read_masks,
    read_folders,
)


def read_set(
    path: Path, species: str | None = None, synonyms: Mapping[str, str] | None = None
) -> LabelledSet:
    """One set. `species` names the one species of a set whose own label is missing or obscure."""
    found = _read_any_format(path)
    settings = read_settings(path)
    found = with_synonyms(found, settings.synonyms | dict(synonyms or {}))
    if name := settings.species or species:
        found = as_species(found, name)
    groups = runs([picture.path for picture in found.pictures])
    pictures = tuple(
        replace(picture, set_name=found.name, group=picture.group or groups[picture.path])
        for picture in found.pictures
    )
    if settings.unboxed == "unknown":
        pictures = tuple(map(_unboxed_unknown, pictures))
    return replace(found, pictures=pictures, credit=settings.credit or found.credit)


def read_sets(
    paths: Sequence[Path], species: str | None = None, synonyms: Mapping[str, str] | None = None
) -> list[LabelledSet]:
    """Several sets, with one spelling for each species."""
    sets = [read_set(path, species, synonyms) for path in paths]
    spellings = {name: name for name in reversed(all_species(sets))}
    sets = [with_synonyms(each, spellings) for each in sets]
    names = all_species(sets)
    if not names:
        raise UserError("These sets label no species. Name one with --species, or add a set.")
    if species and name_key(species) not in map(name_key, names):
        raise UserError(
            f"No set labels {species!r}; they label {', '.join(names)}. "
            "Give --species one of these, or leave it out."
        )
    return [free_of(each, names) if each.classes and not each.species else each for each in sets]


def read_classes(path: Path) -> LabelledSet:
    """A folder per class as a plain classification set: see `classes` and `class_name`."""
    found = read_set(path)
    if len(found.classes) < 2:
        raise UserError(f"{path} needs a folder of pictures for each of two or more classes.")
    return found


def all_species(sets: Sequence[LabelledSet]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for each in sets for name in each.species))


def all_pictures(sets: Sequence[LabelledSet]) -> list[LabelledPicture]:
    return [picture for each in sets for picture in each.pictures]


def _read_any_format(path: Path) -> LabelledSet:
    if not path.is_dir():
        raise UserError(f"{path} is not a folder. Give the folder that holds pictures and labels.")
    listing = list_set(path)
    found = next(filter(None, (read(listing) for read in READERS)), None)
    if found is None:
        raise UserError(
            f"{path} holds no labelled pictures. It needs pictures with COCO, YOLO, VOC or CSV "
            "labels, images/ beside masks/, a folder per class, or a reviewed survey."
        )
    if not found.pictures:
        causes = "".join(f" {each.file} {each.text}." for each in found.problems[:3])
        raise UserError(f"No picture in {path} has usable labels.{causes} Mend them and retry.")
    return found


def _unboxed_unknown(picture: LabelledPicture) -> LabelledPicture:
    labels = {name: replace(label, complete=False) for name, label in picture.labels.items()}
    return replace(picture, labels=labels)
