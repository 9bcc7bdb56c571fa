import io
import pickle

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from support.exports import BOX, encode, labelme, noise, opened, photo, voc, write, write_zip

from pcb_boards.images import BadImage, find_images, read_header, read_image
from pcb_boards.records import MemoryFile

PIXELS = noise(0, 37, 21)
LARGE = cv2.resize(noise(1, 300, 250), (1203, 1001))


def read(data, **options):
    return read_image(MemoryFile("x", data), **options)


def by_pillow(data):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))


def turned(pixels, orientation, format="JPEG", **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return encode(pixels, format, exif=exif, **options)


@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        *(("JPEG", "RGB", {"subsampling": subsampling}) for subsampling in (0, 1, 2)),
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "RGB", {"keep_rgb": True}),
        *(("JPEG", mode, {}) for mode in ("L", "CMYK")),
        *(("PNG", mode, {}) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")),
        ("PNG", "RGB", {"dpi": (300, 300)}),
        *((format, mode, {}) for format in ("BMP", "TIFF") for mode in ("RGB", "L", "P")),
        ("TIFF", "RGBA", {"compression": "tiff_lzw"}),
        ("WEBP", "RGB", {}),
    ],
)
def test_pixels_equal_pillows(format, mode, options):
    picture = Image.fromarray(PIXELS).convert(mode)
    if "A" in mode:
        picture.putalpha(Image.fromarray(PIXELS[..., 0]))
    data = encode(picture, format, **options)
    pixels = read(data)
    np.testing.assert_array_equal(pixels, by_pillow(data), strict=True)
    assert pixels.flags.writeable and pixels.flags.c_contiguous


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("colour", [True, False])
def test_sixteen_bits_are_scaled(suffix, colour):
    expected = PIXELS if colour else PIXELS[..., [0, 0, 0]]
    deep = (expected[..., ::-1] if colour else expected[..., 0]).astype(np.uint16) * 257
    np.testing.assert_array_equal(read(cv2.imencode(suffix, deep)[1].tobytes()), expected)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_is_applied(format, orientation):
    data = turned(PIXELS, orientation, format)
    expected = by_pillow(turned(PIXELS, orientation, "PNG") if format == "TIFF" else data)
    np.testing.assert_array_equal(read(data), expected)
    assert read_header(MemoryFile("x", data)).size == expected.shape[1::-1]


@pytest.mark.parametrize(
    ("orientation", "drawn_upright"),
    [*((turn, True) for turn in range(1, 9)), *((turn, False) for turn in range(5, 9))],
)
@pytest.mark.parametrize("format", ["voc", "labelme"])
def test_the_box_lands_on_the_defect(tmp_path, orientation, drawn_upright, format):
    stored = np.zeros((100, 200, 3), np.uint8)
    stored[BOX[1] : BOX[3], BOX[0] : BOX[2]] = 255
    data = turned(stored, orientation, quality=95)
    seen = Image.fromarray((by_pillow(data) if drawn_upright else stored)[..., 0] > 128)
    box, (width, height) = seen.getbbox(), seen.size
    annotations = {
        "voc": {"a.xml": voc(("short", box), size=seen.size)},
        "labelme": {"a.json": labelme(points=[box[:2], box[2:]], imageWidth=width, imageHeight=height)},
    }
    [sample] = opened(tmp_path, {"a.jpg": data} | annotations[format]).samples
    assert sample.shapes[0].box == Image.fromarray(read_image(sample.image)[..., 0] > 128).getbbox()


@pytest.mark.parametrize(
    ("options", "stops"),
    [
        *(({"subsampling": subsampling}, True) for subsampling in (0, 1, 2)),
        ({"progressive": True}, False),
        ({"restart_marker_rows": 1}, False),
    ],
)
def test_the_top_rows_equal_those_of_a_whole_decode(options, stops):
    data = encode(LARGE, **options)
    whole = by_pillow(data)
    for rows in (1, 15, 16, 17, 500, 968, 969, 1001, 2000):
        np.testing.assert_array_equal(read(data, rows=rows)[:rows], whole[:rows])
    assert len(read(data, rows=500)) == (500 if stops else 1001)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:50_000],
        lambda data: data[:50_000] + b"\xff\xd9",
        lambda data: data[:20_000] + bytes(4096) + data[24_096:],
        lambda data: data[:20_000] + noise(2).tobytes()[:4096] + data[24_096:],
    ],
)
@pytest.mark.parametrize("rows", [None, 600])
def test_damage_is_never_painted_over(damage, rows):
    with pytest.raises(BadImage, match="x: the photo cannot be read"):
        read(damage(encode(LARGE)), rows=rows)


def test_a_thumbnails_end_does_not_hide_a_truncation():
    with pytest.raises(BadImage, match="truncated"):
        read_header(MemoryFile("x", encode(LARGE, comment=encode(PIXELS))[:-100]))


@pytest.mark.parametrize(
    "habit",
    [
        lambda data: data + b"a camera's trailer",
        lambda data: data[:-2] + bytes(500) + data[-2:],
        lambda data: data[:20] + b"ab" + data[20:],
        lambda data: data[:2] + b"\xff\xe1\x00\x0cExif\0\0junk" + data[2:],
    ],
)
def test_cameras_habits_are_no_damage(habit):
    np.testing.assert_array_equal(read(habit(photo())), by_pillow(photo()))


def test_the_error_survives_a_worker_process(tmp_path):
    with pytest.raises(BadImage) as refusal:
        read_image(tmp_path / "gone.jpg")
    assert "gone.jpg: the photo cannot be read (No such file" in str(pickle.loads(pickle.dumps(refusal.value)))


def test_find_images(tmp_path):
    files = dict.fromkeys(["b.JPG", "a/c.tiff", "._b.JPG", "__MACOSX/d.jpg", ".git/e.png", "notes.txt"], photo())
    for place in (write(tmp_path / ".hidden" / "x", files), write_zip(tmp_path / "x.zip", files)):
        assert [(file.name, file.read_bytes()) for file in find_images(place)] == [
            ("a/c.tiff", photo()),
            ("b.JPG", photo()),
        ]
    assert [file.name for file in find_images(tmp_path / ".hidden/x/b.JPG")] == ["b.JPG"]
