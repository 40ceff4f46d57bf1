"""A folder per class. Each picture holds its folder's class somewhere, and none of the others."""

from pathlib import Path

from trainer.data.labels import ABSENT, NEGATIVE_CLASS, SOMEWHERE, LabelledPicture, LabelledSet
from trainer.data.listing import SPLIT_FOLDERS, Listing

_NOT_CLASSES = (*SPLIT_FOLDERS, "images", "labels", "masks", "jpegimages")


def read_folders(listing: Listing) -> LabelledSet | None:
    classes = {path: name for path in listing.pictures if (name := _class_of(path, listing))}
    if not classes:
        return None
    species = tuple(sorted(set(classes.values())))
    labels = {own: {s: SOMEWHERE if s == own else ABSENT for s in species} for own in species}
    pictures = tuple(LabelledPicture(path, labels[name], class_name=name) for path, name in classes.items())
    return LabelledSet(listing.root, "a folder per class", species, pictures)


def _class_of(path: Path, listing: Listing) -> str | None:
    folders = listing.folders_of(path)
    if listing.root.resolve().name.lower() == NEGATIVE_CLASS:
        return NEGATIVE_CLASS
    if "dcim" in map(str.lower, folders):
        return None
    return next((name for name in folders if name.lower() not in _NOT_CLASSES), None)
