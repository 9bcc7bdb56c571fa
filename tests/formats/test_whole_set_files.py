"""Formats with one file for many photos: CVAT, Label Studio, CreateML, tables and the Hub's."""

import json

import datasets
import pytest
from support.exports import BOX, HEIGHT, WIDTH, boxes, coco, field, mask, opened, photo, photos, reasons, voc_set

from pcb_boards.sources import open_source

WHOLE = (0, 0, WIDTH, HEIGHT)
PLACE = {"x": 20, "y": 20, "width": 20, "height": 30}
SIZE = {"original_width": WIDTH, "original_height": HEIGHT}
RECTANGLE = SIZE | {"value": PLACE | {"rectanglelabels": ["Short"]}}
XYWH = [40, 20, 40, 30]


def lines(*rows):
    return "\n".join(map(json.dumps, rows))


def task(image, *results, **answer):
    return {"data": {"image": image}, "annotations": [{"result": results, **answer}], "predictions": [{"result": []}]}


@pytest.mark.parametrize(
    "files",
    [
        {
            "annotations.xml": '<annotations><meta/><image name="a b.jpg">'
            '<box label="short" xtl="40" ytl="20" '
            'xbr="80" ybr="50"><attribute name="x">1</attribute>'
            '</box><tag label="night"/></image><image name="good.jpg"/></annotations>'
        },
        {"p.json": [task("/data/upload/3/0a1b2c3d-a%20b.jpg", RECTANGLE), task("s3://lot/good.jpg?Signature=x.y")]},
        {
            "p.json": [
                task(
                    "/data/local-files/?d=x/a%20b.jpg",
                    SIZE | {"id": "q", "value": PLACE},
                    {"id": "q", "value": PLACE | {"labels": ["short"]}},
                ),
                task("good.jpg", {"value": {"choices": ["OK"]}}),
            ]
        },
        {
            "p.json": [
                {"image": "a b.jpg", "annotation_id": 1, "label": [SIZE | RECTANGLE["value"]]},
                {"image": "good.jpg", "annotation_id": 2},
            ]
        },
        {
            "c.json": [
                {
                    "image": "a b.jpg",
                    "annotations": [{"label": "short", "coordinates": {"x": 60, "y": 35, "width": 40, "height": 30}}],
                },
                {"image": "good.jpg", "annotations": []},
            ]
        },
        {
            "t.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n"
            "a b.jpg,200,100,short,40,20,80,50\ngood.jpg,200,100,,,,,"
        },
        {
            "t.csv": "\ufeffLine 2;;\r\n\r\nImage Name;Defect;X1;Y1;X2;Y2\r\n"
            '"C:\\x\\a b.JPG";Short;40,0;20;80;50\r\n;;\r\ngood;OK;;;;'
        },
        {"t.tsv": "image\tlabel\tx\ty\twidth\theight\na b.jpg\tshort\t40\t20\t40\t30\ngood.jpg"},
        {"t.csv": "image_id,class_id,x_center,y_center,w,h\na b,1,.3,.35,.2,.3\ngood", "classes.txt": "spur\nshort"},
        {"t.csv": "ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax\na b,short,1,.2,.4,.2,.5\ngood"},
        {"t.csv": "name,type,left,top,right,bottom\na b.jpg,short,40,20,80,50\ngood.jpg"},
        {"t.csv": "a b.jpg,40,20,80,50,short\ngood.jpg,,,,,"},
        {"t.csv": 'file_name,label,bbox\na b.jpg,short,"[40, 20, 40, 30]"\ngood.jpg,,'},
        {"t.json": [{"file": "a b.jpg", "label": "short", "bbox": XYWH}, {"file": "good.jpg", "bbox": []}]},
        {
            "metadata.csv": "file_name,objects\n"
            "a b.jpg,\"{'bbox': [[40, 20, 40, 30]], 'category': ['short']}\"\ngood.jpg,"
        },
        {
            "metadata.jsonl": lines(
                {"file_name": "a b.jpg", "objects": [{"bbox": XYWH, "label": "short"}]},
                {"file_name": "good.jpg", "objects": []},
            )
        },
        {
            "metadata.jsonl": lines(
                {"file_name": "a b.jpg", "objects": {"bbox": [XYWH], "categories": ["short"]}},
                {"file_name": "good.jpg", "objects": {"bbox": [], "categories": []}},
            )
        },
    ],
)
def test_a_defect_and_a_good_board(tmp_path, files):
    source = opened(tmp_path, photos("lot1/a b.jpg", "lot2/good.jpg", "lot2/new.jpg") | files)
    assert boxes(source) == {"lot1/a b.jpg": [("short", BOX)], "lot2/good.jpg": []}
    assert reasons(source.left_out) == {"lot2/new.jpg": "no annotation file"}


