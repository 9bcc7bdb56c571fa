"""Datasets as they are published, and masks as tools export them."""

import base64
import io
import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_masks
from support.counting import cells, save, with_palette

from pcb_baseline import count

SIZE = 40, 48
BLANK = np.zeros(SIZE, np.uint8)


def patch(rows=slice(5, 12), columns=slice(5, 12)):
    mask = BLANK.copy()
    mask[rows, columns] = 1
    return mask


def photo(seed):
    return np.random.default_rng(seed).integers(0, 256, (*SIZE, 3), np.uint8)


DEFECT, VOID = patch(), patch(slice(25, 35), slice(25, 35))
MARKED, CLEAN = DEFECT * np.float32(0.9), BLANK.astype(np.float32)


def test_mvtec_as_published(tmp_path):
    files = {}
    for seed, name in enumerate(["test/crack/000", "test/hole/000", "test/good/000", "train/good/000"]):
        files[f"m/pcb/{name}.png"] = photo(seed)
        if name.startswith("test"):
            files[f"s/pcb/{name}.tiff"] = MARKED if "crack" in name else CLEAN
    files |= {f"m/pcb/ground_truth/{name}/000_mask.png": DEFECT * 255 for name in ("crack", "hole")}
    scores, masks = save(tmp_path, files | {"m/pcb/license.txt": "Creative Commons"})
    for folders in ((scores, masks), (scores / "pcb/test", masks / "pcb"), (scores / "pcb", masks / "pcb")):
        assert cells(count(*folders, config="views")) == (1, 1, 0, 1)


@pytest.mark.parametrize("with_table", [False, True])
def test_visa_as_published(tmp_path, with_table):
    images, masks = "pcb1/Data/Images", "pcb1/Data/Masks/Anomaly"
    files = {f"m/{images}/{kind}/00{n}.JPG": photo(n + len(kind) * 9) for kind in ("Normal", "Anomaly") for n in (0, 1)}
    files |= {f"m/{masks}/000.png": DEFECT, f"m/{masks}/001.png": DEFECT * 2}
    files |= {"s/pcb1/Anomaly/000.npy": MARKED, "s/pcb1/Anomaly/001.npy": CLEAN, "s/pcb1/Normal/000.npy": MARKED}
    if with_table:
        rows = [f"{images}/Normal/00{n}.JPG,normal," for n in (0, 1)]
        rows += [f"{images}/Anomaly/00{n}.JPG,{name},{masks}/00{n}.png" for n, name in enumerate(("melt", "bent"))]
        files["m/pcb1/image_anno.csv"] = "\n".join(["image,label,mask", *rows])
    assert cells(count(*save(tmp_path, files), config="views")) == (1, 1, 1, 0)


@pytest.mark.parametrize("mask", ["a_mask.png", "a.png", "masks/a.png", "a_mask.npy"])
def test_masks_beside_photos(tmp_path, mask):
    assert cells(count(*save(tmp_path, {"s/a.npy": MARKED, "m/a.jpg": photo(0), f"m/{mask}": DEFECT}))) == (1, 0, 0, 1)


@pytest.mark.parametrize("with_photos", [False, True])
@pytest.mark.parametrize("folder", ["", "SegmentationClass"])
def test_colour_masks_with_a_label_map(tmp_path, folder, with_photos):
    colours = (DEFECT[..., None] * [250, 50, 83] + VOID[..., None] * [9, 200, 9]).astype(np.uint8)
    files = {
        "s/a.npy": np.stack([MARKED, CLEAN]),
        "m/SegmentationClass/a.png": colours,
        "m/SegmentationObject/a.png": with_palette(DEFECT + 2 * VOID, [0, 0, 0, 128, 0, 0, 0, 128, 0]),
        "m/labelmap.txt": "# label:color_rgb:parts:actions\nspur:250,50,83::\nbackground:0,0,0::\ndent:9,200,9::\n",
    }
    scores, masks = save(tmp_path, files | ({"m/JPEGImages/a.jpg": photo(0)} if with_photos else {}))
    for labels, hits in ((None, {"spur": 1, "dent": 0}), (["dent", "spur"], {"dent": 0, "spur": 0})):
        result = count(scores, masks / folder, labels=labels)
        assert {own["defect_class"]: own["tp"] for own in result["per_class"]} == hits
        assert [row["label"] for row in result["counts"]] == ["spur", "dent", None]


@pytest.mark.parametrize("suffix", ["png", "npy"])
def test_a_marking_on_void_counts_for_nothing_also_in_a_good_view(tmp_path, suffix):
    files = {f"m/a.{suffix}": DEFECT + VOID * 255, f"m/b.{suffix}": VOID * 255, f"m/good/c.{suffix}": VOID * 255}
    result = count(*save(tmp_path, files | {f"s/{name}.npy": VOID * 0.9 for name in ("a", "b", "good/c")}))
    assert cells(result) == (0, 1, 0, 3)
    assert "void pixels, which are neither defect nor background: 3" in result["notes"][-1]


def test_white_that_could_be_a_defect_or_void_is_asked_about(tmp_path):
    folders = save(tmp_path, {"m/a.png": DEFECT, "m/b.png": VOID * 255, "s/a.npy": MARKED, "s/b.npy": CLEAN})
    with pytest.raises(ValueError, match="could be a defect or void"):
        count(*folders)
    save(tmp_path, {"m/class_names.txt": "_background_\nshort"})
    assert cells(count(*folders)) == (1, 0, 0, 2)


def test_black_and_white_masks_mark_defects_beside_a_list_of_classes(tmp_path):
    files = {"m/a.png": DEFECT * 255, "m/classes.txt": "short\nspur", "s/a.npy": MARKED}
    assert cells(count(*save(tmp_path, files))) == (1, 0, 0, 1)


