"""Photos with masks, good boards, class folders beside other files, and the files that give splits."""

import io
import tarfile
import zipfile

import pytest
from support.exports import (
    BOX,
    YOLO_BOX,
    boxes,
    field,
    mask,
    opened,
    photo,
    photos,
    reasons,
    voc,
    voc_set,
    write,
    write_zip,
)

from pcb_boards.sources import open_source

OTHER = (120, 60, 150, 90)
SHORT = [("short", BOX)]
LOTS = photos("lot1/a.jpg", "lot2/b.jpg")


def test_mvtec(tmp_path):
    files = photos(*(f"pcb/{folder}/000.png" for folder in ("train/good", "test/good", "test/bent", "test/cut")))
    files |= {"pcb/ground_truth/bent/000_mask.png": mask((255, BOX), (255, OTHER)), "pcb/license.txt": ""}
    source = opened(tmp_path, files | {"pcb/ground_truth/cut/000_mask.png": mask((255, OTHER))})
    assert boxes(source) == {
        "test/bent/000.png": [("bent", BOX), ("bent", OTHER)],
        "test/cut/000.png": [("cut", OTHER)],
        "test/good/000.png": [],
        "train/good/000.png": [],
    }
    assert source.left_out == ()


@pytest.mark.parametrize("start", ["", "pcb1"])
def test_visa(tmp_path, start):
    image, drawn = "pcb1/Data/Images/{}.JPG".format, "pcb1/Data/Masks/{}.png".format
    rows = {"Anomaly/000": "melt", "Anomaly/001": '"scratch,melt"', "Normal/000": "normal"}
    files = photos(*map(image, rows)) | {
        drawn("Anomaly/000"): mask((2, BOX)),
        drawn("Anomaly/001"): mask((2, OTHER), (3, BOX)),
    }
    cells = [(image(name), label, drawn(name) * (label != "normal")) for name, label in rows.items()]
    files["pcb1/image_anno.csv"] = "image,label,mask\n" + "\n".join(map(",".join, cells))
    for name, splits in {"1cls": ("test", "test", "train"), "2cls_highshot": ("train", "test", "test")}.items():
        lines = [
            f"pcb1,{split},anomaly,{path},{drawing}" for split, (path, _, drawing) in zip(splits, cells, strict=True)
        ]
        files[f"split_csv/{name}.csv"] = "\n".join(["object,split,label,image,mask", *lines])
    source = open_source(write(tmp_path, files) / start)
    assert list(boxes(source).values()) == [[("melt", BOX)], [("melt", OTHER), ("scratch", BOX)], []]
    assert list(field(source, "split").values()) == ([None] * 3 if start else ["test", "test", "train"])


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"lot1/a_mask.png": mask((255, BOX))}, [("defect", BOX)]),
        ({"lot1/a.png": mask((255, BOX))}, [("defect", BOX)]),
        ({"truth/a.png": mask((1, BOX), (2, OTHER))}, [("class_1", BOX), ("class_2", OTHER)]),
        ({"masks/lot1/a.png": mask((255, BOX)), "classes.txt": "short\nspur"}, [("defect", BOX)]),
        (
            {"lot1/a_mask.png": mask((1, BOX)), "lot1/_classes.csv": "Pixel Value, Class\n0, background\n1, short"},
            SHORT,
        ),
        (
            {
                "SegmentationClass/a.png": mask(((9, 8, 7), BOX)),
                "labelmap.txt": "short:9,8,7::",
                "Annotations/a.xml": voc(),
            },
            SHORT,
        ),
        ({"SegmentationClass/a.png": mask((255, OTHER)), "Annotations/a.xml": voc("short")}, SHORT),
        ({"masks/a.png": mask((255, BOX)), "labels.csv": "filename,label\na.jpg,short"}, SHORT),
        ({"masks/a.png": mask()}, []),
        (
            {
                "SegmentationClass/a.png": mask((1, BOX)),
                "SegmentationObject/a.png": mask((1, BOX), (2, (60, 20, 80, 50))),
            },
            [("defect", (40, 20, 60, 50)), ("defect", (60, 20, 80, 50))],
        ),
    ],
)
def test_masks(tmp_path, files, expected):
    assert list(boxes(opened(tmp_path, photos("lot1/a.jpg", "lot2/b.jpg") | files)).values()) == [expected]


