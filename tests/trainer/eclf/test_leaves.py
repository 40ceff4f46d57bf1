import cv2
import numpy as np
import pytest
from PIL import Image

from trainer.eclf.leaves import Framing


@pytest.fixture
def round_leaf(tmp_path):
    picture = np.random.default_rng(0).integers(165, 175, (200, 300, 3), np.uint8)
    cv2.circle(picture, (210, 80), 50, (60, 140, 50), -1)
    Image.fromarray(picture).save(tmp_path / "leaf.png")
    return tmp_path / "leaf.png"


def test_an_off_centre_leaf_is_cut_out_and_fills_the_square(round_leaf):
    for view in Framing(size=64).views(round_leaf):
        assert view[32, 32].tolist() == [60, 140, 50, 255]
        assert not view[:4, :4].any()
        assert view[..., 3].mean() / 255 == pytest.approx(np.pi / 4 * 0.96**2, abs=0.06)


def test_the_same_pixels_in_another_format_give_the_same_views(round_leaf):
    Image.open(round_leaf).save(round_leaf.with_suffix(".bmp"))
    framing = Framing(size=32)
    np.testing.assert_array_equal(framing.views(round_leaf), framing.views(round_leaf.with_suffix(".bmp")))


def test_the_background_can_be_kept(round_leaf):
    view = Framing(size=64, remove_background=False).views(round_leaf)[0]
    assert np.median(view[view[..., 3] == 255][:, :3], axis=0) == pytest.approx([170] * 3, abs=4)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (64, 64)])
def test_a_blank_picture_of_any_shape_gives_views(tmp_path, shape):
    Image.new("L", shape).save(tmp_path / "blank.png")
    assert Framing(size=32).views(tmp_path / "blank.png").shape == (3, 32, 32, 4)
