"""`pcb-defects score` as a whole command, against the scripts that people write. Each is the best of 3 runs."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.harness import Row, best_time, speed_row
from pcb_boards.photo_sets import category_ids, photo_rows
from pcb_boards.sources import open_source
from pcb_precision import CLASSES

# The usual script. It gives less: no interval, no scores by design, and no check for repeated rows.
PEER = """
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
path, COLUMNS = {path!r}, ["label", "prediction"]
table = pd.{read}
print(100 * balanced_accuracy_score(table.label, table.prediction))
"""
# It too gives less: no interval, no scores by design, no figures at a threshold and no check of the boxes.
COCO_PEER = """
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO({truth!r})
run = COCOeval(truth, truth.loadRes({found!r}), "bbox")
run.evaluate()
run.accumulate()
run.summarize()
print(100 * run.stats[0])
"""
FORMATS = {
    "CSV": (lambda table, path: table.to_csv(path, index=False), "read_csv(path, usecols=COLUMNS)"),
    "Parquet": (lambda table, path: table.to_parquet(path), "read_parquet(path, columns=COLUMNS)"),
    "JSON Lines": (
        lambda table, path: table.to_json(path, orient="records", lines=True),
        "read_json(path, lines=True, engine='pyarrow')",
    ),
}


def measure(data: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "predictions")
        million = _predictions(1_000_000)
        tables = [_race(path, million[:1000], "CSV"), *(_race(path, million, name) for name in FORMATS)]
        return [*tables, race_detections(Path(folder))]


def race_detections(folder: Path, photos: int = 5_000) -> Row:
    """The source was opened before, as it is after an export, so its annotations come from the cache."""
    source, found = write_detections(folder, photos)
    ours = "-m", "pcb_baseline.cli", "score", found, "--source", source, "--split", "all", "--json"
    ours += "--board-pattern", r"(design\d)"
    peer = "-c", COCO_PEER.format(truth=f"{source}/annotations.json", found=found)
    our_map, their_map = json.loads(_run(*ours))["map50_95"], float(_run(*peer).split()[-1])
    if abs(our_map - their_map) > 1e-6:
        raise RuntimeError(f"mAP50-95 is {our_map} by us and {their_map} by pycocotools")
    work = f"`score`, {30 * photos:,} random boxes on {photos:,} photos as COCO results, with intervals and 10 designs"
    return speed_row(work, _time(*ours), "pycocotools, mAP alone", _time(*peer))


def write_detections(folder: Path, photos: int) -> tuple[str, str]:
    """A COCO dataset with 5 defects a photo, and results with 30 boxes a photo, half of them near a defect."""
    random, source = np.random.default_rng(0), folder / "boards"
    source.mkdir()
    drawn = np.dstack([random.integers(0, 560, (photos, 5, 2)), random.integers(20, 60, (photos, 5, 2))])
    labels = random.integers(1, len(CLASSES) + 1, (photos, 5))
    names = [f"design{photo % 10}_{photo:05}.png" for photo in range(photos)]
    for name in names:
        Image.fromarray(random.random((20, 20)) < 0.5).resize((640, 640)).save(source / name)
    ids = {name: number for number, name in enumerate(sorted(names), 1)}
    defects = [
        {"image_id": ids[name], "category_id": label, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
        for name, boxes, own in zip(names, drawn.tolist(), labels.tolist(), strict=True)
        for box, label in zip(boxes, own, strict=True)
    ]
    truth = {
        "images": [{"id": number, "file_name": name, "width": 640, "height": 640} for name, number in ids.items()],
        "categories": [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)],
        "annotations": [defect | {"id": number} for number, defect in enumerate(defects, 1)],
    }
    (source / "annotations.json").write_text(json.dumps(truth))
    opened = open_source(source)
    assert {name: row.image_id for name, row in photo_rows(opened).items()} == ids
    assert list(category_ids(opened)) == list(CLASSES)

    near = np.tile(drawn, (1, 3, 1)) + random.normal(0, 3, (photos, 15, 4))
    boxes = np.hstack([near, random.permutation(near)]).round(2).tolist()
    scores = (random.random((photos, 30)) * np.repeat([1, 0.6], 15)).round(5).tolist()
    results = [
        {"image_id": ids[name], "category_id": label, "bbox": box, "score": score}
        for name, *own in zip(names, np.tile(labels, 6).tolist(), boxes, scores, strict=True)
        for label, box, score in zip(*own, strict=True)
    ]
    (folder / "results.json").write_text(json.dumps(results))
    return str(source), str(folder / "results.json")


def _race(path: str, table: pd.DataFrame, format_name: str) -> Row:
    write, read = FORMATS[format_name]
    write(table, path)
    ours, peer = _time("-m", "pcb_baseline.cli", "score", path), _time("-c", PEER.format(path=path, read=read))
    intervals = f"with intervals over {table.photo.nunique():,} photos and {table.board.nunique()} designs"
    work = f"`score`, {len(table):,} random rows of {format_name}, {intervals}"
    return speed_row(work, ours, "pandas and scikit-learn, AP_c alone", peer)


def _predictions(size: int) -> pd.DataFrame:
    random, photos = np.random.default_rng(0), np.arange(size) // 8
    labels = np.array(CLASSES)[photos // 10 % len(CLASSES)]
    return pd.DataFrame(
        {
            "crop_id": [f"photo{photo}_d{row % 8}" for row, photo in enumerate(photos.tolist())],
            "photo": [f"photo{photo}" for photo in photos.tolist()],
            "board": [f"board{photo % 10}" for photo in photos.tolist()],
            "label": labels,
            "prediction": np.where(random.random(size) < 0.95, labels, random.choice(CLASSES, size)),
            "confidence": random.random(size).round(4),
        }
    )


def _time(*arguments: str) -> float:
    return best_time(lambda: _run(*arguments), 3)


def _run(*arguments: str) -> bytes:
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True).stdout
