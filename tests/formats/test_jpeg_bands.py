"""Decoding only some rows of a JPEG gives the whole decode's pixels there, and notices the same damage."""

import io

import numpy as np
import pytest
from PIL import Image
from support.exports import encode, noise

from pcb_boards.decoding import open_picture
from pcb_boards.images import BadImage, read_image
from pcb_boards.jpeg_bands import bands_of
from pcb_boards.records import MemoryFile

PIXELS = noise(0, 403, 901)
KINDS = {
    "a restart a row": {"restart_marker_rows": 1, "subsampling": 0},
    "colour at half the size": {"restart_marker_rows": 1, "subsampling": 2},
    "restarts within rows": {"restart_marker_blocks": 6, "subsampling": 1},
    "no restarts": {},
    "progressive": {"restart_marker_rows": 1, "progressive": True},
}


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_the_rows_asked_for_are_pillows(kind, grey):
    data = encode(PIXELS[..., 0] if grey else PIXELS, quality=95, **KINDS[kind])
    expected, random = np.asarray(Image.open(io.BytesIO(data)).convert("RGB")), np.random.default_rng(0)
    for top in (-5, 127, 128, 256, 880, *random.integers(0, 890, 10)):
        rows = [(top, top + 128), (600, 601)]
        read_image(MemoryFile("other", encode(PIXELS[::-1], quality=95)), rows=rows)  # leaves its pixels behind
        pixels = read_image(MemoryFile("a", data), rows=rows)
        assert all(np.array_equal(pixels[max(a, 0) : b], expected[max(a, 0) : b]) for a, b in rows)


@pytest.mark.parametrize("kind", [*KINDS][:3])
def test_only_a_band_around_the_rows_is_wanted(kind):
    data = encode(PIXELS, quality=95, **KINDS[kind])
    bands = list(bands_of(open_picture(data), data, [(420, 440)]))
    assert [band.is_wanted for band in bands] == [False, True, False]
    assert sum(band.height for band in bands) == 901 and bands[1].height <= 192


@pytest.mark.parametrize("kind", [*KINDS][:4])
@pytest.mark.parametrize("lost", [slice(-3000, -2), slice(-90_000, -89_000)], ids=["the end", "a stretch"])
def test_damage_below_the_rows_is_noticed(kind, lost):
    data = bytearray(encode(PIXELS, quality=95, **KINDS[kind]))
    del data[lost]
    with pytest.raises(BadImage):
        read_image(MemoryFile("a", bytes(data)), rows=[(0, 10)])
