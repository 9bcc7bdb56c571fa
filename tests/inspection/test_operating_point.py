"""What `learn` makes of several good photos."""

from dataclasses import replace
from itertools import product

import cv2
import numpy as np
import pytest
from support.boards import bad, defects_in, golden, good, inspector, inspector_of, levels, painted, sample
from support.rigs import PARTS, assembled, etched_apart, numbered

from benchmarks._captures import Capture
from pcb_baseline import Inspector
from pcb_baseline.inspection.geometry import holds
from pcb_boards.synthetic.painting import Design, layers_of, metal
from pcb_precision import CLASSES


def smudged(photo, x, by=12):
    return painted(photo, (x, 20, x + 8, 28), levels(photo[20:28, x : x + 8] + float(by)))


def saved_again(photo):
    return cv2.imdecode(cv2.imencode(".jpg", photo, (cv2.IMWRITE_JPEG_QUALITY, 80))[1], 1)


def shots(*numbers):
    return [good(shot=number) for number in numbers]


@pytest.mark.parametrize(("by", "sensitivity", "calls"), [(12, 1, 1), (12, 0.4, 0), (6, 1, 0), (6, 1.8, 1)], ids=str)
def test_sensitivity_moves_the_threshold(by, sensitivity, calls):
    assert len(defects_in(smudged(good(), 300, by), replace(inspector(), sensitivity=sensitivity))) == calls


def test_the_threshold_rises_above_smudges_that_wander():
    by = inspector_of(golden(), smudged(good(shot=2), 100), smudged(good(shot=3), 500))
    assert defects_in(smudged(good(), 300), by) == []
    assert len(defects_in(bad(), by)) == len(sample().shapes)


def test_a_serial_number_is_allowed_for_without_dulling_the_rest():
    by = inspector_of(*map(numbered, shots(2, 3, 4, 5), (10238, 47561, 83904, 65117), strict=True))
    assert by.summary["left_out"] == []
    assert defects_in(numbered(good(), 29476), by) == []
    assert len(defects_in(smudged(numbered(good(), 29476), 300), by)) == 1


def test_a_digit_that_only_two_serial_numbers_have_is_allowed_for():
    by = inspector_of(*map(numbered, shots(2, 3, 4, 5, 6), (10238, 47561, 83904, 651173, 720358), strict=True))
    assert by.summary["left_out"] == []
    assert defects_in(numbered(good(), 294768), by) == []


@pytest.mark.parametrize(
    "photos",
    [
        lambda: [*shots(2, 3, 4), bad()],
        lambda: [bad(), *shots(2, 3)],
        lambda: [*shots(2, 3, 4), bad(), bad()],
        lambda: [bad(), *shots(2, 3), saved_again(bad())],
        lambda: [*shots(2, 3, 4), bad(), Capture(angle=3, light=0.1).take(bad())[0]],
        lambda: [*shots(2, 3, 4), bad(), bad("short")],
    ],
    ids=["one of four", "the first", "twice", "saved again", "photographed twice", "two of five"],
)
def test_a_defective_photo_among_the_good_is_named_and_blinds_nothing(photos):
    photos = photos()
    by = inspector_of(*photos)
    defective = {f"good-{number}" for number, photo in enumerate(photos) if inspector()(photo).status == "fail"}
    assert {photo["image"] for photo in by.summary["left_out"]} == defective
    assert all(len(defects_in(bad(label), by)) == len(sample(label).shapes) for label in CLASSES[:3])
    assert defects_in(good(), by) == [] and len(defects_in(smudged(good(), 300), by)) == 1


@pytest.mark.parametrize("label", CLASSES)
def test_two_photos_that_differ_by_a_defect_are_refused(label):
    with pytest.raises(ValueError, match=r"good-. and good-. disagree"):
        inspector_of(good(), bad(label))


def test_two_photos_may_differ_in_a_stamp():
    by = inspector_of(smudged(good(shot=2), 100, 25), good(shot=3))
    assert len(by.summary["disputed"]) == 1
    assert defects_in(good(), by) == [] and len(defects_in(smudged(good(), 300), by)) == 1


def test_copies_count_once():
    summary = inspector_of(good(), good(), saved_again(good()), cv2.resize(good(), None, fx=1.5, fy=1.5)).summary
    assert (summary["photos"], summary["false_calls_per_board"]) == (["good-0"], None)
    assert [photo["reason"] for photo in summary["left_out"]] == ["it is a copy of good-0"] * 3


def test_a_photo_of_another_design_is_named():
    (left_out,) = inspector_of(good(1), *shots(2, 3)).summary["left_out"]
    assert left_out["image"] == "good-0" and "another design" in left_out["reason"]
    with pytest.raises(ValueError, match="one design"):
        inspector_of(good(), good(1))


