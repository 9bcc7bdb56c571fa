import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from support.exports import (
    BOX,
    CHANGES,
    YOLO_BOX,
    boxes,
    changed_copy,
    coco,
    encode,
    field,
    noise,
    opened,
    photo,
    reasons,
    voc,
)
from support.moved_copies import boards_with_fixed_boxes

from pcb_boards import surroundings
from pcb_boards.crop_sets import cut_crops, split_rows
from pcb_boards.importing import grouping
from pcb_boards.synthetic import synthetic_source

SAMPLES = synthetic_source(designs=1, photos_per_class=2).samples[:6]


def export(name, sample, **change):
    return dict(zip((f"{name}.jpg", f"{name}.xml"), changed_copy(sample, **change), strict=True))


@pytest.mark.parametrize("defects", [1, None])
@pytest.mark.parametrize("change", CHANGES)
def test_a_copy_is_found_whatever_its_name(tmp_path, change, defects):
    files = {}
    for at, sample in enumerate(SAMPLES):
        sample = replace(sample, shapes=sample.shapes[:defects])
        files |= export(f"a{at}", sample, colour=lambda p: p.point(lambda v: v + 1)) | export(
            f"b{at}", sample, **CHANGES[change]
        )
    assert field(opened(tmp_path, files), "photo") == {f"{k}{at}.jpg": f"a{at}" for k in "ab" for at in range(6)}


def test_many_copies_of_one_photo_are_all_joined(tmp_path):
    files = export("other", SAMPLES[1])
    for turn in (None, *Image.Transpose):
        for size in (None, (320, 320)):
            files |= export(f"x {turn} {size}", SAMPLES[0], turn=turn, size=size)
    assert len(set(field(opened(tmp_path, files), "photo").values())) == 2


def test_a_resized_copy_in_test_takes_its_photo_out_of_train(tmp_path):
    files = (
        export("train/x", SAMPLES[0]) | export("train/y", SAMPLES[1]) | export("test/x", SAMPLES[0], size=(640, 640))
    )
    source = opened(tmp_path, files)
    assert field(source, "split") == {"test/x.jpg": "test", "train/y.jpg": "train"}
    assert reasons(source.left_out) == {"train/x.jpg": "its photo is also in a more held-out split"}


@pytest.mark.parametrize("count", [4, 30])
def test_boards_of_one_design_with_other_defects_in_one_box_are_not_copies(tmp_path, count):
    board, files = cv2.resize(noise(0, 20, 10), (200, 100)), {}
    for at in range(count):
        pixels = board.copy()
        pixels[28:42, 52:68] = cv2.resize(noise(at + 1, 4, 4), (16, 14))
        files |= {f"{at}.jpg": encode(pixels), f"{at}.xml": voc("short")}
    assert len(set(field(opened(tmp_path, files), "photo").values())) == count


def test_copies_among_many_ready_crops(tmp_path, monkeypatch):
    monkeypatch.setattr(grouping, "_BLOCK", 128)
    crops = [Image.fromarray(noise(at, 6, 5)).resize((60, 50), Image.Resampling.BICUBIC) for at in range(200)]
    files = {f"short/{at}.png": encode(crop, "PNG") for at, crop in enumerate(crops)}
    files |= {
        f"short/{at} (1).jpg": encode(crops[at].transpose(at % 7).resize((64, 64)), quality=90) for at in range(30)
    }
    photos = field(opened(tmp_path, files), "photo")
    assert len(set(photos.values())) == 200
    assert all(photos[f"short/{at} (1).jpg"] == str(at) for at in range(30))


def test_the_search_and_the_crops_share_one_decoding(tmp_path, monkeypatch):
    files = {name: data for at, sample in enumerate(SAMPLES) for name, data in export(at, sample).items()}
    source = opened(tmp_path, files, offsets=True)
    rows = split_rows(source, "paper", "all", 0) + split_rows(source, "shifted", "test", 0)
    with monkeypatch.context() as patch:
        patch.setattr(surroundings, "_KEPT", {})
        decoded = cut_crops(rows), cut_crops(rows[:9], box_scale=4)
    assert np.array_equal(cut_crops(rows[:9], box_scale=4), decoded[1])
    monkeypatch.delattr(surroundings, "read_image")
    assert np.array_equal(cut_crops(rows), decoded[0])


def test_a_photo_that_was_replaced_is_not_cut_from_what_was_kept(tmp_path):
    before = opened(tmp_path, export("a", SAMPLES[0]) | export("b", SAMPLES[1]))
    (tmp_path / "b.jpg").unlink()
    (tmp_path / "b.xml").unlink()
    after = opened(tmp_path, export("a", SAMPLES[0], colour=lambda picture: picture.point(lambda _: 0)))
    assert before.samples[0].image == after.samples[0].image
    assert not cut_crops(split_rows(after, "paper", "all", 0)).any()


def test_boards_with_fixed_boxes_are_no_copies_whatever_their_classes(tmp_path):
    files, random = boards_with_fixed_boxes(SAMPLES[0], 40, moves=None), np.random.default_rng(0)
    for name in (name for name in files if name.endswith(".xml")):
        files[name] = re.sub("joint", lambda _: random.choice(["cold", "dry", "void", "sound"]), files[name])
    assert len(set(field(opened(tmp_path, files), "photo").values())) == 40


@pytest.mark.parametrize(
    "again",
    [photo(), photo()[:2] + b"\xff\xfe\0\4hi" + photo()[2:], encode(np.asarray(noise(0)), quality=95)],
    ids=["identical", "other metadata", "saved again"],
)
def test_a_photo_that_comes_twice_gives_its_defects_once(tmp_path, again):
    as_yolo = {"a/images/1.jpg": again, "a/labels/1.txt": f"0 {YOLO_BOX}"}
    source = opened(tmp_path, as_yolo | {"b/1.jpg": photo(), "b/all.json": coco({"1.jpg": [1]})})
    assert (boxes(source), source.classes) == ({"b/1.jpg": [("short", BOX)]}, ("short",))
    assert reasons(source.left_out) == {"a/images/1.jpg": "another file has the same picture and labels"}