@pytest.mark.parametrize(
    "files",
    [
        {"metadata.csv": "file_name,label,split\nlot1/a.jpg,short,train\nlot2/a.jpg,spur,validation"},
        {"train.csv": "path,class\nlot1/a.jpg,short", "val.csv": "path,class\nlot2/a.jpg,spur"},
        {
            "t.csv": "image,label\nlot1/a.jpg,1\nlot2/a.jpg,0",
            "labels.txt": "spur\nshort",
            "train.txt": "lot1/a.jpg",
            "val.txt": "lot2/a.jpg",
        },
        {
            "_classes.csv": "filename, Short, Spur\nlot1/a.jpg, 1, 0\nlot2/a.jpg, 0, 1",
            "s.csv": "image,split\nlot1/a.jpg,train\nlot2/a.jpg,val",
        },
    ],
)
def test_a_table_of_classes_overrules_the_folders(tmp_path, files):
    source = opened(tmp_path, photos("lot1/a.jpg", "lot2/a.jpg") | files)
    assert boxes(source) == {"lot1/a.jpg": [("short", WHOLE)], "lot2/a.jpg": [("spur", WHOLE)]}
    assert list(field(source, "split").values()) == ["train", "val"]


def test_a_cvat_project_has_subsets(tmp_path):
    box = '<box label="{}" xtl="40" ytl="20" xbr="80" ybr="50"/>'
    images = "".join(f'<image name="1.jpg" subset="{s}">{box.format(s)}</image>' for s in ("Train", "Validation"))
    files = photos("images/Train/1.jpg", "images/Validation/1.jpg") | {
        "annotations.xml": f"<annotations>{images}</annotations>"
    }
    assert [(s.split, s.shapes[0].label) for s in opened(tmp_path, files).samples] == [
        ("train", "train"),
        ("val", "validation"),
    ]


def test_a_task_that_is_not_done_is_no_good_board(tmp_path):
    tasks = [
        task("a.jpg", RECTANGLE),
        task("b.jpg", was_cancelled=True),
        {"data": {"image": "c.jpg"}, "annotations": []},
    ]
    source = opened(tmp_path, photos("a.jpg", "b.jpg", "c.jpg") | {"p.json": tasks})
    assert (list(boxes(source)), list(reasons(source.left_out))) == (["a.jpg"], ["b.jpg", "c.jpg"])


def test_a_models_output_is_not_labels(tmp_path):
    found = {"found.csv": "image,label,x0,y0,x1,y1,confidence\nb.jpg,spur,1,1,9,9,0.8"}
    assert list(boxes(opened(tmp_path, voc_set("a.jpg") | photos("b.jpg") | found))) == ["a.jpg"]


def test_cocos_other_tasks_are_not_read(tmp_path):
    others = {"captions_val.json": coco({"a.jpg": []}), "person_keypoints_val.json": coco({"a.jpg": []})}
    source = opened(tmp_path, photos("a.jpg") | others | {"instances_val.json": coco({"a.jpg": [1]})})
    assert (boxes(source), source.label_order) == ({"a.jpg": [("short", BOX)]}, ("", "short"))


def parquet(folder, name, rows, **columns):
    rows = [row | {"image": {"bytes": photo(f"{name}{at}"), "path": row.get("image")}} for at, row in enumerate(rows)]
    (folder / "data").mkdir(exist_ok=True)
    table = datasets.Dataset.from_list(rows, datasets.Features(image=datasets.Image(), **columns))
    table.to_parquet(folder / f"data/{name}-00000-of-00001.parquet")


LABEL = datasets.ClassLabel(names=["Spur", "Short"])
NUMBERS = datasets.Sequence(datasets.Value("float32"))


def test_hub_classification(tmp_path):
    parquet(tmp_path, "train", [{"image": "1.jpg", "label": 1}, {"image": "1.jpg", "label": 0}], label=LABEL)
    parquet(tmp_path, "validation", [{"label": 0}, {"label": -1}], label=LABEL)
    source = open_source(tmp_path)
    assert [(s.split, s.shapes[0].label, s.image.read_bytes()) for s in source.samples] == [
        ("train", "short", photo("train0")),
        ("train", "spur", photo("train1")),
        ("val", "spur", photo("validation0")),
    ]
    assert (source.label_order, [entry.reason for entry in source.left_out]) == (
        ("spur", "short"),
        ["it is not labelled"],
    )


@pytest.mark.parametrize(("bbox", "box"), [([120, 40, 40, 30], (120, 40, 160, 70)), ([120, 40, 160, 70],) * 2])
def test_hub_detection_with_sizes_or_corners(tmp_path, bbox, box):
    objects = {"bbox": datasets.Sequence(NUMBERS), "category": datasets.Sequence(LABEL)}
    rows = [{"objects": {"bbox": [bbox] * count, "category": [1] * count}} for count in (1, 1, 0)]
    parquet(tmp_path, "test", rows, objects=objects)
    assert list(boxes(open_source(tmp_path)).values()) == [[("short", tuple(box))]] * 2 + [[]]


def test_hub_segmentation(tmp_path):
    parquet(tmp_path, "train", [{"label": {"bytes": mask((2, BOX)), "path": None}}], label=datasets.Image())
    assert list(boxes(opened(tmp_path, {"id2label.json": {0: "none", 1: "spur", 2: "short"}})).values()) == [
        [("short", BOX)]
    ]
