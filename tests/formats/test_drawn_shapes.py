"""Pixels, lines, groups, turns and flags, in the formats that have them."""

import base64
import json

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw
from pycocotools import mask as coco_masks
from support.exports import (
    BOX,
    HEIGHT,
    WIDTH,
    YOLO_BOX,
    boxes,
    coco,
    encode,
    labelme,
    noise,
    opened,
    painted,
    photo,
    photos,
    reasons,
    voc,
)

from pcb_boards.building import build
from pcb_boards.images import read_image
from pcb_boards.records import BadFiles
from pcb_boards.sources import open_source

SCRATCH = np.pad(np.eye(30, dtype=bool), ((20, HEIGHT - 50), (40, WIDTH - 70)))
QUARTER_TURNED = (45, 15, 75, 55)
PIECES = [[(40, 20), (50, 20), (50, 50), (40, 50)], [(70, 20), (80, 20), (80, 50), (70, 50)]]


def shapes_of(folder, files):
    return opened(folder, {"a.jpg": photo()} | files).samples[0].shapes


def cvat(body):
    return {
        "annotations.xml": f'<annotations><image name="a.jpg" width="200" height="100">{body}</image></annotations>'
    }


def studio(*values, **more):
    common = {"original_width": WIDTH, "original_height": HEIGHT, **more}
    return {
        "p.json": [{"data": {"image": "a.jpg"}, "annotations": [{"result": [common | {"value": v} for v in values]}]}]
    }


def runs_of(flat):
    return np.diff([0, *np.flatnonzero(np.diff(flat, prepend=False)), len(flat)]).tolist()


def brush(mask):
    runs = runs_of(np.repeat(mask.ravel(), 4))
    bits = f"{4 * mask.size:032b}{7:05b}" + "1111" * 4
    bits += "".join(f"100{length - 1:016b}{255 * (at % 2):08b}" for at, length in enumerate(runs))
    return list(int(bits + "0" * (-len(bits) % 8), 2).to_bytes(-(-len(bits) // 8)))


@pytest.mark.parametrize("seed", range(10))
def test_run_lengths_equal_pycocotools(tmp_path, seed):
    mask = np.asarray(Image.fromarray(noise(seed, 9, 7)[..., 0]).resize((WIDTH, HEIGHT))) > 100 + 12 * seed
    packed = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    entries = [
        {"segmentation": packed | {"counts": packed["counts"].decode()}, "bbox": coco_masks.toBbox(packed).tolist()},
        {"segmentation": packed | {"counts": runs_of(mask.T.ravel())}, "bbox": []},
    ]
    for shape in shapes_of(tmp_path, {"c.json": coco({"a.jpg": entries})}):
        np.testing.assert_array_equal(painted([shape]), mask)


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.json": labelme(
                shapes=[
                    {
                        "label": "short",
                        "shape_type": "mask",
                        "points": [(40, 20), (69, 49)],
                        "mask": base64.b64encode(encode(np.eye(30, dtype=np.uint8), "PNG")).decode(),
                    }
                ]
            )
        },
        cvat(f'<mask label="short" left="40" top="20" width="30" height="30" rle="0{", 1, 30" * 29}, 1"/>'),
        studio({"format": "rle", "rle": brush(SCRATCH), "brushlabels": ["short"]}),
    ],
)
def test_pixel_masks_survive_the_cache_and_a_built_folder(tmp_path, files):
    [shape] = shapes_of(tmp_path / "source", files)
    build(tmp_path / "source", tmp_path / "built")
    for each in (shape, *(open_source(tmp_path / name).samples[0].shapes[0] for name in ("source", "built"))):
        assert each.box == (40, 20, 70, 50)
        np.testing.assert_array_equal(painted([each]), SCRATCH)