def test_a_black_and_white_mask_among_masks_of_named_classes_is_no_good_board(tmp_path):
    files = LOTS | {"masks/a.png": mask((2, BOX)), "masks/b.png": mask((255, OTHER))}
    with pytest.raises(ValueError, match=r"masks/b\.png.*classes\.txt does not name 255"):
        opened(tmp_path / "unnamed", files | {"classes.txt": "short\nspur"})
    for name, expected in (("short", [("short", OTHER)]), ("void", [])):
        source = opened(tmp_path / name, files | {"classes.txt": f"1 open\n2 spur\n255 {name}"})
        assert list(boxes(source).values()) == [[("spur", BOX)], expected]


def test_void_is_neither_defect_nor_background(tmp_path):
    files = {"masks/a.png": mask((1, BOX), (255, OTHER)), "masks/b.png": mask((255, OTHER))}
    source = opened(tmp_path, LOTS | files)
    assert list(boxes(source).values()) == [[("defect", BOX)], []]
    assert [[shape.box for shape in sample.ignored] for sample in source.samples] == [[OTHER]] * 2


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"export.json": {"a.jpg7": {"filename": "a.jpg", "regions": [{"shape_attributes": {}}]}}},
            "export.json .* VIA's",
        ),
        ({"lot1/a.jpg.json": {"objects": [{"classTitle": "short"}]}}, "a.jpg.json .* Supervisely's .* COCO"),
        ({"result.xml": '<run><board file="a.jpg"/></run>'}, "result.xml .* not known"),
        ({"labels.json": {"1": [4, 5]}}, "labels.json"),
        ({"all.txt": "lot1/a.jpg 1,2,3,4,0"}, "all.txt .* Keras"),
        ({"t.csv": "filename,class,x,y,radius\na.jpg,short,1,2,3"}, "t.csv .* xmin"),
        ({"t.xlsx": b"PK"}, "t.xlsx .* CSV"),
        ({"t.csv": "文件,类别\na.jpg,短路".encode("gbk")}, "t.csv.* not UTF-8"),
        ({"train.txt": "lot1/a.jpg 0\nlot2/b.jpg 0"}, "train.txt has more than names"),
        ({"labels.zip": b"PK"}, "labels.zip .* unpack"),
        ({"data.yaml": "names: [short]"}, "no label file"),
        ({"SegmentationClass/x.png": mask((1, BOX))}, "SegmentationClass/x.png seems to be a mask"),
        ({"lot1/label.png": mask((1, BOX))}, "label.png seems to be a mask"),
        ({"lot1/a.xml": "<annotation"}, "a.xml"),
    ],
)
@pytest.mark.parametrize("skip_bad", [False, True])
def test_folders_are_no_classes_beside_labels_that_go_unread(tmp_path, files, message, skip_bad):
    with pytest.raises(ValueError, match=message if not skip_bad or "UTF" not in message else "t.csv"):
        opened(tmp_path, LOTS | files, skip_bad=skip_bad)


@pytest.mark.parametrize(
    "files",
    [
        {"README.dataset.txt": "1 and 2 are defects", "camera.json": {"gain": 1}, "photos.zip": b"PK"},
        {
            "train_list.txt": "mask/1.jpg 0\nsolder_mask/1.jpg 1",
            "val_list.txt": "ok/1.jpg 2",
            "labels.txt": "mask\nsolder_mask\nok",
        },
        {"t.csv": "filename,label\nmask/1.jpg,0\nsolder_mask/1.jpg,1\nok/1.jpg,2"},
    ],
)
def test_class_folders_beside_other_files(tmp_path, files):
    source = opened(tmp_path, photos("mask/1.jpg", "solder_mask/1.jpg", "ok/1.jpg") | files)
    assert source.classes == ("mask", "ok", "solder_mask")


def test_an_inspection_machines_reference_crops_are_templates(tmp_path):
    source = opened(tmp_path, photos("short/1.jpg", "short/1_T.jpg", "spur/1.jpg", "spur/1_T.jpg"))
    assert {s.name: s.template.name for s in source.samples} == {
        f"{c}/1.jpg": f"{c}/1_T.jpg" for c in ("short", "spur")
    }


