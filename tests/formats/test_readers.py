import base64
import random

import pytest
from support.exports import BOX, YOLO_BOX, as_bytes, boxes, coco, labelme, opened, photo, photos, reasons, voc

from pcb_boards.records import BadFiles

SHORT = [("short", BOX)]
TRIANGLE = ((40, 20), (80, 20), (60, 50))
NAMES = {"data.yaml": "names: [spur, short]"}


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        (voc("short"), SHORT),
        (voc(("short", (48.5, 20.4, 80.5, 49.6))), [("short", (48, 20, 81, 50))]),
        (voc(("short", ("48,5", " 20\n", "8e1", "50.0"))), [("short", (48, 20, 80, 50))]),
        (voc(("short", (40.1, 20, 40.3, 50))), [("short", (40, 20, 41, 50))]),
        (voc(("short", (80, 50, 40, 20))), SHORT),
        (voc(("short", (-10, 90, 30, 130))), [("short", (0, 90, 30, 100))]),
        (voc("short", size=(0, 0)), SHORT),
        (voc("short", size=("", "Unspecified")), SHORT),
        (voc("short", filename="other.jpg"), SHORT),
        (voc("短路", "Löt Brücke", " Mouse-Bite "), [("短路", BOX), ("löt_brücke", BOX), ("mouse_bite", BOX)]),
        ('\ufeff<?xml version="1.0"?>' + voc("short"), SHORT),
        ('\r\n<?xml version="1.0"?>' + voc("short"), SHORT),
        (voc("short").encode("utf-16"), SHORT),
        (voc("short").upper(), SHORT),
        (voc("short").replace("<annotation>", '<annotation xmlns="urn:tool">'), SHORT),
        (voc("short").replace("<bndbox>", "<part><name>x</name><bndbox><xmin>1</xmin></bndbox></part><bndbox>"), SHORT),
        (voc(), []),
    ],
)
def test_voc(tmp_path, xml, expected):
    assert boxes(opened(tmp_path, {"a.jpg": photo(), "a.xml": xml})) == {"a.jpg": expected}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"1 {YOLO_BOX}", SHORT),
        (f"\ufeff# boxes\r\n\r\n1.0\t{YOLO_BOX} \r\n0 {YOLO_BOX}\r\n", [*SHORT, ("spur", BOX)]),
        ("1,0.3,0.35,0.2,0.3\n,,,,\n", SHORT),
        ("1, 0.3, 0.35, 0.2, 0.3,", SHORT),
        ("1 0,3 0,35 0,2 0,300", SHORT),
        ("1;0,3;0,35;0,2;0,3", SHORT),
        (f"1 {YOLO_BOX} 0.93", SHORT),
        ("1 0.2 0.2 0.4 0.2 0.3 0.5", SHORT),
        ("1 1 1 0.2 0.2", [("short", (180, 90, 200, 100))]),
        ("", []),
        (" \n", []),
    ],
)
def test_yolo_labels(tmp_path, text, expected):
    source = opened(tmp_path, NAMES | {"images/a.jpg": photo(), "labels/a.txt": text})
    assert boxes(source) == {"images/a.jpg": expected}


@pytest.mark.parametrize(
    ("files", "label"),
    [
        ({"data.yaml": "names:\n- spur\n- Open circuit\n"}, "open_circuit"),
        ({"data.yaml": "names:\n  1: short\n  0: spur\n"}, "short"),
        ({"data.yaml": "names: [yes, no]"}, "no"),
        ({"config/pcb.yml": "names: {0: a, '1': b}", "hyp.yaml": "lr: 1"}, "b"),
        ({"data.yaml": "names: [a, b]", "coco128.yaml": "names: [person, bicycle]"}, "b"),
        ({"labels/classes.txt": "\ufeffspur\r\n\r\nmouse bite\r\n"}, "mouse_bite"),
        ({"classes.txt": "0 spur\n1: short"}, "short"),
        ({"obj.names": "spur\nshort", "data.yaml": "names: obj.names"}, "short"),
        ({"labels/classes.txt": "Spur\nShort", **NAMES}, "short"),
        ({}, "class_1"),
    ],
)
def test_yolo_names(tmp_path, files, label):
    source = opened(tmp_path, files | {"images/a.jpg": photo(), "labels/a.txt": f"1 {YOLO_BOX}", "README.txt": "Hi"})
    assert boxes(source) == {"images/a.jpg": [(label, BOX)]}
    assert source.left_out == ()


def test_each_yolo_folder_has_its_own_class_list(tmp_path):
    files = photos("x/a.jpg", "y/a.jpg") | {f"{folder}/a.txt": f"0 {YOLO_BOX}" for folder in "xy"}
    source = opened(tmp_path, files | {"x/classes.txt": "spur\nshort", "y/classes.txt": "short\nspur"})
    assert boxes(source) == {"x/a.jpg": [("spur", BOX)], "y/a.jpg": SHORT}
    assert source.classes == ("short", "spur")


