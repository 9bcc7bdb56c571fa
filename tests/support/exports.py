"""Tiny exports in each annotation format, as dicts of a relative path to its content."""

import io
import json
import zipfile
import zlib

import numpy as np
from PIL import Image

from pcb_boards.images import read_image
from pcb_boards.records import SourceOptions
from pcb_boards.sources import open_source

WIDTH, HEIGHT = 200, 100
BOX = (40, 20, 80, 50)
YOLO_BOX = "0.3 0.35 0.2 0.3"


def encode(pixels, format="JPEG", **options):
    buffer = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(buffer, format, **options)
    return buffer.getvalue()


def noise(seed, width=WIDTH, height=HEIGHT):
    return np.random.default_rng(zlib.crc32(str(seed).encode())).integers(0, 256, (height, width, 3), np.uint8)


def photo(seed=0):
    return encode(noise(seed))


def photos(*names):
    """A different picture for each name."""
    return {name: photo(name) for name in names}


def voc(*objects, filename="", size=(WIDTH, HEIGHT)):
    """Each object is a class name, for BOX, or a class name and a box."""
    entries = [(entry, BOX) if isinstance(entry, str) else entry for entry in objects]
    body = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax>"
        "</bndbox></object>"
        for name, (x0, y0, x1, y1) in entries
    )
    stated = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{filename}</filename>{stated}{body}</annotation>"


def voc_set(*names, label="short"):
    """Photos with their annotations beside them."""
    return photos(*names) | {name.rpartition(".")[0] + ".xml": voc(label) for name in names}


def coco(images, categories=None):
    """`images` maps a file name to its annotations' fields; an int stands for BOX with that category id."""
    entries = [
        {"image_id": image_id, "bbox": [40, 20, 40, 30], "category_id": 1}
        | ({"category_id": entry} if isinstance(entry, int) else entry)
        for image_id, found in enumerate(images.values())
        for entry in found
    ]
    return {
        "images": [{"id": i, "file_name": name, "width": WIDTH, "height": HEIGHT} for i, name in enumerate(images)],
        "annotations": entries,
        "categories": [{"id": i, "name": name} for i, name in (categories or {1: "short"}).items()],
    }


def labelme(shape_type="rectangle", points=((40, 20), (80, 50)), **fields):
    shape = {"label": "short", "points": points, "shape_type": shape_type}
    return {"shapes": [shape], "imagePath": "a.jpg", "imageWidth": WIDTH, "imageHeight": HEIGHT} | fields


def as_bytes(content):
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    return text.encode() if isinstance(text, str) else text


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def write_zip(path, files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return path


def opened(folder, files, **options):
    return open_source(write(folder, files), SourceOptions(**options))


def boxes(source):
    return {sample.name: [(shape.label, shape.box) for shape in sample.shapes] for sample in source.samples}


def field(source, name):
    return {sample.name: getattr(sample, name) for sample in source.samples}


def reasons(entries):
    return {entry.name: entry.reason for entry in entries}


def changed_copy(sample, turn=None, size=None, colour=None):
    """A sample's photo, saved again after the changes, and its VOC file. Painting the boxes is what moves them."""

    def changed(picture, resample):
        picture = picture if turn is None else picture.transpose(turn)
        return picture.resize(size, resample) if size else picture

    picture = changed(Image.fromarray(read_image(sample.image)), Image.Resampling.BILINEAR)
    objects = []
    for shape in sample.shapes:
        painted = Image.new("L", sample.size)
        painted.paste(255, shape.box)
        objects.append((shape.label, changed(painted, Image.Resampling.NEAREST).getbbox()))
    return encode(colour(picture) if colour else picture, quality=80), voc(*objects, size=picture.size)


CHANGES = {
    "saved again": {},
    "resized": {"size": (416, 416)},
    "mirrored and grey": {"turn": Image.Transpose.FLIP_LEFT_RIGHT, "colour": lambda picture: picture.convert("L")},
    "turned and enlarged": {"turn": Image.Transpose.ROTATE_90, "size": (900, 1300)},
    "transposed and darker": {"turn": Image.Transpose.TRANSVERSE, "colour": lambda p: p.point(lambda v: v * 0.6)},
    "other colours": {"size": (640, 480), "colour": lambda picture: Image.merge("RGB", picture.split()[::-1])},
}


def painted(shapes, size=(WIDTH, HEIGHT)):
    """The pixels of shapes that have masks."""
    canvas = np.zeros(size[::-1], bool)
    for shape in shapes:
        x0, y0, x1, y1 = shape.box
        canvas[y0:y1, x0:x1] |= shape.mask
    return canvas


def mask(*areas, dtype=np.uint8):
    """A PNG with each value, a grey level or a colour, in its box."""
    pixels = np.zeros((HEIGHT, WIDTH, *np.shape(areas[0][0] if areas else 0)), dtype)
    for value, (x0, y0, x1, y1) in areas:
        pixels[y0:y1, x0:x1] = value
    return encode(pixels, "PNG")
