import colorsys
import shutil
from collections import Counter
from pathlib import Path

import datasets
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from support.plans import hripcb_like

import pcb_defects
from pcb_boards.crop_sets import cut_crops, plan_crops, rows_digest
from pcb_boards.shifts import SHIFTS, Cut
from pcb_boards.sources import open_source


@pytest.fixture(scope="module")
def crops(small_source):
    """By shift, with "" for the exact test crops of `paper`."""
    exact = [row for row in plan_crops(small_source)["test"] if row.offset == (0, 0)]
    rows = plan_crops(small_source, "shifted")["test"]
    assert [(r.sample, r.box, r.label) for r in rows] == [(r.sample, r.box, r.label) for r in exact for _ in SHIFTS]
    cut = cut_crops(rows).astype(float)
    by_shift = {shift: cut[[row.shift == shift for row in rows]] for shift in SHIFTS}
    return by_shift | {"": cut_crops(exact).astype(float)}


def test_the_builder_a_built_folder_and_that_folder_as_a_source_agree(small_source, built):
    rows = plan_crops(small_source, "shifted")["test"]
    assert len({row.crop_id for row in rows}) == len(rows)
    for splits in (pcb_defects.load(small_source, "shifted"), datasets.load_dataset(str(built), "shifted")):
        assert list(splits) == ["test"]
        assert list(splits["test"]["shift"]) == [row.shift for row in rows]
        assert np.array_equal([np.asarray(image) for image in splits["test"]["image"]], cut_crops(rows))
    assert np.array_equal(cut_crops(plan_crops(open_source(built), "shifted")["test"]), cut_crops(rows))


def test_each_shift_is_what_the_docs_say(crops, small_source):
    plain = crops[""]
    assert all(abs(crops[shift] - plain).mean() > 0.5 for shift in SHIFTS)
    assert (
        abs(crops["grey"][0] - np.asarray(Image.fromarray(plain[0].astype(np.uint8)).convert("L"))[..., None]).max()
        <= 1
    )
    assert abs(crops["dim"] - 0.35 * plain).max() <= 0.51
    assert abs(crops["blur"] - gaussian_filter(plain, (0, 1.5, 1.5, 0), mode="mirror")).max() <= 2
    assert (crops["noise"] - plain).std() == pytest.approx(12, abs=0.7)
    glare = (crops["glare"] - plain) / (256 - plain)
    assert glare.min() >= 0 and glare.max(axis=(1, 2, 3)) == pytest.approx(0.5, abs=0.03)
    exact = [row for row in plan_crops(small_source)["test"] if row.offset == (0, 0)]
    for shift, scale in (("tight_box", 0.75), ("loose_box", 1.5)):
        assert np.array_equal(crops[shift], cut_crops(exact, box_scale=scale))


@pytest.mark.parametrize("degrees", [120, 240, 300])
def test_a_hue_shift_turns_the_mask_and_leaves_grey(degrees):
    pixels = np.array([[(40, 120, 40), (180, 180, 180)]] * 2, np.uint8)
    mask, tin = SHIFTS[f"hue_{degrees}"].change(Cut(pixels, (2, 2), 0))[0]
    assert 360 * colorsys.rgb_to_hsv(*mask / 255)[0] == pytest.approx((120 + degrees) % 360, abs=1)
    assert tin.tolist() == [180] * 3


def test_the_shifts_are_frozen():
    pixels = np.random.RandomState(0).randint(0, 256, (8, 8, 3)).astype(np.uint8).repeat(8, 0).repeat(8, 1)
    changes = {
        name: abs(shift.change(Cut(pixels, (41, 90), 1234)) - pixels.astype(float)).mean()
        for name, shift in SHIFTS.items()
    }
    assert changes == pytest.approx(
        {
            "hue_120": 80.61,
            "hue_240": 80.61,
            "hue_300": 44.96,
            "grey": 48.74,
            "dim": 78.16,
            "glare": 26.18,
            "blur": 17.17,
            "noise": 9.22,
            "jpeg": 16.95,
            "half_resolution": 13.67,
            "tight_box": 0.0,
            "loose_box": 0.0,
        },
        abs=0.05,
    )  # libraries may round differently


def test_the_digests_of_shifted_and_of_shots_are_frozen():
    source = hripcb_like()
    plans = plan_crops(source, "shifted")["test"], plan_crops(source, shots=10)["train"]
    assert [(len(rows), rows_digest(rows)) for rows in plans] == [(6888, "edd392c0ea34494f"), (120, "ab19537739feab4f")]


def test_the_real_digests_are_those_of_the_docs(real_data):
    source = open_source(real_data / "hripcb-rebuilt")
    plans = plan_crops(source, "shifted")["test"], plan_crops(source, shots=10)["train"]
    assert [(len(rows), rows_digest(rows)) for rows in plans] == [(6888, "9740fb139385d78c"), (120, "4d60c0be075be03c")]


@pytest.mark.parametrize("config", ["paper", "unseen-boards-2"])
def test_shots_are_nested_and_change_only_train(config):
    source = hripcb_like()
    whole, fewer = plan_crops(source, config), set()
    for shots in (1, 5, 10, 50):
        plan = plan_crops(source, config, shots=shots)
        exact = Counter(row.label for row in plan["train"] if row.offset == (0, 0))
        assert exact == dict.fromkeys(source.classes, shots)
        assert fewer < (fewer := {row.crop_id for row in plan["train"]}) <= {row.crop_id for row in whole["train"]}
        assert (plan["val"], plan["test"]) == (whole["val"], whole["test"])
    assert plan_crops(source, config, shots=10_000) == whole


def test_load_takes_shots(small_source):
    loaded = pcb_defects.load(small_source, shots=2)["train"]
    assert list(loaded["crop_id"]) == [row.crop_id for row in plan_crops(small_source, shots=2)["train"]]
    assert len(loaded) == 24 < len(pcb_defects.load(small_source)["train"])
    for config, shots in (("paper", 0), ("paper", 1.5), ("shifted", 2), ("boards", 2)):
        with pytest.raises(ValueError, match="shots"):
            pcb_defects.load(small_source, config, shots=shots)


def test_a_folder_of_the_first_release_gives_shifted_as_a_source(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/format-1.zip", tmp_path)
    stored = datasets.load_dataset(str(tmp_path / "dataset"), "paper")["test"]
    exact = [row["crop_id"] for row in stored if row["offset"] == [0, 0]]
    shifted = pcb_defects.load(tmp_path / "dataset", "shifted")["test"]
    assert list(shifted["crop_id"]) == [f"{name}_{shift}" for name in exact for shift in SHIFTS]
