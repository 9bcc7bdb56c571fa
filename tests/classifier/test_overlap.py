import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw
from support.exports import CHANGES, changed_copy, encode, opened, voc
from support.moved_copies import CUTS, TURNS, boards_with_fixed_boxes, cut, turned, turned_tile

from pcb_baseline.classifier.overlap import photo_marks, recognised, tile_marks
from pcb_baseline.classifier.slanted_layouts import slanted_pairs
from pcb_boards.crop_sets import CropRow, cut_crops, split_rows
from pcb_boards.images import read_image
from pcb_boards.records import MemoryFile, Shape
from pcb_boards.synthetic import synthetic_source

SOURCE = synthetic_source(designs=1, photos_per_class=2)
TRAINED, OTHERS = SOURCE.samples[::2], SOURCE.samples[1::2]
UNLIKE = SOURCE.samples[2:]  # undrilled pads of one design are drawn the same


def rows_and_crops(source):
    rows = split_rows(source, "paper", "all", 0)
    return rows, cut_crops(rows)


def marks_of(source, tiles=True):
    crops = rows_and_crops(source)
    return json.loads(json.dumps(photo_marks(*crops) | (tile_marks(*crops) if tiles else {})))


@pytest.fixture(scope="module")
def marks():
    return marks_of(replace(SOURCE, samples=TRAINED))


@pytest.mark.parametrize("change", CHANGES)
def test_renamed_copies_are_recognised_and_other_boards_of_the_design_are_not(marks, tmp_path, change):
    files = {}
    for at, sample in enumerate(TRAINED + OTHERS):
        files[f"{at}.jpg"], files[f"{at}.xml"] = changed_copy(sample, **CHANGES[change])
    assert recognised(marks, *rows_and_crops(opened(tmp_path, files))) == {str(at) for at in range(len(TRAINED))}


@pytest.mark.parametrize("tiles", [False, True])
@pytest.mark.parametrize("change", [*CUTS, *TURNS])
def test_cut_and_turned_copies_are_recognised_whichever_was_trained_on(tmp_path, change, tiles):
    marks, files = marks_of(replace(SOURCE, samples=TRAINED), tiles), {}
    for at, sample in enumerate(TRAINED + OTHERS):
        copy = cut(sample, **CUTS[change]) if change in CUTS else turned(sample, **TURNS[change])
        files[f"{at}.jpg"], files[f"{at}.xml"] = copy
    copies = opened(tmp_path, files)  # it joins two tiles that show the same undrilled pad
    copies = replace(copies, samples=[replace(sample, photo=sample.name[:-4]) for sample in copies.samples])
    assert recognised(marks, *rows_and_crops(copies)) == {str(at) for at in range(len(TRAINED))}
    trained = replace(copies, samples=[sample for sample in copies.samples if int(sample.photo) < len(TRAINED)])
    assert recognised(marks_of(trained, tiles), *rows_and_crops(SOURCE)) == {sample.photo for sample in TRAINED}


@pytest.mark.parametrize("how", [(37, 1.6), (-100, 0.8), (200, 1.2, True), (0, 0.7), (161, 1)])
def test_a_turned_and_resized_tile_is_recognised_by_one_defect_whichever_was_trained_on(marks, tmp_path, how):
    files, trained = {}, {sample.photo for sample in UNLIKE if sample in TRAINED}
    for sample in UNLIKE:
        files[f"{sample.photo}.jpg"], files[f"{sample.photo}.xml"] = turned_tile(sample, *how)
    tiles = opened(tmp_path, files)
    assert recognised(marks, *rows_and_crops(tiles)) == trained
    tiles = replace(tiles, samples=[sample for sample in tiles.samples if sample.photo in trained])
    assert recognised(marks_of(tiles), *rows_and_crops(SOURCE)) == trained