@pytest.mark.parametrize(("axis", "planes", "labels"), [(0, 1, None), (-1, 1, None), (0, -1, ["short", "background"])])
def test_softmax_maps(tmp_path, axis, planes, labels):
    maps = {f"s/{name}.npy": np.stack([1 - own, own][::planes], axis) for name, own in (("a", MARKED), ("b", CLEAN))}
    folders = save(tmp_path, maps | {"m/a.png": DEFECT, "m/b.png": BLANK})
    assert cells(count(*folders, labels=labels)) == (1, 0, 0, 2)


def test_predicted_class_ids_are_not_taken_for_low_scores(tmp_path):
    folders = save(tmp_path, {"s/a.png": DEFECT, "m/a.png": DEFECT})
    with pytest.raises(ValueError, match="--threshold 0"):
        count(*folders)
    assert cells(count(*folders, threshold=0)) == (1, 0, 0, 1)


def test_planes_that_could_be_in_two_orders_need_labels(tmp_path):
    files = {"s/a.npy": np.stack([MARKED, CLEAN]), "m/classes.txt": "spur\nshort"}
    folders = save(tmp_path, files | {"m/a.txt": "0 0.2 0.2 0.2 0.2\n1 0.7 0.7 0.1 0.1"})
    with pytest.raises(ValueError, match="--labels spur,short for that of the label files"):
        count(*folders)
    assert count(*folders, labels=["spur", "short"], defect_class="spur")["f1"] == 1


SCRATCH = BLANK.copy()
SCRATCH[range(5, 35), range(5, 35)] = 1


def coco(*annotations):
    entries = [{"id": n, "image_id": 1, "category_id": 1, **entry} for n, entry in enumerate(annotations)]
    images = [{"id": 1, "file_name": "a.jpg", "width": SIZE[1], "height": SIZE[0]}]
    return json.dumps({"images": images, "categories": [{"id": 1, "name": "scratch"}], "annotations": entries})


def labelme(**shape):
    shapes = [{"label": "scratch", "points": [[5, 5], [34, 34]], **shape}]
    return json.dumps({"shapes": shapes, "imagePath": "a.jpg", "imageWidth": SIZE[1], "imageHeight": SIZE[0]})


def as_text(pixels):
    data = io.BytesIO()
    Image.fromarray(pixels).save(data, "PNG")
    return base64.b64encode(data.getvalue()).decode()


RUNS = coco_masks.encode(np.asfortranarray(SCRATCH))
WHOLE = {"bbox": [5, 5, 30, 30]}
SCRATCHES = {
    "png": {"m/a.png": SCRATCH * 255},
    "run lengths": {"m/coco.json": coco(WHOLE | {"segmentation": RUNS | {"counts": RUNS["counts"].decode()}})},
    "pieces": {"m/coco.json": coco(WHOLE | {"segmentation": [[5, 5, 9, 5, 5, 9], [35, 9, 35, 35, 31, 35]]})},
    "LabelMe mask": {"m/a.json": labelme(shape_type="mask", mask=as_text(SCRATCH[5:35, 5:35]))},
    "LabelMe line": {"m/a.json": labelme(shape_type="line")},
}


@pytest.mark.parametrize("with_photo", [False, True])
@pytest.mark.parametrize("form", SCRATCHES)
def test_a_marking_inside_a_scratchs_box_but_beside_the_scratch_misses_it(tmp_path, form, with_photo):
    files = SCRATCHES[form] | ({"m/a.jpg": photo(0)} if with_photo else {})
    beside = count(*save(tmp_path, files | {"s/a.npy": patch(slice(7, 9), slice(20, 23)) * 0.9}))
    assert (cells(beside), beside["f1"]) == ((0, 1, 1, 0), 0)
    assert count(*save(tmp_path, {"s/a.npy": patch(6, 6) * 0.9}))["f1"] == 1


@pytest.mark.parametrize("with_photo", [False, True])
def test_a_crowd_is_void(tmp_path, with_photo):
    files = {"m/coco.json": coco({"bbox": [5, 5, 7, 7]}, {"bbox": [25, 25, 10, 10], "iscrowd": 1})}
    files |= {"s/a.npy": (DEFECT + VOID) * 0.9} | ({"m/a.jpg": photo(0)} if with_photo else {})
    assert cells(count(*save(tmp_path, files))) == (1, 0, 0, 1)


@pytest.mark.parametrize("has_record", [True, False])
@pytest.mark.parametrize(
    "edit", [lambda text: text.replace(b"\r\n", b",checked\r\n"), lambda text: text + b"a note\r\n"]
)
def test_a_changed_csv_is_kept(tmp_path, edit, has_record):
    folders, path = save(tmp_path, {"s/a.npy": MARKED, "m/a.png": DEFECT}), tmp_path / "counts.csv"
    count(*folders, csv=path)
    if not has_record:
        path = path.rename(tmp_path / "moved.csv")
        untouched = tmp_path / "copy.csv"
        untouched.write_bytes(path.read_bytes())
        count(*folders, csv=untouched)
    else:
        count(*folders, csv=path, threshold=0.95)
        written = path.read_bytes()
        path.write_bytes(written.replace(b",fn", b",ok"))
        with pytest.raises(ValueError, match="changed since"):
            count(*folders, csv=path)
        path.write_bytes(written)
    path.write_bytes(edited := edit(path.read_bytes()))
    with pytest.raises(ValueError, match="changed since"):
        count(*folders, csv=path)
    assert path.read_bytes() == edited
