import re
from dataclasses import replace

import pytest

from pcb_boards.photo_sets import photo_rows, photos_digest, plan_photos, split_photos
from pcb_boards.splits import split_samples

NAMES = ["a/1.jpg", "b/1.jpg", "007.png", "7.jpg", "2.jpg", "X.jpg", "x.png", "con.jpg", "classes.jpg", "a b:c?.jpg"]
NAMES += ["...jpg", "-rf.jpg", "9" * 30 + ".jpg", "板" * 90 + ".jpg", "²3.jpg", "x.jpg.jpg", "plain_name.jpg"]


def test_stems_are_unique_safe_file_names_and_numbers_are_their_own_ids(small_source):
    samples = [replace(sample, name=name) for sample, name in zip(small_source.samples, NAMES, strict=False)]
    rows = photo_rows(replace(small_source, samples=tuple(samples)))
    assert len({row.stem.casefold() for row in rows.values()}) == len({r.image_id for r in rows.values()}) == len(NAMES)
    for row in rows.values():
        assert re.fullmatch(r"\w[\w.-]*", row.stem) and len(row.stem.encode()) < 240
        assert not row.stem.isnumeric() or int(row.stem) == row.image_id
    kept = [rows[name].stem for name in ("2.jpg", "plain_name.jpg", "con.jpg", "classes.jpg")]
    assert kept == ["2", "plain_name", "photo_con", "photo_classes"]


def test_splits_are_those_of_the_crops_and_ids_do_not_depend_on_them(small_source):
    every = set(photo_rows(small_source).values())
    for config, seed in [("paper", 0), ("paper", 3), ("unseen-boards-1", 0)]:
        plan = plan_photos(small_source, config, seed)
        expected = split_samples(small_source, config, seed)
        assert {s: {row.sample for row in plan[s]} for s in plan} == {s: set(expected[s]) for s in expected}
        assert {row for rows in plan.values() for row in rows} == every
    assert set(split_photos(small_source, "unseen-boards", "test", 0)) == every
    with pytest.raises(ValueError, match="no dev split"):
        split_photos(small_source, "paper", "dev", 0)


def test_the_digest_follows_photos_and_boxes_but_not_their_order(small_source):
    rows = split_photos(small_source, "paper", "all", 0)
    first = next(row for row in rows if row.sample.shapes)
    fewer = [replace(r, sample=replace(r.sample, shapes=r.sample.shapes[1:])) if r is first else r for r in rows]
    assert photos_digest(rows) == photos_digest(rows[::-1])
    assert len({photos_digest(each) for each in (rows, rows[1:], fewer)}) == 3
