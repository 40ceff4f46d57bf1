"""A predicted temperature map on disk, as NAME.tif and NAME.png."""

from pathlib import Path

from PIL import Image
from PIL.ExifTags import Base

from edge.errors import UserError
from edge.files import replacing, write_durably
from edge.pictures import BadPictureError, encode, open_header
from edge.spectral.drawing import temperature_map
from edge.spectral.mask import Plane

CAPTION = "Predicted leaf temperature, degrees C"


def write_maps(celsius: Plane, folder: Path, name: str, simulated: bool) -> None:
    tiff, png = folder / f"{name}.tif", folder / f"{name}.png"
    # A measured thermal picture or a camera's preview often has the cube's name too.
    if (tiff.exists() or png.exists()) and not _is_map(tiff):
        taken = tiff if tiff.exists() else png
        raise UserError(f"{taken} is not an earlier map, so it is not replaced. Give another --out.")
    caption = f"{CAPTION} (model fitted on SIMULATED plants)" if simulated else CAPTION
    with replacing(tiff) as partial:
        Image.fromarray(celsius).save(partial, description=caption)
    write_durably(png, encode(temperature_map(celsius, caption), ".png"))


def _is_map(tiff: Path) -> bool:
    try:
        with open_header(tiff) as picture:
            return str(picture.getexif().get(Base.ImageDescription)).startswith(CAPTION)
    except (BadPictureError, FileNotFoundError):
        return False
