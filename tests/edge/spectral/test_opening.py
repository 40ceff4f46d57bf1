import numpy as np
import pytest
from support.cubes import NM, read_all, write_envi

from edge.errors import UserError
from edge.spectral.opening import Companions, open_cube, open_stored

VALUES = np.random.default_rng(0).integers(0, 100, (6, 5, len(NM))) / 100


def write_counts(folder, **white_keys):
    """As a Specim IQ leaves them, with a lamp that is brighter to the right."""
    white = (100 + 100 * np.arange(10, 15)[None, :, None] + np.zeros((1, 5, len(NM)))).astype("u2")
    write_envi(folder / "WHITEREF_042.hdr", white, **white_keys)
    write_envi(folder / "DARKREF_042.hdr", np.full_like(white, 100))
    return write_envi(folder / "042.hdr", np.rint(100 + VALUES * (white - 100)).astype("u2"), tint=20)


def test_a_specim_folder_is_calibrated_by_its_own_references(tmp_path):
    write_counts(tmp_path / "capture")
    np.testing.assert_allclose(read_all(open_cube(tmp_path)), VALUES, atol=1e-6)


def test_a_specim_folder_gives_the_cameras_reflectance_if_it_has_any(tmp_path):
    write_counts(tmp_path / "capture")
    write_envi(tmp_path / "results/REFLECTANCE_042.hdr", VALUES / 2, suffix=".dat")
    np.testing.assert_allclose(read_all(open_cube(tmp_path)), VALUES / 2, atol=1e-6)


def test_a_white_reference_with_half_the_exposure_is_scaled(tmp_path):
    np.testing.assert_allclose(read_all(open_cube(write_counts(tmp_path, tint=10))), VALUES / 2, atol=1e-6)


def test_a_folder_of_several_cubes_is_no_capture(tmp_path):
    for name in ("a.hdr", "b.hdr"):
        write_envi(tmp_path / name, VALUES)
    with pytest.raises(UserError, match="holds 2 cubes"):
        open_cube(tmp_path)


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_raw_counts_without_references_are_refused(tmp_path, dtype):
    with pytest.raises(UserError, match=r"raw counts.*no white and dark references"):
        open_cube(write_envi(tmp_path / "pot.hdr", (VALUES * 4000).astype(dtype)))


def test_wrong_references_are_refused_by_cause(tmp_path):
    counts = write_counts(tmp_path).rename(tmp_path / "042.raw.hdr")
    white, dark = (tmp_path / "WHITEREF_042.hdr").rename(tmp_path / "w.hdr"), tmp_path / "DARKREF_042.hdr"
    (tmp_path / "WHITEREF_042.raw").rename(tmp_path / "w.raw")
    binned = write_envi(tmp_path / "binned.hdr", np.full((1, 5, 23), 900, "u2"), NM[::2])
    for cube, companions, cause in [
        (counts, Companions(), "lacks its white reference"),
        (counts, Companions(dark, white), "swapped"),
        (counts, Companions(binned, dark), "other bands"),
        (write_envi(tmp_path / "done.hdr", VALUES), Companions(white, dark), "Only one of"),
    ]:
        with pytest.raises(UserError, match=cause):
            open_cube(cube, companions)


@pytest.mark.parametrize(("name", "mean"), [("kernel", 601.544), ("white", 1444.040), ("dark", 15.805)])
def test_corn_counts(shared, name, mean):
    cube = open_stored(shared / f"spectral/envi/corn/{name}.hdr")
    assert (cube.values().shape, cube.layout.dtype) == ((31, 43, 580), "<u2")
    assert cube.wavelengths_nm[[0, -1]] == pytest.approx([366.551, 1048.421])
    assert cube.values().mean() == pytest.approx(mean, abs=5e-4)


def test_corn_reflectance_uses_references_averaged_over_rows(shared):
    kernel, white, dark = (shared / f"spectral/envi/corn/{name}.raw" for name in ("kernel", "white", "dark"))
    assert open_stored(kernel).values()[15, 21, 300] == 2478
    assert np.count_nonzero(open_stored(white).values() <= open_stored(dark).values()) == 1539
    reflectance = read_all(open_cube(kernel, Companions(white, dark)))
    assert reflectance.mean(dtype=float) == pytest.approx(0.3710, abs=5e-5)
    assert reflectance[15, 21, 300] == pytest.approx(0.8564, abs=5e-5)


@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_takes_the_wavelengths_beside_it(tmp_path, order):
    np.save(tmp_path / "pot.npy", np.asarray(VALUES, order=order))
    np.save(tmp_path / "wavelengths.npy", NM)
    np.testing.assert_allclose(read_all(open_cube(tmp_path / "pot.npy")), VALUES, atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "440.5\n450.5\n460.5\n",
        "\ufeffnm\r\n440,5\r\n450,5\r\n460,5",
        "0.4405, 0.4505, 0.4605",
        "440,5;450,5;460,5",
        "band,nm,fwhm\n0,440.5,7\n1,450.5,7\n2,460.5,7",
    ],
)
def test_a_wavelength_list_may_be_text(tmp_path, text):
    np.save(tmp_path / "pot.npy", VALUES[:, :, :3])
    (tmp_path / "bands.csv").write_text(text, encoding="utf-8")
    cube = open_cube(tmp_path / "pot.npy", Companions(wavelengths=tmp_path / "bands.csv"))
    assert cube.wavelengths_nm == pytest.approx([440.5, 450.5, 460.5])


@pytest.mark.parametrize(
    ("array", "nm", "cause"),
    [
        (VALUES, None, "no wavelengths"),
        (VALUES, NM[:-1], "45 wavelengths for the 46 bands"),
        (VALUES[0], NM, "rows x columns x bands"),
        (VALUES.astype(object), NM, "not a NumPy array of numbers"),
    ],
)
def test_a_bad_npy_is_refused_by_cause(tmp_path, array, nm, cause):
    np.save(tmp_path / "pot.npy", array)
    if nm is not None:
        np.save(tmp_path / "wave.npy", nm)
    with pytest.raises(UserError, match=cause):
        open_cube(tmp_path / "pot.npy")


@pytest.mark.parametrize("kept_bytes", [0, 40, 1000])
def test_a_cut_npy_is_refused(tmp_path, kept_bytes):
    np.save(tmp_path / "pot.npy", VALUES)
    (tmp_path / "pot.npy").write_bytes((tmp_path / "pot.npy").read_bytes()[:kept_bytes])
    with pytest.raises(UserError, match="cut short"):
        open_cube(tmp_path / "pot.npy")