@pytest.mark.parametrize(
    ("kind", "points"),
    [("line", [(40.5, 20), (150, 80.2)]), ("linestrip", [(20, 50), (90, 50), (120, 97)]), ("point", [(60, 30)])],
)
def test_lines_and_points_have_labelmes_width(tmp_path, kind, points):
    expected = Image.new("L", (WIDTH, HEIGHT))
    if kind == "point":
        ImageDraw.Draw(expected).ellipse((55, 25, 65, 35), fill=1, outline=1)
    else:
        ImageDraw.Draw(expected).line(points, fill=1, width=10)
    np.testing.assert_array_equal(painted(shapes_of(tmp_path, {"a.json": labelme(kind, points)})), expected)


@pytest.mark.parametrize(
    "files",
    [
        {"c.json": coco({"a.jpg": [{"segmentation": np.reshape(PIECES, (2, -1)).tolist()}]})},
        {"a.json": labelme(shapes=[{"label": "short", "group_id": 0, "points": points} for points in PIECES])},
        cvat(
            "".join(f'<box label="short" group_id="3" xtl="{x}" ytl="20" xbr="{x + 10}" ybr="50"/>' for x in (40, 70))
        ),
    ],
)
def test_the_pieces_of_one_object_stay_apart(tmp_path, files):
    [shape] = shapes_of(tmp_path, files)
    assert shape.box == BOX and shape.mask[:, :10].all() and shape.mask[:, 30:].all() and not shape.mask[:, 11:30].any()


