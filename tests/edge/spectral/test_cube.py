import numpy as np
import pytest
from scipy.ndimage import uniform_filter
from support.cubes import NM, write_envi

from edge.errors import UserError
from edge.spectral import cube as cubes
from edge.spectral.cube import Box, box_mean
from edge.spectral.opening import open_cube

VALUES = np.random.default_rng(0).random((30, 9, len(NM)), np.float32)


@pytest.fixture
def cube(tmp_path):
    return open_cube(write_envi(tmp_path / "pot.hdr", VALUES))


@pytest.mark.parametrize("size", [1, 3, 5])
def test_strips_of_a_crop_smooth_as_the_whole_crop_would(cube, monkeypatch, size):
    monkeypatch.setattr(cubes, "STRIP_VALUES", 1)
    strips = list(cube.cropped(Box(2, 3, 6, 25)).strips(NM[[4, 1]], size))
    expected = uniform_filter(VALUES[3:28, 2:8, [4, 1]], (size, size, 1), mode="nearest")
    assert len(strips) == 4
    found = np.concatenate([strip.planes(size) for strip in strips], axis=1)
    np.testing.assert_allclose(found.transpose(1, 2, 0), expected, atol=1e-6)


def test_smoothing_leaves_a_dead_pixel_out():
    planes = np.full((1, 5, 5), 0.5, np.float32)
    planes[0, 2, 2] = np.nan
    np.testing.assert_allclose(box_mean(planes, 3), 0.5)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_wavelength_between_two_bands_is_interpolated(tmp_path, order):
    cube = open_cube(write_envi(tmp_path / "pot.hdr", VALUES[:, :, order], NM[order]))
    expected = 0.75 * VALUES[:, :, 1] + 0.25 * VALUES[:, :, 2]
    np.testing.assert_allclose(cube.read(np.array([452.5]))[0], expected, atol=1e-6)


def test_missing_wavelengths_are_refused_by_name(cube):
    with pytest.raises(UserError, match=r"no band at 420, 970 nm.*440 to 890 nm"):
        cube.read(np.array([420.0, 600.0, 892.0, 970.0]))


def test_a_band_marked_bad_counts_as_missing(tmp_path):
    marks = ", ".join("0" if nm == 600 else "1" for nm in NM)
    with pytest.raises(UserError, match="no band at 600 nm"):
        open_cube(write_envi(tmp_path / "pot.hdr", VALUES, bbl=f"{{{marks}}}")).read(np.array([600.0]))


def test_a_box_outside_the_cube_is_refused(cube):
    with pytest.raises(UserError, match="9 wide and 30 high"):
        cube.cropped(Box(5, 0, 5, 5))
