"""Rows named by their files, and classes given by the ids of a source."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pcb_baseline import score
from pcb_boards.crop_sets import split_rows
from pcb_boards.sources import open_source

SORTED = ["dent", "short", "spur"]
OURS = ["short", "spur", "dent"]
YAML = ["spur", "short", "dent"]


def save_noise(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (40, 40, 3), np.uint8)).save(path)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Every split and class has the same file names."""
    root = tmp_path_factory.mktemp("folders")
    names = [f"{split}/{label}/{n}.png" for split in ("train", "test") for label in SORTED for n in range(3)]
    for seed, name in enumerate(names):
        save_noise(root / name, seed)
    return root


@pytest.fixture(scope="module")
def yolo(tmp_path_factory):
    root = tmp_path_factory.mktemp("yolo")
    (root / "labels").mkdir()
    (root / "data.yaml").write_text(f"train: images\nnames: {YAML}")
    for n in range(12):
        save_noise(root / f"images/p{n}.png", n)
        (root / f"labels/p{n}.txt").write_text(f"{n % 3} 0.3 0.3 0.2 0.2\n{(n + 1) % 3} 0.7 0.7 0.2 0.3")
    return root


@pytest.fixture
def scored(tmp_path):
    def run(columns, source, split="all", **options):
        pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
        return score(tmp_path / "t.csv", source=source, split=split, **options)["average_precision_rate"]

    return run


FILES = [(label, n) for label in SORTED for n in range(3)][::-1]
LABELS = [label for label, _ in FILES]


@pytest.mark.parametrize("form", ["test/{}/{}.png", "/data/set/test/{}/{}.png", r"D:\x\Test\{}\{}.PNG", "./test/{}/{}"])
@pytest.mark.parametrize("column", ["File name", "image", "id", "crop_id"])
def test_paths_name_the_crops_of_class_folders(folders, scored, form, column):
    assert scored({column: [form.format(*file) for file in FILES], "pred": LABELS}, folders, "test") == 100


def test_paths_stand_in_for_row_numbers_and_hold_a_pipelines_answers(folders, scored, tmp_path):
    paths = ["test/{}/{}.png".format(*file) for file in FILES]
    assert scored({"id": range(9), "path": paths, "pred": LABELS}, folders, "test") == 100
    answers = {path: [{"label": label, "score": 0.9}] for path, label in zip(paths, LABELS, strict=True)}
    (tmp_path / "a.json").write_text(json.dumps(answers))
    assert score(tmp_path / "a.json", source=folders)["average_precision_rate"] == 100


@pytest.mark.parametrize(("form", "cause"), [("train/{}/{}.png", "not in the test split"), ("{1}.png", "fits several")])
def test_paths_of_other_or_several_crops_are_refused(folders, scored, form, cause):
    with pytest.raises(ValueError, match=cause):
        scored({"path": [form.format(*file) for file in FILES], "pred": LABELS}, folders, "test")


def test_crops_saved_under_their_ids(yolo, scored):
    rows = split_rows(open_source(yolo), "paper", "all", 0)
    labels = [row.label for row in rows]
    assert scored({"file": [f"/out/{row.label}/{row.crop_id}.png" for row in rows], "pred": labels}, yolo) == 100
    with pytest.raises(ValueError, match="fits several crops"):
        scored({"file": [row.sample.name for row in rows], "pred": labels}, yolo)


@pytest.mark.parametrize("order", [YAML, OURS])
def test_ids_in_two_orders_need_a_label_column_or_the_option(yolo, scored, order):
    rows = split_rows(open_source(yolo), "paper", "all", 0)
    columns = {"crop_id": [row.crop_id for row in rows], "pred": [order.index(row.label) for row in rows]}
    with pytest.raises(ValueError, match=f"two orders.*--labels {','.join(order)} "):
        scored(columns, yolo)
    assert scored(columns, yolo, labels=order) == scored(columns | {"label": columns["pred"]}, yolo) == 100
    with pytest.raises(ValueError, match=r"another order \(0 for dent"):
        scored(columns | {"label": [SORTED.index(row.label) for row in rows]}, yolo)


def test_ids_beside_paths_may_be_those_of_sorted_folders(folders, scored):
    columns = {"path": ["test/{}/{}.png".format(*file) for file in FILES], "pred": list(map(SORTED.index, LABELS))}
    with pytest.raises(ValueError, match="--labels dent,short,spur for sorted"):
        scored(columns, folders, "test")
    assert scored(columns | {"label": columns["pred"]}, folders, "test") == 100


def test_two_files_are_paired_by_path(tmp_path):
    frame = pd.DataFrame({"label": LABELS, "pred": LABELS[1:] + LABELS[:1]})
    a, b = (frame.assign(image=[form.format(*file) for file in FILES]) for form in ("/a/{}/{}.png", r"C:\b\{}\{}.png"))
    a.to_csv(tmp_path / "a.csv")
    b.sort_values(["label", "image"], ascending=[False, True]).to_csv(tmp_path / "b.csv")
    paths = tmp_path / "a.csv", tmp_path / "b.csv"
    assert score(*paths)["interval"] == score(paths[0], paths[0])["interval"]


def test_a_repeated_file_is_the_photo_also_inside_a_stored_picture(tmp_path):
    pictures = [{"bytes": b"\xff\xd8", "path": f"{label}.jpg"} for label in LABELS]
    pd.DataFrame({"image": pictures, "label": LABELS, "pred": LABELS}).to_parquet(tmp_path / "a")
    assert score(tmp_path / "a")["interval_method"] == "photos"