@pytest.mark.parametrize(
    "files",
    [
        {"c.json": coco({"a.jpg": [{"attributes": {"rotation": 270.0}}]})},
        {
            "a.xml": voc("short").replace(
                "</object>",
                "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes></object>",
            )
        },
        {
            "a.xml": "<annotation><object><name>short</name><robndbox>"
            "<cx>60</cx><cy>35</cy><w>40</w><h>30</h><angle>1.570796</angle></robndbox></object></annotation>"
        },
        cvat('<box label="short" xtl="40" ytl="20" xbr="80" ybr="50" rotation="90"/>'),
        cvat('<ellipse label="short" cx="60" cy="35" rx="20" ry="15" rotation="90"/>'),
        studio({"x": 37.5, "y": 15, "width": 20, "height": 30, "rotation": 90, "rectanglelabels": ["short"]}),
        studio({"x": 30, "y": 35, "radiusX": 10, "radiusY": 15, "rotation": 90, "ellipselabels": ["short"]}),
    ],
)
def test_turned_boxes(tmp_path, files):
    [shape] = shapes_of(tmp_path, files)
    assert shape.box == QUARTER_TURNED and len(shape.outline) >= 4


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"c.json": coco({"a.jpg": [{"rotation": 30}]})}, "rotation"),
        ({"c.json": coco({"a.jpg": [{"bbox": [0.2, 0.2, 0.2, 0.3]}]})}, "fractions where pixels are due"),
        ({"c.json": coco({"a.jpg": [{"segmentation": {"size": [100, 200], "counts": [5, 10**9]}}]})}, "does not fit"),
        ({"a.xml": voc("short").replace("</bndbox>", "<angle>30</angle></bndbox>")}, "<angle>"),
        ({"t.csv": "filename,class,cx,cy,w,h,angle\na.jpg,short,60,35,40,30,30"}, "angle"),
        (
            studio({"x": 1, "y": 1, "width": 9, "height": 9, "rectanglelabels": ["a"]}, image_rotation=90),
            "image_rotation",
        ),
        (cvat('<cuboid label="short"/>'), "cuboid"),
        ({"annotations.xml": '<annotations><track label="short"/></annotations>'}, "CVAT for video"),
        ({"a.json": labelme("line", [(0, 0), (1e8, 1e8)])}, "past the limit"),
        ({"a.json": labelme(shapes=[], flags={"short": True, "spur": True})}, "several classes"),
        ({"a.json": json.dumps(labelme(imagePath="短路"), ensure_ascii=False).encode("gbk")}, "not UTF-8"),
        ({"a.xml": voc("短路").encode("gbk")}, "not UTF-8"),
        ({"a.xml": '<?xml version="1.0" encoding="gb2312"?>' + voc("short")}, "other than UTF-8"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(tmp_path, files, cause):
    with pytest.raises(BadFiles, match=cause):
        shapes_of(tmp_path, files)


def test_a_crowd_is_listed_and_is_neither_a_defect_nor_a_good_board(tmp_path):
    crowd = {"iscrowd": 1, "bbox": [100, 10, 50, 50]}
    source = opened(tmp_path, photos("a.jpg", "b.jpg") | {"c.json": coco({"a.jpg": [1, crowd], "b.jpg": [crowd]})})
    assert boxes(source) == {"a.jpg": [("short", BOX)]}
    assert [shape.box for shape in source.samples[0].ignored] == [(100, 10, 150, 60)]
    assert ["crowd" in entry.reason for entry in source.left_out] == [True, True, False]


def test_labelmes_ignore_and_keypoints_are_no_defects(tmp_path):
    [box] = labelme()["shapes"]
    keypoint = {"label": "tip", "shape_type": "point", "group_id": 1, "points": [(50, 30)]}
    files = {"a.json": labelme(shapes=[box | {"group_id": 1}, keypoint, box | {"label": "__ignore__"}])}
    source = opened(tmp_path, photos("a.jpg", "b.jpg") | files | {"b.json": labelme(flags={"__ignore__": True})})
    assert boxes(source) == {"a.jpg": [("short", BOX)]}
    assert reasons(source.left_out)["b.jpg"] == "it is not labelled"


def test_a_flag_is_a_crops_class_only_where_nothing_is_drawn(tmp_path):
    flagged = {f"{name}.json": labelme(shapes=[], flags={name: True, "other": False}) for name in ("ok", "spur")}
    whole = (0, 0, WIDTH, HEIGHT)
    source = opened(tmp_path, photos("ok.jpg", "spur.jpg") | flagged)
    assert boxes(source) == {"ok.jpg": [("ok", whole)], "spur.jpg": [("spur", whole)]}
    source = opened(tmp_path, photos("a.jpg") | {"a.json": labelme()})
    assert (boxes(source), list(reasons(source.left_out))) == ({"a.jpg": [("short", BOX)], "ok.jpg": []}, ["spur.jpg"])


def test_a_voc_box_of_one_pixel_is_kept(tmp_path):
    shapes = shapes_of(tmp_path, {"a.xml": voc(("short", (40, 20, 40, 50)), ("short", (200, 7, 200, 7)))})
    assert [shape.box for shape in shapes] == [(40, 20, 41, 50), (199, 7, 200, 8)]


@pytest.mark.parametrize(
    ("line", "settings"),
    [(f"0 {YOLO_BOX} 0.9 0.9 2 0 0 0", "kpt_shape: [2, 3]"), ("0 0.2 0.2 0.4 0.2 0.3 0.5 0.87", "")],
)
def test_yolos_keypoints_and_confidences_are_no_corners(tmp_path, line, settings):
    assert shapes_of(tmp_path, {"a.txt": line, "data.yaml": f"names: [short]\n{settings}"})[0].box == BOX


def test_a_tool_that_ignores_quarter_turns_ignores_half_turns_too(tmp_path):
    files = {}
    for orientation in (3, 6):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        mask = {"segmentation": {"size": [HEIGHT, WIDTH], "counts": runs_of(SCRATCH.T.ravel())}}
        files[f"{orientation}.png"] = encode(SCRATCH * np.uint8(255), "PNG", exif=exif)
    source = opened(tmp_path, files | {"c.json": coco({name: [mask] for name in files})})
    for sample in source.samples:
        np.testing.assert_array_equal(painted(sample.shapes, sample.size), read_image(sample.image)[..., 0] > 0)


def test_deep_photos_share_one_scale(tmp_path):
    files = {f"{value}.png": encode(np.full((HEIGHT, WIDTH), value, np.uint16), "PNG") for value in (800, 4000)}
    opened(tmp_path / "source", files | {"800.xml": voc("short"), "4000.xml": voc("short")})
    build(tmp_path / "source", tmp_path / "built")
    for name in ("source", "built"):
        assert [read_image(sample.image).max() for sample in open_source(tmp_path / name).samples] == [250, 50]
