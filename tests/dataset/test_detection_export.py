import json
from dataclasses import replace

import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO

from pcb_boards.building import build
from pcb_boards.images import read_image
from pcb_boards.photo_sets import photos_digest, plan_photos
from pcb_boards.records import Shape
from pcb_boards.sources import open_source

AWKWARD = ["a/1.jpg", "b/1.jpg", "007.jpg", "7.jpg", "classes.jpg", "train.jpg", "a b:c?.jpg", "板.jpg", "x.png.jpg"]
AWKWARD += ["y.jpg", "y_temp.jpg", "y_mask.jpg", "labelmap.jpg", "test/good/z.jpg", "v1.2.jpg"]


@pytest.fixture(scope="module")
def source(small_source):
    renamed = [replace(sample, name=name) for sample, name in zip(small_source.samples, AWKWARD, strict=False)]
    return replace(small_source, samples=(*renamed, *small_source.samples[len(renamed) :]))


def content(plan):
    return {
        split: [(row.stem, row.image_id, [(s.label, s.box) for s in row.sample.shapes]) for row in rows]
        for split, rows in plan.items()
    }


@pytest.mark.parametrize("config", ["paper", "unseen-boards-1"])
@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_an_export_opens_again_with_the_same_photos_boxes_and_splits(source, tmp_path, format, config):
    summary = build(source, tmp_path / "out", format=format, config=config)
    again = open_source(tmp_path / "out")
    plan, reopened = plan_photos(source, config), plan_photos(again)
    assert content(reopened) == content(plan)
    assert (again.classes, again.left_out) == (source.classes, ())
    assert sum(not sample.shapes for sample in again.samples) == summary["good_boards"] == 3
    for split, rows in reopened.items():
        assert summary["configs"][config][split]["digest"] == photos_digest(rows)
        assert np.array_equal(read_image(rows[0].sample.image), read_image(plan[split][0].sample.image))


def test_pycocotools_reads_the_coco_export_with_its_crowds(source, tmp_path):
    crowd = Shape("short", (1, 2, 31, 22))
    source = replace(
        source, samples=tuple(replace(s, ignored=(crowd, Shape("void", crowd.box))) for s in source.samples)
    )
    build(source, tmp_path / "out", format="coco")
    rows = plan_photos(source)["test"]
    coco = COCO(tmp_path / "out/annotations/instances_test.json")
    assert coco.dataset["info"]["digest"] == photos_digest(rows)
    assert [coco.cats[number]["name"] for number in range(1, 7)] == list(source.classes)
    for row in rows:
        assert (tmp_path / "out/test" / coco.imgs[row.image_id]["file_name"]).is_file()
        found = [(entry["bbox"], entry["iscrowd"]) for entry in coco.imgToAnns[row.image_id]]
        boxes = [([x0, y0, x1 - x0, y1 - y0], 0) for x0, y0, x1, y1 in (shape.box for shape in row.sample.shapes)]
        assert found == boxes + [([1, 2, 30, 20], 1)] * bool(boxes)


def test_the_command_writes_a_yolo_folder_that_can_be_moved(voc, tmp_path, cli):
    done = cli("build", voc, "--format", "yolo", "--out", tmp_path / "out")
    text = (tmp_path / "out/data.yaml").read_text()
    settings = yaml.safe_load(text)
    assert (settings["test"], settings["names"][3]) == ("images/test", "short")
    assert settings["info"]["digests"]["test"] in done.stdout and str(tmp_path) not in text
    as_json = json.loads(cli("build", voc, "--format", "yolo", "--out", tmp_path / "out", "--json").stdout)
    assert as_json["format"] == "yolo"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"format": "voc"}, "choose one of parquet, coco, yolo"),
        ({"format": "coco", "config": "shifted"}, "only crops"),
        ({"format": "yolo", "config": "unseen-boards-4"}, "3 designs fill only"),
        ({"config": "unseen-boards-4"}, "3 designs fill only"),
    ],
)
def test_what_cannot_be_written_is_refused(source, tmp_path, arguments, message):
    with pytest.raises(ValueError, match=message):
        build(source, tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


def test_an_export_does_not_replace_a_built_dataset(source, tmp_path):
    assert list(build(source, tmp_path / "out", config="unseen-boards-0")["configs"]) == ["unseen-boards-0", "boards"]
    with pytest.raises(ValueError, match="holds an earlier dataset"):
        build(tmp_path / "out", tmp_path / "out", format="coco")