@pytest.mark.parametrize("goods", [1, 2, 4])
def test_boards_that_were_etched_apart(goods):
    by = inspector_of(*(etched_apart(good(5, shot), shot) for shot in range(1, goods + 1)))
    assert sum(len(defects_in(etched_apart(good(5, shot), shot), by)) for shot in (7, 8, 9)) <= 1
    for seed, label in enumerate(CLASSES, 20):
        labels = [defect["label"] for defect in defects_in(etched_apart(bad(label, 5), seed), by)]
        assert labels.count(label) >= len(sample(label, 5).shapes) - 1, labels


def test_copper_that_shines_more_is_no_defect_between_boards_etched_apart():
    by, photo = inspector_of(etched_apart(good(5), 1)), etched_apart(good(5, 2), 2)
    copper = cv2.erode(metal(layers_of(Design(0, 5))).astype(np.uint8), None).astype(np.float32)
    shine = painted(np.zeros_like(copper), (300, 200, 400, 300), 1) * copper
    assert shine.sum() > 500
    assert len(defects_in(levels(photo + 28 * shine[..., None]), by)) == len(defects_in(photo, by))


def test_two_boards_tell_about_how_many_false_calls_to_expect():
    by = inspector_of(*(assembled(good(shot=shot), shot) for shot in (1, 2)))
    calls = np.mean([len(defects_in(assembled(good(shot=shot), shot), by)) for shot in range(7, 12)])
    assert by.summary["false_calls_per_board"] == pytest.approx(calls, abs=1)


def test_a_missing_part_is_found_among_parts_that_shift_and_glint():
    by = inspector_of(*(assembled(good(shot=shot), shot) for shot in range(1, 5)))
    assert by.summary["compares"] == "pixels and patches"
    assert sum(len(defects_in(assembled(good(shot=shot), shot), by)) for shot in (7, 8, 9)) <= 3  # one a board
    for seed, part in enumerate(PARTS[::17], 20):
        found = [each for each in defects_in(assembled(good(), seed, part), by) if holds(each["box"], *part)]
        assert [defect["label"] for defect in found] == ["other"]


def test_a_board_with_a_part_missing_does_not_blind_the_patches():
    photos = [assembled(good(shot=shot), shot, PARTS[9] if shot == 2 else None) for shot in range(1, 5)]
    by = inspector_of(*photos)
    assert [photo["image"] for photo in by.summary["left_out"]] == ["good-1"]
    assert by(assembled(good(), 30, PARTS[9])).status == "fail"


def test_probe_marks_on_good_boards_do_not_excuse_a_cut_track():
    def probed(photo, seed):
        photo = photo.copy()
        for x, y in np.random.default_rng(seed).integers(30, np.subtract(photo.shape[1::-1], 30), (5, 2)).tolist():
            cv2.circle(photo, (x, y), 4, (255, 0, 255), -1)
        return photo

    by = inspector_of(*(probed(good(shot=seed), seed) for seed in range(2, 7)))
    assert by.summary["compares"] == "pixels and patches"
    called = defects_in(bad("open_circuit"), by)
    assert [defect["label"] for defect in called] == ["open_circuit"] * len(sample("open_circuit").shapes)
    blob = cv2.circle(good().copy(), (300, 22), 14, (34, 138, 66), cv2.FILLED)
    assert [holds(defect["box"], 300, 22) for defect in defects_in(blob, by)] == [True]


def test_clearances_in_a_copper_pour_are_not_taken_for_dark_pads():
    pour = np.full((400, 600, 3), (5, 100, 20), np.uint8)
    for x, y in product(range(60, 560, 60), range(60, 360, 70)):
        cv2.line(pour, (x, y), (x + 15, y + 30), (1, 45, 8), 5)
        cv2.circle(pour, (x, y), 18, (1, 45, 8), -1)
        cv2.circle(pour, (x, y), 13, (170, 160, 150), -1)
    assert inspector_of(pour, board=(0, 0, 600, 400)).summary["copper"] == "light"


def test_the_self_test_tells_what_is_caught():
    clean, grainy = (
        Inspector.learn([Capture(noise=noise).take(each, n)[0] for n, each in enumerate(shots(2, 3, 4))])
        for noise in (0, 11)
    )
    assert clean.summary["smallest_defect"] <= grainy.summary["smallest_defect"] <= 8
    assert clean.summary["false_calls_per_board"] == 0
    radius = clean.summary["smallest_defect"] // 2 + 1
    assert clean(cv2.circle(good().copy(), (300, 26), radius, (34, 138, 66), cv2.FILLED)).status == "fail"
