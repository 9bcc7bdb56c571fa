"""Quirks of what Label Studio, Roboflow and CVAT really write."""

import json
from base64 import urlsafe_b64encode

import pytest
from support.exports import BOX, YOLO_BOX, boxes, coco, opened, photos, reasons

RECTANGLE = {"x": 20, "y": 20, "width": 20, "height": 30, "rectanglelabels": ["short"]}


def task(address, value):
    result = {"id": "r", "original_width": 200, "original_height": 100, "value": value}
    return json.dumps([{"data": {"image": address}, "annotations": [{"result": [result]}]}])


def as_yolo(name):
    return {f"labels/{name}.txt": f"0 {YOLO_BOX}", "classes.txt": "short"}


@pytest.mark.parametrize(
    "labels",
    [
        {"result.json": coco({"..\\..\\label-studio\\media\\upload\\4\\cb0618f6-top_side_1.jpg": [1]})},
        {"result.json": coco({"/data/local-files/?d=lot/top%20side%20%281%29.jpg": [1]})},
        {"result.json": coco({"/data/local-files/?d=top%20side%20(1).jpg": [1]})},
        as_yolo("cb0618f6-top_side_1"),
        as_yolo("cb0618f6__top%20side%20%281%29"),
        {"p.json": task("/data/upload/4/cb0618f6-top_side_1.jpg", RECTANGLE)},
        {
            "p.json": task(
                f"/tasks/1/resolve/?fileuri={urlsafe_b64encode(b's3://b/top side (1).jpg').decode()}", RECTANGLE
            )
        },
    ],
)
def test_label_studio_s_names_find_the_user_s_own_photo(tmp_path, labels):
    source = opened(tmp_path, photos("images/top side (1).jpg", "images/top side (2).jpg") | labels)
    assert boxes(source) == {"images/top side (1).jpg": [("short", BOX)]}


def test_a_date_is_no_upload_prefix(tmp_path):
    with pytest.raises(ValueError, match="its photo is missing"):
        opened(tmp_path, photos("images/a.jpg") | as_yolo("20240131-a"))


@pytest.mark.parametrize(
    "labels",
    [
        {"p.json": task("/data/upload/1/cb0618f6-a.jpg", {"taxonomy": [["copper", "short"]]})},
        {"p.csv": "annotation_id,annotator,choice,id,image\n1,1,short,1,/data/upload/1/cb0618f6-a.jpg\n"},
    ],
)
def test_label_studio_s_classes_of_whole_pictures(tmp_path, labels):
    assert boxes(opened(tmp_path, photos("lot/a.jpg") | labels)) == {"lot/a.jpg": [("short", (0, 0, 200, 100))]}


@pytest.mark.parametrize(
    "files",
    [
        photos("short/a.jpg", "Unlabeled/b.jpg"),
        photos("short/a.jpg", "no_label/b.jpg"),
        photos("x/a.jpg", "x/b.jpg") | {"x/_classes.csv": "filename, Unlabeled, short\na.jpg, 0, 1\nb.jpg, 1, 0\n"},
    ],
)
def test_pictures_that_nobody_labelled_are_no_class(tmp_path, files):
    source = opened(tmp_path, files)
    assert (source.classes, [*reasons(source.left_out).values()]) == (("short",), ["it is not labelled"])


def test_dota_is_named(tmp_path):
    with pytest.raises(ValueError, match="DOTA's format"):
        opened(tmp_path, photos("images/a.jpg") | {"labelTxt/a.txt": "40 20 80 20 80 50 40 50 short 0\n"})
