"""Copies whose defects are in other places than the photo's."""

from dataclasses import replace

import numpy as np
from PIL import Image
from support.exports import encode, voc

from pcb_boards.images import read_image
from pcb_boards.records import MemoryFile, Shape

SQUARE = (480, 480)
TURNS_ABOUT_THE_MIDDLE = {
    "a little": {"angle": 4},
    "far, and cut off": {"angle": -140},
    "on a larger canvas": {"angle": 30, "expand": True},
    "after a stretch": {"angle": 13, "before": SQUARE},
    "before a stretch": {"angle": -21, "after": SQUARE},
}
TURNS = TURNS_ABOUT_THE_MIDDLE | {
    "about another point": {"angle": 25, "center": (330, 200)},
    "shifted and zoomed": {"angle": -12, "translate": (-31, -60), "zoom": 1.1},
}
CUTS = {
    "one defect": {"around": (40, 55, 70, 35)},
    "one defect, mirrored": {"around": (40, 55, 70, 35), "flip": Image.Transpose.TRANSPOSE},
    "one defect, resized": {"around": (40, 55, 70, 35), "scale": (1.5, 1.5)},
    "trimmed": {},
    "trimmed, stretched and turned": {"scale": (1.3, 0.9), "flip": Image.Transpose.ROTATE_90},
}


def turned(sample, angle, expand=False, before=None, after=None, zoom=1, **moves):
    def changed(picture):
        picture = picture.resize(before or picture.size).rotate(angle, Image.Resampling.BILINEAR, expand, **moves)
        return picture.resize(after or picture.size, box=(0, 0, picture.width / zoom, picture.height / zoom))

    return _exported(sample, changed)


def cut(sample, around=None, scale=(1, 1), flip=None):
    """The tile that reaches so far around the most central defect; or all but the rim."""
    width, height = sample.size
    box = _central(sample).box + np.multiply(around, (-1, -1, 1, 1)) if around else (23, 9, width - 14, height - 19)

    def changed(picture):
        picture = picture.crop(tuple(map(int, box)))
        picture = picture.resize(np.rint(np.multiply(picture.size, scale)).astype(int).tolist())
        return picture if flip is None else picture.transpose(flip)

    return _exported(sample, changed)


def turned_tile(sample, angle, zoom, mirrored=False):
    """Around the most central defect, and a little off its middle."""
    x, y = _central(sample).centre

    def changed(picture):
        picture = picture.rotate(angle, Image.Resampling.BILINEAR, center=(x, y))
        picture = picture.resize((round(130 * zoom),) * 2, box=(x - 58, y - 70, x + 72, y + 60))
        return picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirrored else picture

    return _exported(sample, changed)


def boards_with_fixed_boxes(like, count, moves, joints=5):
    """Files of different boards. Each one's joints are much like the last one's, and it lies a little differently."""
    random, spots = np.random.default_rng(0), [(150, 110), (70, 60), (210, 50), (90, 190), (240, 170)][:joints]
    usual, shapes = (
        random.integers(40, 215, (joints, 4, 4, 3)),
        [Shape("joint", (x, y, x + 32, y + 32)) for x, y in spots],
    )
    files = {}
    for number in range(count):
        board = Image.new("RGB", (320, 240), "darkgreen")
        for spot, joint in zip(spots, usual + random.normal(0, 8, usual.shape), strict=True):
            board.paste(Image.fromarray(joint.astype("uint8")).resize((32, 32)), spot)
        sample = replace(like, image=MemoryFile("board", encode(board)), shapes=tuple(shapes), size=board.size)
        around, angle = (random.integers(0, 20, 4) + np.array([90, 70, 100, 90])).tolist(), random.uniform(-8, 8)
        moved = cut(sample, around) if moves == "shifted" else turned(sample, angle if moves else 0)
        files[f"{number}.jpg"], files[f"{number}.xml"] = moved
    return files


def _central(sample):
    return min(sample.shapes, key=lambda shape: np.hypot(*(shape.centre - np.divide(sample.size, 2))))


def _exported(sample, changed):
    """As augmenting exporters do it. Painting the boxes is what moves them."""
    picture, objects = changed(Image.fromarray(read_image(sample.image))), []
    for shape in sample.shapes:
        painted = Image.new("L", sample.size)
        painted.paste(255, shape.box)
        objects += [(shape.label, box)] if (box := changed(painted).point(lambda v: v > 100).getbbox()) else []
    return encode(picture, quality=80), voc(*objects, size=picture.size)
