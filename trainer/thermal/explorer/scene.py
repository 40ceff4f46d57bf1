"""What the explorer keeps of one pair, so that moving a control reads almost nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.pictures import Pixels
from edge.spectral.cube import Cube
from edge.spectral.drawing import composite
from edge.spectral.mask import MaskRule, Plane, read_ndblue, threshold_mask
from trainer.thermal.manifest import Entry
from trainer.thermal.pairs import Pair, join, open_crop
from trainer.thermal.pictures import read_thermal
from trainer.thermal.registration import PointPair
from trainer.thermal.samples import Indices, Spectra, read_spectra

CURVE_PIXELS = 12_000
SAMPLE_THRESHOLD = 0.1


@dataclass(frozen=True)
class Scene:
    entry: Entry
    cube: Cube
    thermal: Plane
    composite: Pixels
    ndblue: Plane
    position: Indices  # of a sample of pixels, for the correlation curve
    spectra: Spectra

    def pair(self, points: Sequence[PointPair] | None) -> Pair:
        return join(self.entry, self.cube, self.thermal, points)


def load_scene(entry: Entry) -> Scene:
    cube = open_crop(entry)
    ndblue = read_ndblue(cube, MaskRule().on_bands(cube.wavelengths_nm))
    # Drawn from the widest useful mask, so that a small plant in a wide frame is well sampled.
    position = np.flatnonzero(threshold_mask(ndblue, SAMPLE_THRESHOLD))
    if len(position) > CURVE_PIXELS:
        position = np.sort(np.random.default_rng(0).choice(position, CURVE_PIXELS, replace=False))
    spectra = np.nan_to_num(read_spectra(cube, position, cube.wavelengths_nm, [1])[:, 0])
    return Scene(
        entry, cube, read_thermal(entry.thermal, entry.scale), composite(cube), ndblue, position, spectra
    )
