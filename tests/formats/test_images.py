import io
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from support.exports import BOX, encode, labelme, noise, opened, photo, voc, write, write_zip

from pcb_boards.images import BadImage, as_rgb, find_images, page_count, read_header, read_image, read_pages
from pcb_boards.pixel_limit import our_pixel_limit
from pcb_boards.records import MemoryFile

PIXELS = noise(0, 37, 21)
LOSSLESS = cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000
LARGE = cv2.resize(noise(1, 300, 250), (1203, 1001))


def read(data):
    return read_image(MemoryFile("x", data))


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
        *((format, "RGB", {}) for format in ("WEBP", "AVIF", "JPEG2000", "PPM", "TGA", "PCX", "QOI", "SGI", "DDS")),
        *((format, "L", {}) for format in ("JPEG2000", "PPM", "GIF")),
        ("GIF", "P", {"transparency": 0}),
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


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm", ".jp2"])
@pytest.mark.parametrize("colour", [True, False])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_deep_values_are_read_at_full_contrast(suffix, colour, bits):
    expected = noise(0, 64, 48) if colour else noise(0, 64, 48)[..., [0, 0, 0]]
    deep = np.rint((expected if colour else expected[..., 0]) * ((2**bits - 1) / 255)).astype(np.uint16)
    data = cv2.imencode(suffix, deep[..., ::-1] if colour else deep, LOSSLESS if suffix == ".jp2" else ())[1].tobytes()
    np.testing.assert_array_equal(read(data), expected)
    np.testing.assert_array_equal(as_rgb(deep), expected)


@pytest.mark.parametrize("format", ["TIFF", "GIF", "PNG", "WEBP"])
def test_every_page_is_read(format):
    first, *others = pages = [Image.fromarray(noise(seed, 37, 21)[..., 0]).convert("RGB") for seed in range(3)]
    file = MemoryFile("x", encode(first, format, save_all=True, append_images=others, lossless=True))
    assert page_count(file) == 3
    np.testing.assert_array_equal(list(read_pages(file)), np.array(pages))


@pytest.mark.parametrize("colour", [True, False])
def test_pages_share_one_scale(tmp_path, colour):
    pages = [np.full((8, 9, 3) if colour else (8, 9), value, np.uint16) for value in (800, 4000, 160)]
    cv2.imwritemulti(str(tmp_path / "a.tif"), pages)
    assert [page.max() for page in read_pages(tmp_path / "a.tif")] == [50, 250, 10]


@pytest.mark.parametrize("format", ["MPO", "TIFF"])
def test_a_thumbnail_is_no_page(format):
    thumbnail = Image.fromarray(PIXELS[:8, :8])
    thumbnail.encoderinfo = {"tiffinfo": {ExifTags.Base.NewSubfileType: 1}}
    file = MemoryFile("x", encode(PIXELS, format, save_all=True, append_images=[thumbnail]))
    assert page_count(file) == 1 and [page.shape for page in read_pages(file)] == [PIXELS.shape]


@pytest.mark.parametrize("orientation", [1, 2, 6, 7])
def test_a_tiff_past_pillows_own_limit_is_read(monkeypatch, orientation):
    data = turned(PIXELS, orientation, "TIFF")
    expected = read(data)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    np.testing.assert_array_equal(read(data), expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "PCX", "GIF"])
@pytest.mark.parametrize("limit", [100, 500], ids=["it refuses", "it warns"])
def test_pillows_own_limit_holds_for_the_caller_and_not_for_us(monkeypatch, format, limit):
    data = encode(PIXELS, format, exif=Image.Exif())
    expected = read(data)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    np.testing.assert_array_equal(read(data), expected)
    assert page_count(MemoryFile("x", data)) == 1
    with pytest.raises((Image.DecompressionBombError, Image.DecompressionBombWarning)):
        Image.open(io.BytesIO(data))
    with our_pixel_limit(), ThreadPoolExecutor() as other_thread:
        assert "decompression bomb" in str(other_thread.submit(Image.open, io.BytesIO(data)).exception())


def test_pictures_in_memory():
    for picture in (PIXELS / 255, np.dstack([PIXELS, PIXELS[..., 0]]), Image.fromarray(PIXELS)):
        np.testing.assert_array_equal(as_rgb(picture), PIXELS, strict=True)
    for grey in (PIXELS[..., 0], PIXELS[..., :1], Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 16)):
        np.testing.assert_array_equal(as_rgb(grey), PIXELS[..., [0, 0, 0]], strict=True)
    np.testing.assert_array_equal(as_rgb(PIXELS > 9), 255 * (PIXELS > 9))
    for data in (turned(PIXELS, 6), turned(PIXELS, 6, "TIFF")):
        np.testing.assert_array_equal(as_rgb(Image.open(io.BytesIO(data))), read(data))
    for wrong in ([[1]], PIXELS.T, PIXELS[None], PIXELS[:0], PIXELS.astype(int), PIXELS * 1.0, PIXELS * np.nan):
        with pytest.raises(ValueError, match=r"a picture|0 to 1"):
            as_rgb(wrong)


def test_importing_is_light_and_changes_no_setting():
    code = """
import sys, PIL.Image
limit = PIL.Image.MAX_IMAGE_PIXELS
import pcb_boards.images, pcb_boards.storage.files, pcb_boards.storage.outputs, pcb_boards.workers
assert PIL.Image.MAX_IMAGE_PIXELS == limit
assert not {"torch", "datasets", "pyarrow", "huggingface_hub"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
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
    "damage",
    [
        lambda data: data[:50_000],
        lambda data: data[:50_000] + b"\xff\xd9",
        lambda data: data[:20_000] + bytes(4096) + data[24_096:],
        lambda data: data[:20_000] + noise(2).tobytes()[:4096] + data[24_096:],
    ],
)
def test_damage_is_never_painted_over(damage):
    with pytest.raises(BadImage, match="x: the photo cannot be read"):
        read(damage(encode(LARGE)))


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


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "empty"), (b"BM", "cut off"), (b"<html>Not found</html>", "not a JPEG")]
)
def test_what_is_no_picture(data, cause):
    with pytest.raises(BadImage, match=cause):
        read(data)
