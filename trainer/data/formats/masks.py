"""`images/` beside `masks/` (non-zero on the plant), `vegetation/` (its classes), or both."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from trainer.data.formats.drawn import Drawings, Mark
from trainer.data.labels import LabelledSet
from trainer.data.listing import Listing
from trainer.data.regions import WHOLE_PICTURE, MaskFile, read_mask

_MASK_ENDINGS = ("_mask", "-mask")


def read_masks(listing: Listing) -> LabelledSet | None:
    """A set of masks names its species by folders inside `masks/`, or else by its own folder."""
    pictures = Listing(listing.root, _under(listing, "images"))
    masks, vegetation = _under(listing, "masks"), _under(listing, "vegetation")
    if not pictures.files or not (masks or vegetation):
        return None
    drawings = Drawings(pictures)
    covers = {path: mask for mask in vegetation if (path := _picture_of(mask, drawings))}
    species = _collect(masks, drawings)
    if not masks:
        for path in covers:
            drawings.add(path, [], None)
    found = drawings.finish("masks" if masks else "vegetation masks", species)
    covered = (replace(picture, vegetation=covers.get(picture.path)) for picture in found.pictures)
    return replace(found, pictures=tuple(covered))


def _under(listing: Listing, folder: str) -> tuple[Path, ...]:
    return tuple(p for p in listing.pictures if folder in map(str.lower, listing.folders_of(p)[:2]))


def _picture_of(mask: Path, drawings: Drawings) -> Path | None:
    name = mask.stem
    if name.lower().endswith(_MASK_ENDINGS) and not drawings.listing.picture_named(name, mask):
        name = name[: -len("_mask")]
    return drawings.find(name, mask)


def _collect(masks: tuple[Path, ...], drawings: Drawings) -> list[str]:
    species = set()
    with ThreadPoolExecutor() as pool:
        for mask, (size_wh, marked) in zip(masks, pool.map(_look_at, masks), strict=True):
            if path := _picture_of(mask, drawings):
                name = _species_of(mask, path, drawings.listing)
                species.add(name)
                marks = [Mark(name, WHOLE_PICTURE, (MaskFile(mask),))] if marked else []
                drawings.add(path, marks, size_wh)
    return sorted(species)


def _look_at(mask: Path) -> tuple[tuple[int, int], bool]:
    values = read_mask(mask)
    return (values.shape[1], values.shape[0]), bool(values.any())


def _species_of(mask: Path, picture: Path, listing: Listing) -> str:
    own = [name for name in listing.folders_of(mask) if name not in listing.folders_of(picture)]
    named = [name for name in own if name.lower() != "masks"]
    return named[0] if named else listing.root.resolve().name
