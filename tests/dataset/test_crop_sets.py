import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support.plans import hripcb_like, random_source, sample, source_of

from pcb_boards.crop_sets import cut_crops, plan_crops, rows_digest
from pcb_boards.images import read_image
from pcb_boards.records import BadFiles, MemoryFile
from pcb_boards.sources import open_source
from pcb_boards.synthetic import synthetic_source


def summary(plan):
    return {split: (len(rows), rows_digest(rows)) for split, rows in plan.items()}


def test_the_frozen_split_of_hripcb(real_data):
    source = open_source(real_data / "hripcb-rebuilt")
    assert summary(plan_crops(source)) == {
        "train": (3597, "95b61e9e3b93c758"),
        "val": (1161, "787ba5a74b52a98e"),
        "test": (1148, "41e9362e8847aa24"),
    }
    folds = [plan_crops(source, f"unseen-boards-{fold}")["test"] for fold in range(5)]
    assert [(*sorted({row.board for row in rows}), rows_digest(rows)) for rows in folds] == [
        ("06", "08", "fac54073568a66b6"),
        ("04", "11", "4c978f2e66dddce3"),
        ("01", "07", "a2979b13347bc003"),
        ("05", "12", "d6f5d3572fa8a8a2"),
        ("09", "10", "5e6cdf7ec5b6a118"),
    ]


def test_deeppcb_keeps_its_test_list_and_has_exact_crops_only(real_data):
    plan = plan_crops(open_source(real_data / "deeppcb"))
    assert len(plan["train"]) + len(plan["val"]) == 6873
    assert summary(plan)["test"] == (3140, "eb3b4e9afb2c6cf5")
    assert {row.offset for rows in plan.values() for row in rows} == {(0, 0)}


def test_the_draws_are_frozen():
    """Fails without the real data, too, if a change would move HRIPCB's split."""
    assert summary(plan_crops(hripcb_like())) == {
        "train": (3597, "daed9629a6305f96"),
        "val": (1161, "39fb4c73cbe78e69"),
        "test": (1148, "1281d52883010246"),
    }


@pytest.mark.parametrize("seed", range(5))
def test_the_complete_hripcb_has_the_papers_sizes_at_any_seed(seed):
    plan = plan_crops(hripcb_like(), "paper", seed)
    assert [len(rows) for rows in plan.values()] == [3597, 1161, 1148]
    exact = [sum(row.offset == (0, 0) for row in rows) for rows in plan.values()]
    assert exact == [1799, 580, 574]
    crops_a_defect = Counter(re.sub(r"_m\d$", "", row.crop_id) for rows in plan.values() for row in rows)
    assert Counter(crops_a_defect.values()) == {1: 1, 2: 2951, 3: 1}


def test_a_part_of_hripcb_has_two_crops_a_defect():
    whole = hripcb_like()
    for rows in plan_crops(replace(whole, samples=whole.samples[:200])).values():
        assert [row.offset == (0, 0) for row in rows] == [True, False] * (len(rows) // 2)


@pytest.mark.parametrize(
    ("box", "across", "down"),
    [
        ((100, 100, 150, 140), {*range(-10, -4), *range(5, 11)}, {*range(-10, -4), *range(5, 11)}),
        ((0, 290, 50, 300), {*range(5, 11)}, {*range(-10, -4)}),
        ((6, 0, 393, 300), {-6, -5, 5, 6, 7}, {0}),
        ((2, 2, 398, 298), set(), set()),
    ],
)
def test_a_moved_box_goes_5_to_10_pixels_and_stays_inside(box, across, down):
    source = source_of([sample("p", ["short"] * 200, box=box)], offsets=True)
    moved = [row.offset for row in plan_crops(source)["test"] if "_m" in row.crop_id]
    assert ({dx for dx, _ in moved}, {dy for _, dy in moved}) == (across, down)


def test_a_crop_id_is_one_picture_in_every_config_and_split():
    source = replace(random_source(3), offsets=True)
    seen = {}
    for config, seed in (("paper", 0), ("paper", 1), ("unseen-boards-0", 0)):
        rows = [row for part in plan_crops(source, config, seed).values() for row in part]
        assert len({row.crop_id for row in rows}) == len(rows)
        assert all(seen.setdefault(row.crop_id, row) == row for row in rows)


@pytest.mark.parametrize("change", [{"crop_id": "x"}, {"label": "x"}, {"box": (1, 1, 9, 9)}, {"offset": (1, 0)}])
def test_the_digest_sees_every_change_but_not_the_order(change):
    rows = plan_crops(random_source(0))["test"]
    assert rows_digest(rows[::-1]) == rows_digest(rows) != rows_digest([replace(rows[0], **change), *rows[1:]])


@pytest.mark.parametrize("box_scale", [1, 0.5])
def test_crops_come_in_row_order_from_the_moved_box(box_scale):
    rows = plan_crops(synthetic_source(designs=1, photos_per_class=1))["test"]
    rows = rows[::4] + rows[1::4]
    for row, pixels in zip(rows, cut_crops(rows, box_scale=box_scale), strict=True):
        corners = np.reshape(row.box, (2, 2)) + row.offset
        box = corners.mean(axis=0) + (corners - corners.mean(axis=0)) * box_scale
        box = np.rint(box)  # halves go to the even pixel, however a release of Pillow rounds them
        expected = Image.fromarray(read_image(row.sample.image)).crop(tuple(box.flat)).resize((64, 64), Image.BILINEAR)
        assert np.array_equal(pixels, expected)


def test_every_photo_that_cannot_be_decoded_is_named_at_once():
    samples = [replace(sample(name, ["short"]), image=MemoryFile(f"{name}.jpg", b"no picture")) for name in "ab"]
    with pytest.raises(BadFiles, match=r"(?s)a\.jpg.*b\.jpg"):
        cut_crops(plan_crops(source_of(samples))["test"])
