import random

import pytest
from support.exports import YOLO_BOX, coco, field, opened, photo, photos, reasons, voc_set, write

HASH = "0123456789abcdef" * 2


def groups(source):
    found = {}
    for sample in source.samples:
        found.setdefault(sample.photo, []).append(sample.name)
    return sorted(found.values())


def yolo_set(*names):
    labels = {name.replace("images", "labels").replace(".jpg", ".txt"): f"0 {YOLO_BOX}" for name in names}
    return photos(*names) | labels | {"classes.txt": "short"}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a.jpg", f"x/a_jpg.rf.{HASH}.jpg", f"a_JPG.rf.{HASH[::-1]}.jpg", "y/a_roi_12.png"], "a"),
        (["a_roi_1.jpg", f"a_roi_2_jpg.rf.{HASH}.jpg", f"a_png_jpg.rf.{HASH}_jpg.rf.{HASH}.jpg"], "a"),
        (["v1.2 b.jpg", f"v1-2-b_jpg.rf.{HASH}.jpg"], "v1-2-b"),
        (["01_short_02.jpg", "x/01_short_02.jpg", "rotation_90_light_01_short_02_3_600.jpg"], "01_short_02"),
    ],
)
def test_copies_and_derivatives_are_one_photo(tmp_path, names, expected):
    assert set(field(opened(tmp_path, voc_set(*names)), "photo").values()) == {expected}


def test_a_common_name_alone_is_not_one_photo(tmp_path):
    names = ["a_1.jpg", "a_2.jpg", "test/1.jpg", "train/1.jpg"]
    assert groups(opened(tmp_path, voc_set(*names))) == [[name] for name in names]


def test_identical_files_join_their_photos(tmp_path):
    files = voc_set("a.jpg", "a_roi_1.jpg", "b.jpg", "b_roi_1.jpg", "c.jpg") | {"a.jpg": photo(), "b.jpg": photo()}
    assert groups(opened(tmp_path, files)) == [["a.jpg", "a_roi_1.jpg", "b_roi_1.jpg"], ["c.jpg"]]


def test_a_rule_joins_repeat_shots(tmp_path):
    files = voc_set("sn1_shot1.jpg", "x/sn1_shot2.jpg", "sn2_shot1.jpg", "single.jpg")
    source = opened(tmp_path, files, photo_pattern=r"(.+)_shot\d")
    assert list(field(source, "photo").values()) == ["single", "sn1", "sn2", "sn1"]


def test_equal_names_of_two_designs_are_two_photos(tmp_path):
    source = opened(tmp_path, voc_set("a/1_roi_0.jpg", "b/1_roi_0.jpg"), board_pattern="^(.*)/")
    assert groups(source) == [["a/1_roi_0.jpg"], ["b/1_roi_0.jpg"]]


@pytest.mark.parametrize("seed", range(5))
def test_a_shared_photo_stays_only_in_its_most_held_out_split(tmp_path, seed):
    draw, order = random.Random(seed), ["train", "val", "test"]
    copies = [(f"p{draw.randrange(8)}", draw.choice(order), number) for number in range(20)]
    names = {f"{split}/{name}_jpg.rf.{number:032x}.jpg": (name, split) for name, split, number in copies}
    home = {name: max((s for other, s, _ in copies if other == name), key=order.index) for name, _, _ in copies}
    source = opened(tmp_path, voc_set(*names))
    kept = {file: split for file, (name, split) in names.items() if split == home[name]}
    assert field(source, "split") == kept
    assert set(reasons(source.left_out)) == set(names) - set(kept)
    shared = len({names[file][0] for file in set(names) - set(kept)})
    assert f"Photos that the source's splits share, kept only in the most held-out: {shared}." in source.notes


