"""A made-up detector for the test split of a source, and the files that would hold its boxes."""

import json

import numpy as np

from pcb_boards.photo_sets import split_photos


def detect(source, seed=0, recall=0.8, split="test"):
    """Pairs of a photo's row and its boxes. The first photo has none."""
    random, found = np.random.default_rng(seed), []
    for row in split_photos(source, "paper", split, 0):
        boxes = [(shape.box, shape.label, 0.4) for shape in row.sample.shapes if random.random() < recall]
        boxes += [((4, 6, 30, 28), source.classes[0], 0.05)] * (random.random() < 0.5)
        defects = [
            {
                "box": (box + random.uniform(-1, 1, 4)).tolist(),
                "label": label,
                "score": random.uniform(least, least + 0.6),
            }
            for box, label, least in boxes
        ]
        found.append((row, defects if found else []))
    return found


def xywh(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def write_coco(path, found, classes, photo=lambda row: row.image_id, box=xywh, first_id=1):
    records = [
        {
            "image_id": photo(row),
            "category_id": classes.index(each["label"]) + first_id,
            "bbox": box(each["box"]),
            "score": each["score"],
        }
        for row, defects in found
        for each in defects
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(records))
    return path


def write_yolo(folder, found, classes, line="{label} {box} {score}"):
    (folder / "labels").mkdir(parents=True)
    for row, defects in found:
        lines = []
        for each in defects:
            x, y, width, height = np.divide(xywh(each["box"]), row.sample.size * 2)
            box = " ".join(map(str, (x + width / 2, y + height / 2, width, height)))
            lines.append(line.format(label=classes.index(each["label"]), box=box, score=each["score"]))
        if lines:
            (folder / f"labels/{row.stem}.txt").write_text("\r\n".join([*lines, ""]))
    return folder
