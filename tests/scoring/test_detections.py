import json
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from support.detectors import detect, write_coco, write_yolo, xywh

from pcb_baseline import score
from pcb_boards.sources import open_source
from pcb_precision import mean_average_precision


@pytest.fixture(scope="module")
def source():
    return open_source("synthetic")


@pytest.fixture(scope="module")
def found(source):
    return detect(source)


@pytest.fixture(scope="module")
def check(source, found):
    drawn = [[{"box": shape.box, "label": shape.label} for shape in row.sample.shapes] for row, _ in found]
    expected = mean_average_precision([defects for _, defects in found], drawn, labels=source.classes)
    assert 0 < expected["map50_95"] < expected["map50"] < 100

    def same_as_the_metric(path, **options):
        results = score(path, **{"source": source} | options)
        for key in ("map50", "map50_95", "photos_without_detections", "false_calls", "regions", "views"):
            assert results[key] == pytest.approx(expected[key])
        return results

    return same_as_the_metric


@pytest.mark.parametrize(
    "photo",
    [
        lambda row: row.image_id,
        lambda row: str(row.image_id),
        lambda row: row.stem,
        lambda row: row.sample.name,
        lambda row: f"C:\\export\\images\\test\\{row.stem}.JPG",
    ],
)
def test_coco_results(tmp_path, source, found, check, photo):
    results = check(write_coco(tmp_path / "found.json", found, source.classes, photo))
    assert (results["data"]["photos"], results["file"], results["notes"]) == (len(found), "found.json", [])


def test_coco_category_ids_from_0(tmp_path, source, found, check):
    assert "from 0" in check(write_coco(tmp_path / "found.json", found, source.classes, first_id=0))["notes"][0]


def test_a_whole_coco_file_brings_its_own_ids(tmp_path, source, found, check):
    classes = source.classes[::-1]
    path = write_coco(tmp_path / "found.json", found, classes, lambda row: row.image_id + 5000)
    images = [{"id": row.image_id + 5000, "file_name": row.sample.name} for row, _ in found]
    categories = [{"id": number, "name": name.title()} for number, name in enumerate(classes, 1)]
    path.write_text(
        json.dumps({"images": images, "categories": categories, "annotations": json.loads(path.read_text())})
    )
    check(path)


def test_yolo_labels(tmp_path, source, found, check):
    folder = write_yolo(tmp_path / "runs/val", found, source.classes)
    (folder / "labels/classes.txt").write_text("\n".join(source.classes))
    check(folder)
    check(folder / "labels")


def test_ids_in_the_order_of_the_source_s_own_files(tmp_path, source, found, check):
    own = replace(source, label_order=source.classes[::-1])
    assert not check(write_yolo(tmp_path / "ours", found, source.classes), source=own)["notes"]
    theirs = write_yolo(tmp_path / "theirs", found, own.label_order)
    assert "label files" in check(theirs, source=own)["notes"][0]
    check(theirs, labels=own.label_order)
    with pytest.raises(ValueError, match=r"another order.*--labels"):
        score(theirs, source=source)


def in_columns(*names, form=list):
    return lambda box: dict(zip(names, form(box), strict=True))


TABLES = {
    "corners": in_columns("x0", "y0", "x1", "y1"),
    "corners from 1": in_columns("X1", "Y1", "X2", "Y2"),
    "VOC": lambda box: in_columns("xmin", "ymin", "xmax", "ymax")(box) | {"width": 640, "height": 480},
    "sizes": in_columns("left", "top", "width", "height", form=xywh),
    "centres": in_columns("cx", "cy", "w", "h", form=lambda b: [(b[0] + b[2]) / 2, (b[1] + b[3]) / 2, *xywh(b)[2:]]),
    "bbox": lambda box: {"bbox": xywh(box)},
    "pipeline": lambda box: {"box": in_columns("xmin", "ymin", "xmax", "ymax")(box)},
}
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig"),
    "parquet": lambda table, path: table.to_parquet(path),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "columns.json": lambda table, path: table.assign(note="x" * 500).iloc[:, ::-1].to_json(path),
    "split.json": lambda table, path: table.to_json(path, orient="split"),
    "flagged.csv": lambda table, path: table.rename(columns={"Class": "pred_class"}).assign(seen=True).to_csv(path),
    "json": lambda table, path: table.to_json(path, orient="records"),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("layout", TABLES)
def test_tables(tmp_path, found, check, layout, writer):
    records = [
        {"Image": row.sample.name, "Class": each["label"].title(), "Conf": each["score"]} | TABLES[layout](each["box"])
        for row, defects in found
        for each in defects
    ]
    WRITERS[writer](pd.DataFrame([*records, {"Image": found[0][0].sample.name}]), tmp_path / f"found.{writer}")
    check(tmp_path / f"found.{writer}")