@pytest.mark.parametrize("name", ["data.yaml", "classes.txt"])
def test_an_empty_file_of_yolo_names_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match=f"{name} gives no class names"):
        opened(tmp_path, {name: "", "a.jpg": photo(), "a.txt": f"0 {YOLO_BOX}"})


def test_yolo_names_that_disagree_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"class 0 is spur in data\.yaml but short in classes\.txt"):
        opened(tmp_path, NAMES | {"classes.txt": "short\nspur", "a.jpg": photo(), "a.txt": f"0 {YOLO_BOX}"})


@pytest.mark.parametrize(("parent", "spur", "short"), [(2, 0, 1), (0, 1, 2), (90, 17, 3)])
@pytest.mark.parametrize("written", ["a.jpg", "a", "..\\images\\a.jpg", "D:\\data\\batch 1\\a.JPG", "/mnt/x/a.png"])
def test_coco(tmp_path, parent, spur, short, written):
    document = coco({written: [spur, short], "good.jpg": []}, {parent: "defects", spur: "Spur", short: "short"})
    source = opened(tmp_path, photos("images/a.jpg", "images/good.jpg", "images/new.jpg") | {"ann/all.json": document})
    assert boxes(source) == {"images/a.jpg": [("spur", BOX), *SHORT], "images/good.jpg": []}
    assert source.classes == ("short", "spur")
    assert reasons(source.left_out) == {"images/new.jpg": "no annotation file"}


@pytest.mark.parametrize(
    "document",
    [
        *(labelme(points=[(x, y), (120 - x, 70 - y)]) for x in (40, 80) for y in (20, 50)),
        labelme(points=[(40, 20), (80, 20), (80, 50), (40, 50)]),
        labelme("polygon", TRIANGLE),
        labelme(shapes=[{"label": "short\0", "points": TRIANGLE}]),
        labelme(imagePath="..\\old\\renamed.jpg", imageData=None),
    ],
)
def test_labelme(tmp_path, document):
    assert boxes(opened(tmp_path, {"a.jpg": photo(), "a.json": document})) == {"a.jpg": SHORT}


def test_a_labelme_circle_is_a_centre_and_a_point_of_its_rim(tmp_path):
    [shape] = opened(tmp_path, {"a.jpg": photo(), "a.json": labelme("circle", [(60, 40), (66, 48)])}).samples[0].shapes
    assert shape.box == (50, 30, 70, 50)
    assert [abs(complex(x - 60, y - 40)) for x, y in shape.outline] == pytest.approx([10] * 64, abs=0.01)


def test_labelme_photos_may_be_embedded(tmp_path):
    files = {f"{name}.json": labelme(imageData=base64.b64encode(photo(name)).decode()) for name in "xy"}
    source = opened(tmp_path, files)
    assert [(s.photo, s.image.read_bytes(), s.shapes[0].box) for s in source.samples] == [
        (name, photo(name), BOX) for name in "xy"
    ]


POLYGON = "".join(f"<x{n}>{x}</x{n}><y{n}>{y}</y{n}>" for n, (x, y) in enumerate(TRIANGLE, 1))