def test_folders_of_good_boards(tmp_path):
    files = voc_set("NG/a.jpg", "normal/b.jpg") | photos("OK/c.jpg", "x/Good/day1/d.jpg", "normal/e.jpg", "NG/f.jpg")
    source = opened(tmp_path, files)
    assert [name for name, found in boxes(source).items() if not found] == ["OK/c.jpg", "x/Good/day1/d.jpg"]
    assert list(reasons(source.left_out)) == ["NG/f.jpg", "normal/e.jpg"]
    assert source.notes == ("Photos with no annotation in a folder of good boards, taken as good: 2.",)


def labelled(*stems):
    return photos(*(f"{stem}.jpg" for stem in stems)) | {
        f"{stem.replace('images', 'labels')}.txt": f"1 {YOLO_BOX}" for stem in stems
    }


def test_yolo_backgrounds(tmp_path):
    files = labelled("images/train/a") | photos("images/train/b.jpg", "images/test/c.jpg", "images/new/d.jpg")
    source = opened(tmp_path, files | {"data.yaml": "train: images/train\ntest: images/test\nnames: [spur, short]"})
    assert boxes(source) == {"images/train/a.jpg": SHORT, "images/train/b.jpg": []}
    source = opened(tmp_path, {"labels/train/renamed.txt": f"1 {YOLO_BOX}"}, skip_bad=True)
    assert boxes(source) == {"images/train/a.jpg": SHORT}


FOLDS = {f"fold{k}.yaml": f"train: images/p{3 - k}\nval: images/p{k}\nnc: 2" for k in (1, 2)}
LISTS = {
    f"fold{k}/{split}.txt": f"./images/p{part}/{'ab'[part - 1]}.jpg"
    for k in (1, 2)
    for split, part in (("train", 3 - k), ("val", k))
}


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("data/fold1.yaml", {f"data/{name}": text for name, text in FOLDS.items()}),
        ("configs/a.yaml", {"configs/a.yaml": "path: ../data\n" + FOLDS["fold1.yaml"]}),
        ("a.yaml", {"a.yaml": "path: /home/someone/data\n" + FOLDS["fold1.yaml"]}),
        ("configs/a.yaml", {"configs/a.yaml": FOLDS["fold1.yaml"].replace("images", "../data/images")}),
        (
            "data/a.yml",
            {"data/a.yml": "train: fold1/train.txt\nval: fold1/val.txt\ntest:\nnc: 2"}
            | {f"data/{n}": t for n, t in LISTS.items()},
        ),
    ],
)
def test_a_named_settings_file_rules(tmp_path, name, files):
    source = open_source(
        write(tmp_path, labelled("data/images/p1/a", "data/images/p2/b", "data/images/p3/c") | files) / name
    )
    assert {s.photo: s.split for s in source.samples} == {"a": "val", "b": "train"}
    assert (source.classes, source.label_order) == (("class_1",), ("class_0", "class_1"))


@pytest.mark.parametrize("files", [FOLDS, LISTS, {name.replace("/", "_"): text for name, text in LISTS.items()}])
def test_rival_folds_are_not_merged(tmp_path, files):
    with pytest.raises(ValueError, match=r"by fold1.* but .* by fold2"):
        opened(tmp_path, labelled("images/p1/a", "images/p2/b") | files)


@pytest.mark.parametrize("name", ["test", "test_list"])
def test_a_stray_picture_does_not_turn_a_list_into_labels(tmp_path, name):
    files = labelled("a", "b") | {f"{name}.txt": "b.jpg b.txt", "labels.txt": "spur\nshort"}
    source = opened(tmp_path, files | photos(f"fig/{name}.jpg", "runs/labels.jpg"))
    assert field(source, "split") == {"a.jpg": None, "b.jpg": "test"}


def test_archives_that_are_not_read_in_place(tmp_path):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.jpg"), io.BytesIO())
    (tmp_path / "b").mkdir()
    write_zip(tmp_path / "b/all.zip", voc_set("a.jpg"))
    for name in ("a.tar.gz", "b"):
        with pytest.raises(ValueError, match="unpack"):
            open_source(tmp_path / name)


def test_zip_names_in_a_code_page_are_refused(tmp_path):
    data = write_zip(tmp_path / "a.zip", {"abcd/1.jpg": photo()}, zipfile.ZIP_STORED).read_bytes()
    (tmp_path / "a.zip").write_bytes(data.replace(b"abcd/", "短路/".encode("gbk")))
    with pytest.raises(ValueError, match="names in the zip are not UTF-8"):
        open_source(tmp_path / "a.zip")