def turned_with_its_outline(sample, degrees):
    """A tile with one defect. A lopsided outline's box has another middle after the turn."""
    shape = min(sample.shapes, key=lambda each: abs(each.centre[0] - sample.size[0] / 2))
    (x0, y0, x1, y1), (x, y) = shape.box, shape.centre
    matrix = cv2.getRotationMatrix2D((x, y), degrees, 1.2)
    matrix[:, 2] += 80 - x, 70 - y
    outline = np.array([(x0, y0, 1), (x1, y0, 1), (x0, y1, 1)]) @ matrix.T
    box = tuple(np.rint([*outline.min(axis=0), *outline.max(axis=0)]).astype(int).tolist())
    matrix[:, 2] += matrix[:, :2] @ (0.5, 0.5) - 0.5
    picture = Image.fromarray(cv2.warpAffine(read_image(sample.image), matrix, (150, 150)))
    shapes = (Shape(shape.label, box, tuple(map(tuple, outline.tolist()))),)
    return replace(
        sample, photo=f"of {sample.photo}", image=MemoryFile("", encode(picture)), shapes=shapes, size=picture.size
    )


@pytest.mark.parametrize("degrees", [28, -115])
def test_a_turned_tile_is_recognised_by_its_outline(marks, degrees):
    tiles = [turned_with_its_outline(sample, degrees) for sample in UNLIKE]
    found = recognised(marks, *rows_and_crops(replace(SOURCE, samples=tiles)))
    assert found == {tile.photo for tile in tiles} & {f"of {sample.photo}" for sample in TRAINED} != set()


@pytest.mark.parametrize("seed", range(4))
def test_boxes_and_pictures_of_any_shape_make_no_copy_of_noise(seed):
    random = np.random.default_rng(seed)

    def rows(name):
        for at in range(12):
            size = tuple(random.choice([3, 20, 150, 900], 2).tolist())
            starts = random.integers(0, size, (3, 2)) * random.integers(0, 2, (3, 2))
            boxes = [tuple(box) for box in np.hstack([starts, random.integers(starts + 1, np.add(size, 1))]).tolist()]
            shapes = [
                Shape("spur", box, outline) for box, outline in zip(boxes, (None, None, (boxes[2][:2],)), strict=True)
            ]
            pixels = cv2.GaussianBlur(random.integers(0, 256, (*size[::-1], 3), np.uint8), (0, 0), 1.5)
            image = MemoryFile(f"{name}{at}", encode(pixels, "PNG"))
            sample = replace(
                TRAINED[0], name=image.name, photo=image.name, image=image, shapes=tuple(shapes), size=size
            )
            yield from (CropRow(sample, "", shape.label, shape.box, (0, 0)) for shape in shapes)

    old, new = list(rows("old")), list(rows("new"))
    assert recognised(tile_marks(old, cut_crops(old)), new, cut_crops(new)) == set()


def with_boxes_changed(sample, change):
    """Roboflow's augmentations of the bounding boxes alone."""
    picture, objects = Image.fromarray(read_image(sample.image)), []
    for at, shape in enumerate(sample.shapes):
        x0, y0, x1, y1 = shape.box
        part = change(picture.crop(shape.box), at)
        x, y = (x0 + x1 - part.width) // 2, (y0 + y1 - part.height) // 2
        picture.paste(part, (x, y))
        objects.append((shape.label, (x, y, x + part.width, y + part.height)))
    return encode(picture), voc(*objects, size=picture.size)


def test_a_copy_whose_boxes_were_each_turned_is_recognised(marks, tmp_path):
    files = {}
    for at, sample in enumerate(TRAINED + OTHERS):
        files[f"{at}.jpg"], files[f"{at}.xml"] = with_boxes_changed(sample, lambda part, at: part.transpose(at % 7))
    assert recognised(marks, *rows_and_crops(opened(tmp_path, files))) == {str(at) for at in range(len(TRAINED))}


@pytest.mark.parametrize(("samples", "expected"), [(TRAINED, len(TRAINED)), (OTHERS, 0)])
def test_an_exporters_names_count_where_the_content_bears_some_of_them_out(marks, tmp_path, samples, expected):
    files = {}
    for at, (sample, namesake) in enumerate(zip(samples, TRAINED, strict=True)):
        name = f"{namesake.photo}_jpg.rf.{at}abc"
        copy = with_boxes_changed(sample, lambda part, _, at=at: part.rotate(40 * (at > 1), expand=True))
        files[f"{name}.jpg"], files[f"{name}.xml"] = copy
    assert len(recognised(marks, *rows_and_crops(opened(tmp_path, files)))) == expected