def test_the_results_of_inspect(tmp_path, found, check):
    photos = [
        {"image": f"/photos/{row.sample.name}", "status": "fail", "defects": [d | {"confidence": 0.2} for d in defects]}
        for row, defects in found
    ]
    photos[0] |= {"status": "error", "defects": None}
    for document in (photos, {"defects": 9, "photos": photos}):
        (tmp_path / "results.json").write_text(json.dumps(document))
        assert check(tmp_path / "results.json")["not_inspected"] == check(tmp_path)["not_inspected"] == 1
    lines = ["image,status,reason,label,confidence,score,x0,y0,x1,y1", f"{photos[0]['image']},error,blurred,,,,,,,"]
    for photo in photos[1:]:
        cells = [[d["label"], d["confidence"], d["score"], *d["box"]] for d in photo["defects"]]
        lines += [",".join(map(str, [photo["image"], "fail", "", *rest])) for rest in cells]
    (tmp_path / "defects.csv").write_text("\n".join(lines))
    assert check(tmp_path / "defects.csv")["not_inspected"] == 1


def test_no_detections_at_all(tmp_path, source):
    results = score(write_coco(tmp_path / "found.json", [], source.classes), source=source)
    assert (results["map50"], results["photos_without_detections"]) == (0, results["photos"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"photo": lambda row: f"{row.stem}_x"}, "not in the dataset"),
        ({"first_id": 2}, r"classes that .* lacks \(7\)"),
        ({"box": list}, "seem to be x0, y0, x1, y1"),
        ({"box": lambda b: [(b[0] + b[2]) / 2, (b[1] + b[3]) / 2, *xywh(b)[2:]]}, "seem to be centre x"),
        ({"box": lambda b: [edge / 1000 for edge in xywh(b)]}, "fractions"),
        ({"box": lambda b: [edge * 7 for edge in xywh(b)]}, "outside their photo"),
        ({"box": lambda b: b[:3]}, "cannot be read as COCO results"),
    ],
)
def test_wrong_coco_results_are_refused(tmp_path, source, found, changes, message):
    with pytest.raises(ValueError, match=message):
        score(write_coco(tmp_path / "found.json", found, source.classes, **changes), source=source)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{label} {box}", "save_conf"),
        ("{label} {score} {box}", "after their confidence"),
        ("spur {box} {score}", "other than numbers"),
        ("{label} 100 120 20 20 {score}", "in pixels"),
        ("{label} {box} 9{score}", "give --threshold"),
    ],
)
def test_wrong_yolo_labels_are_refused(tmp_path, source, found, line, message):
    with pytest.raises(ValueError, match=message):
        score(write_yolo(tmp_path, found, source.classes, line), source=source)


def test_other_mistakes(tmp_path, source):
    path = write_coco(tmp_path / "found.json", detect(source, split="val"), source.classes)
    with pytest.raises(ValueError, match=r"in val .*--split"):
        score(path, source=source)
    with pytest.raises(ValueError, match="name their dataset with --source"):
        score(path)
    (tmp_path / "crops.csv").write_text("image,x0,y0,x1,y1,label,prediction,score\na.png,1,1,9,9,spur,spur,1\n")
    assert score(tmp_path / "crops.csv")["average_precision_rate"] == 100
    with pytest.raises(ValueError, match="two kinds"):
        score(path, tmp_path / "crops.csv", source=source)


def test_two_and_many_detectors(tmp_path, source):
    recalls = {"good-seed0.json": 0.95, "good-seed1.json": 0.95, "poor.json": 0.4}
    paths = [
        write_coco(tmp_path / name, detect(source, seed, recall), source.classes)
        for seed, (name, recall) in enumerate(recalls.items())
    ]
    paired = score(paths[0], paths[2], source=source)
    assert 0 < paired["interval"][0] < paired["difference"] == paired["a"]["map50_95"] - paired["b"]["map50_95"]
    ranked = score(*paths, source=source)
    good, poor = ranked["ranking"]
    assert (good["name"], poor["name"], poor["tied_with_best"]) == ("good.json", "poor.json", False)
    assert good["range"] == pytest.approx(sorted(run["map50_95"] for run in ranked["runs"][:2]))
    assert poor["beside"] == {"mAP50": paired["b"]["map50"]}


@pytest.mark.parametrize(("runs", "words"), [(1, "Photos with no detections: "), (2, "A minus B"), (3, "mAP50-95")])
def test_the_command_loads_no_heavy_library(tmp_path, source, runs, words):
    paths = [write_coco(tmp_path / f"{seed}.json", detect(source, seed), source.classes) for seed in range(runs)]
    command = [sys.executable, "-X", "importtime", "-m", "pcb_baseline.cli", "score", *paths, "--source", "synthetic"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert words in done.stdout
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"torch", "pandas", "matplotlib", "datasets"}
