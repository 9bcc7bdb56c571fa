import numpy as np
import pytest
from PIL import Image

from pcb_boards.crops import crop, scale_box

PIXELS = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


def resized(pixels, size=64):
    return np.asarray(Image.fromarray(pixels).resize((size, size), Image.BILINEAR))


@pytest.mark.parametrize("box", [(0, 0, 160, 120), (10, 20, 74, 84), (5, 7, 6, 8), (100, 3, 160, 30)])
def test_a_crop_is_pillows_cut_and_bilinear_resize(box):
    expected = Image.fromarray(PIXELS).crop(box).resize((64, 64), Image.BILINEAR)
    assert np.array_equal(crop(PIXELS, box), expected)


@pytest.mark.parametrize("box", [(-9, -4, 30, 30), (140, 100, 175, 133), (-20, -20, 180, 140), (170, 130, 180, 140)])
def test_a_box_past_the_picture_repeats_its_edge(box):
    padded = np.pad(PIXELS, ((20, 20), (20, 20), (0, 0)), "edge")
    x0, y0, x1, y1 = (edge + 20 for edge in box)
    assert np.array_equal(crop(PIXELS, box, 32), resized(padded[y0:y1, x0:x1], 32))


@pytest.mark.parametrize(
    ("box", "whole"), [((9.6, 20.2, 40.4, 50.7), (10, 20, 40, 51)), ((9.8, 20.1, 10.2, 20.3), (10, 20, 11, 21))]
)
def test_a_fractional_box_takes_the_nearest_pixels_and_at_least_one(box, whole):
    assert np.array_equal(crop(PIXELS, box), crop(PIXELS, whole))


@pytest.mark.parametrize(("factor", "scaled"), [(1, (10, 20, 50, 40)), (1.5, (0, 15, 60, 45)), (0.5, (20, 25, 40, 35))])
def test_scaling_keeps_the_centre(factor, scaled):
    assert scale_box((10, 20, 50, 40), factor) == scaled
