"""Every defect and nothing else, however the board was photographed."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from support.boards import bad, defects_in, golden, good, inspector, inspector_of, levels, painted, reference_of, sample
from support.rigs import on_table

from benchmarks._captures import Capture
from pcb_baseline.inspection import alignment
from pcb_baseline.inspection.geometry import holds, middle, move_box, move_points
from pcb_baseline.inspection.search import find_boards
from pcb_precision import CLASSES
from pcb_precision.detection import detection_scores


def assert_finds_exactly(found, shapes, matrix=None):
    move = partial(move_points, matrix=np.eye(3) if matrix is None else matrix)
    drawn = [{"box": move_box(shape.box, move), "label": shape.label} for shape in shapes]
    scores = detection_scores([found], [drawn])
    assert (scores["found"], scores["false_calls"]) == (len(shapes), 0)


@pytest.mark.parametrize("label", CLASSES)
def test_each_class_is_found(label):
    assert_finds_exactly(defects_in(bad(label, 1), inspector(1)), sample(label, 1).shapes)


@pytest.mark.parametrize(
    "capture",
    [
        Capture(angle=90),
        Capture(angle=180),
        Capture(angle=-37, scale=0.9),
        Capture(angle=222, scale=1.1, tilt=0.02),
        Capture(border=300),
        Capture(scale=1.6),
        Capture(angle=8, light=0.2, blur=1.2, noise=5),
    ],
    ids=repr,
)
def test_boxes_land_on_the_defects_in_the_photos_own_pixels(capture):
    photo, matrix = capture.take(bad())
    assert_finds_exactly(defects_in(photo, inspector()), sample().shapes, matrix)
    assert defects_in(capture.take(good())[0], inspector()) == []


@pytest.mark.parametrize("seed", range(4))
def test_any_placement_is_recovered_to_a_fraction_of_a_pixel(seed):
    random = np.random.default_rng(seed)
    capture = Capture(random.uniform(0, 360), random.uniform(0.9, 1.1), 0.02, int(random.integers(80)), 0.2, 1, 3)
    photo, matrix = capture.take(good(seed % 3), seed)
    points = random.uniform((30, 30), (930, 670), (50, 2))
    warp = find_boards(photo, [reference_of(inspector(seed % 3))]).boards[0].warp
    assert np.abs(warp(points) - move_points(points, matrix)).max() < 0.5
    assert np.abs(warp.back(warp(points)) - points).max() < 0.1


def through_a_lens(pixels):
    pixels = cv2.copyMakeBorder(pixels, 40, 40, 40, 40, cv2.BORDER_CONSTANT, value=(90, 90, 90))
    height, width = pixels.shape[:2]
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j].astype(np.float32)
    bulge = 1 + 0.006 * (x * x + y * y)
    return cv2.remap(pixels, (x * bulge + 1) * (width - 1) / 2, (y * bulge + 1) * (height - 1) / 2, cv2.INTER_LINEAR)


CAMERAS = {
    "darker": lambda pixels: levels(pixels * 0.6),
    "brighter, with clipped pads": lambda pixels: levels(pixels * 1.4),
    "hazy": lambda pixels: levels(pixels * 0.8 + 30),
    "another gamma": lambda pixels: levels(255 * (pixels / 255) ** 0.8),
    "another white balance": lambda pixels: levels(pixels * (1.1, 1, 0.85)),
    "a coarse JPEG": lambda pixels: cv2.imdecode(cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, 60))[1], 1),
    "barrel distortion": through_a_lens,
    "a few pixels along": lambda pixels: np.roll(pixels, (3, -5), axis=(0, 1)),
}


@pytest.mark.parametrize("camera", CAMERAS)
def test_another_camera_changes_no_verdict(camera):
    assert defects_in(CAMERAS[camera](good()), inspector()) == []
    assert len(defects_in(CAMERAS[camera](bad()), inspector())) == len(sample().shapes)


@pytest.mark.parametrize("shift", [7, 13, 22])
def test_a_board_that_sits_loosely_in_its_fixture_is_aligned_as_closely(shift):
    reference = reference_of(inspector_of(on_table(golden())))
    points = np.random.default_rng(0).uniform((30, 30), (930, 670), (50, 2))
    warp = find_boards(on_table(good(), 150 + shift, 120 - shift), [reference]).boards[0].warp
    assert np.abs(warp(points) - points - reference.origin - (shift, -shift)).max() < 0.5


def test_a_board_that_was_cut_otherwise_is_aligned_by_its_tracks():
    reference = reference_of(inspector_of(on_table(golden(), table=0)))
    points = np.random.default_rng(0).uniform((30, 30), (930, 670), (50, 2))
    warp = find_boards(on_table(good()[6:], y=126, table=0), [reference]).boards[0].warp
    assert np.abs(warp(points) - points - reference.origin).max() < 0.5


def test_a_large_template_is_compared_at_half_size_but_boxes_are_full_size():
    double = Capture(scale=2)
    photo, matrix = replace(double, angle=5).take(bad())
    large = inspector_of(cv2.resize(golden(), None, fx=2, fy=2))
    assert reference_of(large).template.halvings == 1
    assert_finds_exactly(defects_in(photo, large), sample().shapes, matrix)


def test_a_board_may_move_about_on_its_table():
    def on_table(pixels, x, y):
        return cv2.copyMakeBorder(pixels, y, 200 - y, x, 200 - x, cv2.BORDER_CONSTANT, value=(200, 180, 220))

    by = inspector_of(on_table(golden(), 100, 100))
    assert defects_in(on_table(good(), 20, 170), by) == []
    assert len(defects_in(on_table(bad(), 20, 170), by)) == len(sample().shapes)


def test_a_defect_that_differs_only_in_colour_is_found():
    photo = cv2.cvtColor(good(), cv2.COLOR_RGB2YCrCb)
    photo[300:310, 400:410, 1] += 30
    (defect,) = defects_in(cv2.cvtColor(photo, cv2.COLOR_YCrCb2RGB), inspector())
    assert holds(defect["box"], 405, 305)


def test_a_scan_of_straight_tracks_is_aligned_without_features():
    template = np.full((400, 400, 3), 255, np.uint8)
    for top in (60, 130, 170, 300):
        template[top : top + 14] = 0
    scan = np.roll(template, 5, axis=0)
    assert defects_in(scan, inspector_of(template)) == []
    (defect,) = defects_in(painted(scan, (200, 135, 208, 149), 255), inspector_of(template))
    assert np.allclose(middle(defect["box"]), (204, 142), atol=2)


def test_a_scan_that_has_lost_many_of_its_few_edges_fails():
    template = np.full((640, 640, 3), 255, np.uint8)
    for x in (100, 200, 330):
        template = painted(template, (x, 0, x + 30 + x // 10, 640), 0)
    assert inspector_of(template)(painted(template, (190, 0, 640, 640), 255)).status == "fail"


def test_copper_on_a_bare_scan_is_found():
    bare = np.full((200, 200, 3), 255, np.uint8)
    assert len(defects_in(painted(bare, (50, 50, 58, 56), 0), inspector_of(bare))) == 1


def test_a_templates_features_are_computed_once(monkeypatch):
    shapes, features = [], alignment._features
    monkeypatch.setattr(
        alignment, "_features", lambda relief, *rest: shapes.append(relief.shape) or features(relief, *rest)
    )
    by = inspector_of(golden())
    for angle in (20, 30, 40):
        by(Capture(angle).take(good())[0])
    assert len(shapes) == len(set(shapes)) == 4


def test_the_score_map_is_above_half_on_the_defects_only():
    photo, matrix = Capture(angle=30).take(bad())
    scores = inspector().judge(photo).score_map(photo.shape[1::-1])
    assert scores.shape == photo.shape[:2]
    for shape in sample().shapes:
        x0, y0, x1, y1 = map(round, move_box(shape.box, partial(move_points, matrix=matrix)))
        assert scores[y0:y1, x0:x1].max() > 127
        scores[y0:y1, x0:x1] = 0
    assert scores.max() <= 127
