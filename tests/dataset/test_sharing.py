import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from pcb_boards.building import build
from pcb_boards.images import read_image
from pcb_boards.records import MemoryFile
from pcb_boards.sharing import shareable

SECRET = b"Plant 7, line 3"
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8))


def saved(picture, format, orientation=1, **options):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = orientation, SECRET.decode()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = SECRET
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", SECRET.decode())
    stream = io.BytesIO()
    picture.save(stream, format, **{"exif": exif, "comment": SECRET, "xmp": SECRET, "pnginfo": text} | options)
    return stream.getvalue()


CASES = {
    "jpeg": saved(NOISE, "JPEG"),
    "small jpeg without exif": saved(NOISE, "JPEG", exif=b""),
    "progressive": saved(NOISE, "JPEG", progressive=True),
    "restart markers": saved(NOISE, "JPEG", restart_marker_blocks=2),
    "rgb jpeg": saved(NOISE, "JPEG", keep_rgb=True),
    "grey jpeg": saved(NOISE.convert("L"), "JPEG"),
    "a second picture after the first": saved(NOISE, "JPEG") + saved(NOISE.rotate(90), "JPEG"),
    "a thumbnail in a comment": saved(NOISE, "JPEG", comment=saved(NOISE.resize((8, 8)), "JPEG")),
    "turned jpeg": saved(NOISE, "JPEG", orientation=6),
    "png": saved(NOISE, "PNG") + SECRET,
    "webp": saved(NOISE, "WEBP"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_pixels_stay_and_the_metadata_goes(case):
    file = MemoryFile(case, CASES[case])
    data, suffix = shareable(file)
    assert SECRET in file.data and SECRET not in data
    picture = Image.open(io.BytesIO(data))
    assert not picture.getexif() and picture.format == {".jpg": "JPEG", ".png": "PNG"}[suffix]
    assert np.array_equal(picture.convert("RGB"), read_image(file))
    assert case in ("turned jpeg", "webp") or data[-200:] in file.data, "it was encoded again"


@pytest.mark.parametrize("format", ["parquet", "coco", "yolo"])
def test_no_built_file_has_the_metadata_of_a_photo_or_template(small_source, tmp_path, format):
    def tagged(file):
        return MemoryFile(file.name, saved(Image.fromarray(read_image(file)), "JPEG"))

    samples = tuple(replace(s, image=tagged(s.image), template=tagged(s.template)) for s in small_source.samples[:3])
    build(replace(small_source, samples=samples), tmp_path / "out", format=format)
    files = [file for file in (tmp_path / "out").rglob("*") if file.is_file()]
    assert len(files) > 3 and not [file for file in files if SECRET in file.read_bytes()]