ABC = ("a.jpg", "b.jpg", "c.jpg")
ROBOFLOW = ("train/images/a.jpg", "valid/images/b.jpg", "test/images/c.jpg")
ALL_THREE = ["train", "val", "test"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (voc_set(*ABC), [None] * 3),
        (voc_set("Training/a.jpg", "validation/b.jpg", "x/test_set/c.jpg"), ALL_THREE),
        (voc_set("a.jpg", "contest/b.jpg", "test/c.jpg"), [None, None, "test"]),
        (yolo_set(*ROBOFLOW) | {"data.yaml": "train: ../train/images\nval: ../valid/images"}, ALL_THREE),
        (
            yolo_set("images/x/a.jpg", "images/y/b.jpg", "images/z/c.jpg")
            | {
                "data.yaml": "path: /gone\ntrain: [/home/me/pcb/images/x]\nvalid: C:\\pcb\\images\\y\ntest: ./images/z/"
            },
            ALL_THREE,
        ),
        (
            yolo_set(*ROBOFLOW[:2]) | {"data.yaml": "train: train/images\nval: valid/images\ntest: valid/images"},
            ["train", "test"],
        ),
        (yolo_set("images/a.jpg") | {"data.yaml": "train: images\nval: images"}, ["train"]),
        (yolo_set("x/images/a.jpg") | {"data.yaml": "train: x/images\nval: y/images\ntest: test/images"}, ["train"]),
        (
            yolo_set(*ABC) | {"data.yaml": "val: held.txt", "held.txt": "./b.jpg", "test.txt": "C:\\my data\\c.jpg"},
            [None, "val", "test"],
        ),
        (
            voc_set(*ABC)
            | {f"ImageSets/Main/{name}.txt": ids for name, ids in {"trainval": "a\nb", "val": "b", "test": "c"}.items()}
            | {"ImageSets/Main/short_test.txt": "a -1", "ImageSets/Segmentation/test.txt": "a"},
            ALL_THREE,
        ),
        (voc_set(*ABC) | {"train.txt": "a\nb\nc", "test.txt": "c"}, ["train", "train", "test"]),
        (
            photos(*ABC) | {"train.json": coco({name: [1] for name in ABC}), "pcb_test.json": coco({"c.jpg": [1]})},
            ["train", "train", "test"],
        ),
    ],
)
def test_own_splits(tmp_path, files, expected):
    samples = sorted(opened(tmp_path, files).samples, key=lambda sample: sample.photo)
    assert [sample.split for sample in samples] == expected


@pytest.mark.parametrize(
    ("names", "templates", "pattern", "expected"),
    [
        (["k1_1.jpg", "k2_1.jpg"], [], None, [(None, None)] * 2),
        (["x/k1_1.jpg", "x/y/k2_1.jpg"], [], "^([^_]+)_", [("k1", None), ("k2", None)]),
        (["k1/1.jpg", "k2/1.jpg"], ["K1.png"], "^([^/]+)", [("k1", "K1.png"), ("k2", None)]),
        (["k1/1.jpg", "k2/1.jpg"], ["k1.png", "k2.png"], None, [("k1", "k1.png"), ("k2", "k2.png")]),
        (["k10_1.jpg", "k1_b_1.jpg"], ["k1.jpg", "k1_b.jpg"], None, [(None, None), ("k1_b", "k1_b.jpg")]),
        (["1.jpg", "2.jpg"], ["master.jpg"], None, [(None, "master.jpg")] * 2),
        (["1.jpg", "2.jpg"], ["1_golden.jpg", "2.jpg"], None, [(None, "1_golden.jpg"), (None, "2.jpg")]),
    ],
)
@pytest.mark.parametrize("place", ["outside", "source/references", "source/templates"])
def test_designs_and_templates(tmp_path, names, templates, pattern, expected, place):
    folder = write(tmp_path / place, photos(*templates))
    named = folder if templates and place != "source/templates" else None
    source = opened(tmp_path / "source", voc_set(*names), board_pattern=pattern, templates=named)
    found = [(s.board, s.template and s.template.name.rpartition("/")[2]) for s in source.samples]
    assert found == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"board_pattern": "("}, "not a regular expression"),
        ({"board_pattern": "(a)_"}, r"no design for 1 files, such as b_1\.jpg"),
        ({"photo_pattern": "shot"}, "matches no file"),
        ({"templates": ["x.jpg", "y.jpg"]}, "none is named after a design"),
        ({"templates": ["a.jpg", "a.png"]}, "both templates"),
        ({"templates": ["notes.txt"]}, "no template images"),
    ],
)
def test_rules_that_do_not_fit_are_refused(tmp_path, options, message):
    if "templates" in options:
        options = {"templates": write(tmp_path / "golden", photos(*options["templates"]))}
    with pytest.raises(ValueError, match=message):
        opened(tmp_path / "source", voc_set("a_1.jpg", "b_1.jpg"), **options)
