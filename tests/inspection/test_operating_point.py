from dataclasses import replace

import cv2
import pytest
from support.boards import bad, defects_in, good, inspector, levels, painted, sample

from pcb_baseline.inspection.calibration import calibrate
from pcb_boards.records import MemoryFile

STAMP = 400, 300, 430, 312


def files(*photos):
    encoded = (cv2.imencode(".bmp", photo[..., ::-1])[1].tobytes() for photo in photos)
    return [MemoryFile(f"good-{number}.bmp", data) for number, data in enumerate(encoded)]


def smudged(photo, x, by=12):
    return painted(photo, (x, 20, x + 8, 28), levels(photo[20:28, x : x + 8] + float(by)))


@pytest.mark.parametrize(("by", "sensitivity", "calls"), [(12, 1, 1), (12, 0.4, 0), (6, 1, 0), (6, 1.8, 1)], ids=str)
def test_sensitivity_moves_the_threshold(by, sensitivity, calls):
    assert len(defects_in(smudged(good(), 300, by), replace(inspector(), sensitivity=sensitivity))) == calls


def test_calibration_rises_above_smudges_that_wander():
    calibrated = calibrate(inspector(), files(smudged(good(shot=2), 100), smudged(good(shot=3), 500)))
    assert defects_in(smudged(good(), 300), calibrated) == []
    assert len(defects_in(bad(), calibrated)) == len(sample().shapes)


def test_calibration_allows_for_a_stamp_without_dulling_the_rest():
    calibrated = calibrate(inspector(), files(painted(good(shot=2), STAMP, 250), painted(good(shot=3), STAMP, 230)))
    stamped = painted(good(), STAMP, 240)
    assert defects_in(stamped, inspector())
    assert defects_in(stamped, calibrated) == []
    assert len(defects_in(smudged(stamped, 300), calibrated)) == 1


def test_clean_photos_leave_the_operating_point_alone():
    calibrated = calibrate(replace(inspector(), sensitivity=1.5), files(good(shot=2), good(shot=3)))
    assert (calibrated.sensitivity, calibrated.allowance.max()) == (1.5, 1)


@pytest.mark.parametrize(
    ("photo", "message"), [(bad, "good-1.bmp is given as good"), (lambda: good(1), "good-1.bmp cannot be used")]
)
def test_a_defective_or_foreign_board_cannot_calibrate(photo, message):
    with pytest.raises(ValueError, match=message):
        calibrate(inspector(), files(good(), photo()))