@pytest.mark.parametrize(
    "files",
    [
        {"a.xml": voc("short").replace("</object>", f"<polygon>{POLYGON}</polygon></object>")},
        {"a.txt": "1 0.2 0.2 0.4 0.2 0.3 0.5", **NAMES},
        {"c.json": coco({"a.jpg": [{"segmentation": [[40, 20, 80, 20, 60, 50]]}]})},
        {"c.json": coco({"a.jpg": [{"segmentation": [[40, 20, 80, 20, 60, 50]], "bbox": []}]})},
        {"a.json": labelme("polygon", TRIANGLE)},
    ],
)
def test_polygons_keep_their_outline(tmp_path, files):
    [shape] = opened(tmp_path, {"a.jpg": photo()} | files).samples[0].shapes
    assert (shape.box, shape.outline) == (BOX, TRIANGLE)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.xml": ""}, "not valid XML"),
        ({"a.xml": voc("")}, "no class name"),
        ({"a.xml": voc(("short", ("NaN", 1, 2, 3)))}, "nan is not a usable number"),
        ({"a.xml": voc(("short", ("1,234", 1, 2, 3)))}, "'1,234' is not a plain number"),
        ({"a.xml": voc("short").replace("bndbox", "box")}, "no <bndbox>"),
        ({"a.xml": voc("short", size=(400, 200))}, "drawn on 400 x 200, but the photo is 200 x 100"),
        ({"a.txt": f"1 {YOLO_BOX}\n2 {YOLO_BOX}"}, "line 2: class 2 has no name"),
        ({"a.txt": "1 60 35 40 30"}, "not fractions"),
        ({"a.txt": "1 0.3 0.3 0.1"}, "expected a class number"),
        ({"a.txt": f"0.5 {YOLO_BOX}"}, "expected a class number"),
        ({"a.txt": "1 .1 .1 .2 .2 .3 .3 45"}, "an angle is not read"),
        ({"a.txt": f"1 {YOLO_BOX}".encode("utf-16")}, "not UTF-8"),
        ({"a.json": '{"shapes": ['}, "not valid JSON"),
        ({"a.json": {"shapes": [{"label": "short"}]}}, "'points' is missing"),
        ({"a.json": {"shapes": None}}, "wrong kind"),
        ({"c.json": coco({"a.jpg": [7]})}, "a.jpg: the category id 7"),
        ({"c.json": coco({"a.jpg": [{"image_id": 5}]})}, "the image id 5"),
        ({"c.json": coco({"a.jpg": [{"bbox": [1, 2]}]})}, "a bbox is not"),
    ],
)
def test_a_faulty_annotation_is_named_with_its_cause(tmp_path, files, cause):
    with pytest.raises(BadFiles) as refusal:
        opened(tmp_path, NAMES | {"a.jpg": photo()} | files)
    assert [entry.name for entry in refusal.value.files] == list(files)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", voc("short", "spur")),
        ("a.txt", f"1 {YOLO_BOX}\n0 0.2 0.2 0.4 0.2 0.3 0.5"),
        ("data.yaml", "names: {0: spur, 1: short}\ntrain: [a, b]"),
        ("a.json", labelme("circle")),
        ("c.json", coco({"a.jpg": [1, {"segmentation": [[40, 20, 80, 20, 60, 50]]}]})),
    ],
    ids=["voc", "yolo", "yaml", "labelme", "coco"],
)
def test_a_mangled_file_gives_boxes_on_the_photo_or_a_message_with_its_name(tmp_path, name, content):
    draw, data = random.Random(0), as_bytes(content)
    for _ in range(100):
        at = draw.randrange(len(data))
        mangled = (
            data[:at]
            + draw.choice([b"", b"-", b"9e99", b"[]", b"null", b'"', b"\xff"])
            + data[at + draw.randrange(4) :]
        )
        try:
            source = opened(tmp_path, NAMES | {"a.jpg": photo(), "a.txt": f"1 {YOLO_BOX}", name: mangled})
        except ValueError as error:
            assert name in str(error) or "has no name" in str(error)
        else:
            assert all(0 <= x0 < x1 <= 200 and 0 <= y0 < y1 <= 100 for _, (x0, y0, x1, y1) in boxes(source)["a.jpg"])


def test_unusable_shapes_are_listed_and_never_make_a_good_board(tmp_path):
    outside, flat = ("spur", (300, 20, 340, 50)), ("spur", (0, 0, 0, 0))
    source = opened(tmp_path, photos("a.jpg", "b.jpg") | {"a.xml": voc("short", outside), "b.xml": voc(flat)})
    assert boxes(source) == {"a.jpg": SHORT}
    assert [(entry.name, entry.reason) for entry in source.left_out] == [
        ("a.xml", "a shape lies outside its photo"),
        ("b.xml", "a shape has no area"),
        ("b.xml", "no usable shape, and so not a good board either"),
    ]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["Spur/1.jpg", "Mouse_bite/1.jpg", "mouse bite/2.jpg"], ["mouse_bite", "spur", "mouse_bite"]),
        (["Training/scratch/1.jpg", "valid/scratch/1.jpg"], ["scratch", "scratch"]),
        (["dent/test/1.jpg", "rotation/train/images/1.jpg"], ["dent", "rotation"]),
        (["a/short/x/1.jpg", "b/dent/x/1.jpg"], ["short", "dent"]),
        (["dent/1.jpg", "dent/more/2.jpg", "hole/high_temp.jpg"], ["dent", "dent", "hole"]),
        (["short/1.jpg"], ["short"]),
    ],
)
def test_class_folders(tmp_path, names, labels):
    source = opened(tmp_path, photos(*names))
    assert list(boxes(source).values()) == [[(label, (0, 0, 200, 100))] for label in labels]


def test_what_lies_outside_the_class_folders_is_listed(tmp_path):
    source = opened(tmp_path, photos("train/short/1.jpg", "train/2.jpg", "train/short/3.cr2"))
    assert source.classes == ("short",)
    assert list(reasons(source.left_out)) == ["train/2.jpg", "train/short/3.cr2"]


@pytest.mark.parametrize("names", [["1.jpg"], ["day1/1.jpg"], ["train/1.jpg", "test/images/1.jpg"]])
def test_photos_alone_are_no_source(tmp_path, names):
    with pytest.raises(ValueError, match=r"no usable photos.*no annotation file"):
        opened(tmp_path, photos(*names))