@pytest.mark.parametrize("moves", ["shifted", "turned", None])
def test_other_boards_with_the_same_fixed_boxes_are_not_cuts_or_turns_of_them(tmp_path, moves):
    boards = opened(tmp_path, boards_with_fixed_boxes(TRAINED[0], 60, moves))
    samples = [replace(sample, photo=sample.name) for sample in boards.samples]
    trained, new = (replace(boards, samples=each) for each in (samples[:40], samples[40:]))
    assert recognised(marks_of(trained), *rows_and_crops(new)) == set()


def test_a_dot_like_many_others_does_not_make_a_tile_a_copy(tmp_path):
    def dots(folder, places):
        files = {}
        for x, y, radius in places:
            scan = Image.new("RGB", (300, 300), "white")
            ImageDraw.Draw(scan).circle((x, y), radius, "black")
            files[f"{x}.png"] = encode(scan, "PNG")
            files[f"{x}.xml"] = voc(
                ("spur", (x - radius - 9, y - radius - 9, x + radius + 9, y + radius + 9)), size=scan.size
            )
        return opened(tmp_path / folder, files)

    trained = dots("a", [(60, 80, 5), (200, 90, 6), (110, 230, 7)])
    assert len({sample.photo for sample in trained.samples}) == 3
    assert recognised(marks_of(trained), *rows_and_crops(dots("b", [(150, 140, 6)]))) == set()


def test_defects_on_a_diagonal_give_no_singular_map():
    random = np.random.default_rng(0)
    corners = (24 + 7 * random.permutation(80)[:3] for _ in range(300))
    samples = [
        replace(
            TRAINED[0], size=(640, 640), shapes=tuple(Shape("spur", (at, 608 - at, at + 32, 640 - at)) for at in each)
        )
        for each in corners
    ]
    assert slanted_pairs(samples) == []


def test_the_same_boxes_on_another_board_are_not_a_copy(marks, tmp_path):
    other_design = synthetic_source(seed=3, designs=1, photos_per_class=1).samples[0].image
    photo, annotation = changed_copy(replace(TRAINED[0], image=other_design))
    assert recognised(marks, *rows_and_crops(opened(tmp_path, {"a.jpg": photo, "a.xml": annotation}))) == set()


RECOLOURINGS = {
    "none": lambda crop: crop,
    "grey": lambda crop: crop.convert("L"),
    "gamma": lambda crop: crop.point(lambda v: 255 * (v / 255) ** 0.5),
    "hue": lambda crop: (
        crop.convert("HSV").point([*range(90, 256), *range(90), *range(256), *range(256)]).convert("RGB")
    ),
}


@pytest.mark.parametrize("colours", RECOLOURINGS)
def test_ready_crops_are_recognised(tmp_path, colours):
    crops = [(shape.label, Image.fromarray(read_image(s.image)).crop(shape.box)) for s in TRAINED for shape in s.shapes]
    crops = [each for each in crops if each[0] != "missing_hole"]  # undrilled pads of one design are drawn the same
    first = opened(
        tmp_path / "a", {f"{label}/{at}.png": encode(crop, "PNG") for at, (label, crop) in enumerate(crops[::2])}
    )
    changed = [
        (label, RECOLOURINGS[colours](crop).transpose(Image.Transpose.ROTATE_270).resize((96, 96)))
        for label, crop in crops
    ]
    second = opened(
        tmp_path / "b", {f"{label}/n{at}.jpg": encode(crop, quality=90) for at, (label, crop) in enumerate(changed)}
    )
    copies = {sample.photo for sample in second.samples if sample.name[-5] in "02468"}
    assert recognised(marks_of(first), *rows_and_crops(second)) == copies
    assert [sample.name for sample in second.samples if sample.name[-5] in "13579" and sample.photo in copies] == []


def test_the_record_names_nothing(marks):
    assert not any(word in json.dumps(marks) for word in ("syn", *SOURCE.classes))
