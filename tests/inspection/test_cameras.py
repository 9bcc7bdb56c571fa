"""The same boards get the same verdicts from a camera with more pixels, less light, no colour or another lamp."""

from functools import cache
from itertools import product

import cv2
import numpy as np
import pytest
from support.boards import bad, defects_in, golden, good, inspector, inspector_of, levels, painted, reference_of, sample
from support.rigs import on_table

from benchmarks import cameras, rigs
from pcb_baseline.inspection import operating_point
from pcb_baseline.inspection.coarseness import coarseness
from pcb_baseline.inspection.comparison import compare
from pcb_baseline.inspection.geometry import blur, holds
from pcb_baseline.inspection.verdict import NotInspected
from pcb_boards.synthetic.painting import Design, layers_of, metal

GROUND, COPPER = (120, 140, 60), (215, 205, 190)
TRACKS = range(100, 1100, 90)


def coarse_board(seed, grain=0, width=20):
    """Wide tracks with sharp edges. Each board is etched a little otherwise, and its copper has a grain of its own."""
    random, copper = np.random.default_rng(seed), np.zeros((1150, 1600), np.float32)
    for number, y in enumerate(TRACKS):
        bend, end = 200 + 83 * number, 1500 - 37 * (number % 5)
        cv2.polylines(copper, [np.array([(80, y), (bend, y), (bend + 35, y + 35), (end, y + 35)])], False, 1, width)
        cv2.circle(copper, (end, y + 35), 3 * width // 2, 1, cv2.FILLED)
    etching = 0.5 + cv2.resize(random.normal(0, 0.1, (90, 120)), (1600, 1150), interpolation=cv2.INTER_CUBIC)
    cover = np.clip(0.5 + 6 * (blur(copper, 3) - etching.clip(0.25, 0.75)), 0, 1)[..., None]
    specks = grain * 7 * blur(random.normal(0, 1, copper.shape), 2)[..., None]
    return levels(GROUND + cover * (np.subtract(COPPER, GROUND) + specks) + random.normal(0, 1.5, cover.shape))


@cache
def coarse_inspector(grain):
    return inspector_of(coarse_board(0, grain), board=(0, 0, 1600, 1150), light_copper=True)


def test_coarseness_follows_the_width_of_the_tracks():
    board = np.full((1150, 1600), 255, np.uint8)
    fine, middling, wide = (coarseness(coarse_board(0, width=width), board) for width in (2, 10, 20))
    assert 1 <= fine < middling < wide


def test_grain_under_a_sharp_camera_is_no_defect_but_a_bite_is():
    by = coarse_inspector(12)
    assert [by(coarse_board(seed, 12)).status for seed in (1, 2)] == ["pass"] * 2
    bitten = cv2.circle(coarse_board(3, 12), (600, 125), 11, GROUND, cv2.FILLED)
    assert [(holds(each["box"], 600, 130), each["label"]) for each in defects_in(bitten, by)] == [(True, "mouse_bite")]


def test_a_hairline_across_a_wide_track_is_still_found():
    cut = coarse_board(3)
    cut[120:150, 600:602] = GROUND
    assert [each["label"] for each in defects_in(cut, coarse_inspector(0))] == ["open_circuit"]


def test_a_rash_of_specks_is_not_taken_for_grain():
    photo = coarse_board(3)
    for y in TRACKS:
        for x in range(1100, 1340, 30):
            photo[y + 33 : y + 37, x : x + 4] = GROUND
    assert len(defects_in(photo, coarse_inspector(0))) > 85


def test_the_board_is_found_in_a_dim_photo():
    pale = levels(0.3 * golden() + (130, 125, 100))
    box = inspector_of(levels(0.35 * on_table(pale))).summary["board"]["box"]
    assert box == pytest.approx((150, 120, 1118, 824), abs=8)


def pale_board(x=300, y=250, seed=0):
    """In grey, nearly of the table's tone: dark parts in the middle, and faint print out to the corners."""
    random, board = np.random.default_rng(0), np.full((500, 600, 3), 180, np.uint8)
    for left, top in random.integers((90, 80), (440, 360), (120, 2)).tolist():
        cv2.rectangle(board, (left, top), (left + 70, top + 60), [int(random.integers(20, 110))] * 3, cv2.FILLED)
    for row in range(35, 500, 38):
        for column in range(8, 560, 75):
            if (board[row - 30 : row + 8, column : column + 75] == 180).all():
                cv2.putText(board, f"R{row + column}", (column, row), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (110,) * 3, 2)
    frame = blur(on_table(board, x, y, (168,) * 3), 0.8)
    return levels(frame + np.random.default_rng(seed).normal(0, 1, (*frame.shape[:2], 1)))


@pytest.mark.parametrize(
    "places", [[(300, 250)], [(300, 250), (520, 330), (120, 150)]], ids=["one photo", "moved about"]
)
def test_a_grey_board_of_the_tables_tone_is_inspected_to_its_corners(places):
    by = inspector_of(*(pale_board(*place, seed) for seed, place in enumerate(places)))
    assert by.summary["left_out"] == []
    x, y = places[-1]
    assert by(pale_board(x, y, 7)).status == "pass"
    assert by(cv2.circle(pale_board(x, y, 7), (x + 30, y + 45), 8, (40,) * 3, cv2.FILLED)).status == "fail"


@pytest.mark.parametrize("exposure", [1, 0.5])
def test_a_lamp_that_gives_each_material_another_hue(exposure):
    def relit(photo):
        return levels(exposure * (photo @ np.array([[0.5, 0.7, -0.1], [-0.2, 0.4, 0.6], [0.8, -0.3, 0.2]]) + 60))

    assert inspector()(relit(good())).status == "pass"
    assert len(defects_in(relit(bad()), inspector())) == len(sample().shapes)


def test_copper_that_has_faded_is_not_restored_as_another_lamp():
    copper = metal(layers_of(Design(0, 0)))[..., None]
    assert inspector()(np.where(copper, np.median(good(), axis=(0, 1)), good()).astype(np.uint8)).status != "pass"


def test_a_board_whose_parts_lean_far_gets_a_verdict():
    def leaning(by):
        random, photo = np.random.default_rng(0), good().copy()
        for x, y in random.integers((80, 80), (890, 620), (140, 2)).tolist():
            top = blur(levels(cv2.resize(random.normal(128, 90, (5, 5, 1)), (60, 60), interpolation=0)), 1)
            dx, dy = np.rint(by * random.uniform(-1, 1, 2)).astype(int)
            photo[y + dy - 30 : y + dy + 30, x + dx - 30 : x + dx + 30] = top[..., None]
        return photo

    assert [inspector_of(leaning(0))(leaning(by)).status for by in (12, 15)] == ["fail"] * 2


def test_large_serial_numbers_of_unlike_length_leave_no_photo_out():
    def numbered(shot, number):
        return cv2.putText(good(shot=shot).copy(), str(number), (300, 400), cv2.FONT_HERSHEY_SIMPLEX, 2, (226,) * 3, 5)

    by = inspector_of(*map(numbered, range(2, 7), (102, 475, 839, 256, 6180), strict=True))
    assert by.summary["left_out"] == [] and reference_of(by).scale == 1
    assert defects_in(numbered(1, 947), by) == []


def sparse_board(x=0, y=0, degrees=0, tilt=0):
    """Long tracks in the middle, which hold an alignment, and lone pads far out, which do not."""
    board = np.full((760, 760, 3), GROUND, np.uint8)
    for row in range(330, 440, 22):
        cv2.line(board, (150 + row % 50, row), (620 - row % 70, row), COPPER, 7)
    for left, top in ((40, 60), (650, 50), (35, 340), (660, 350), (50, 620), (640, 610)):
        cv2.rectangle(board, (left, top), (left + 64, top + 86), COPPER, cv2.FILLED)
        cv2.line(board, (left + 32, top + 43), (380, 385), COPPER, 9)
    frame = blur(on_table(board, 300 + x, 120 + y, (15,) * 3), 0.8)
    pose = np.vstack([cv2.getRotationMatrix2D((680, 500), degrees, 1), (tilt, 0, 1 - 680 * tilt)])
    return cv2.warpPerspective(frame, pose, (1400, 1000), borderMode=cv2.BORDER_REPLICATE)


def test_a_sparse_board_that_lies_a_little_aside_or_tilted_passes():
    by = inspector_of(sparse_board(), light_copper=True)
    poses = product((-24, -8, 24), (-16, 8), (-2, 1, 3), (0, 3e-5))
    assert [pose for pose in poses if by(sparse_board(*pose)).status != "pass"] == []


def test_lines_one_pixel_wide_are_no_defect_however_they_fall_on_the_pixels():
    photo = sparse_board()
    for left, top in ((340, 180), (950, 170), (350, 740), (940, 730)):
        cv2.rectangle(photo, (left + 8, top + 8), (left + 24, top + 24), (60, 30, 30))
    by = inspector_of(photo, light_copper=True)
    turned = [cv2.warpAffine(photo, cv2.getRotationMatrix2D((680, 500), a, 1), (1400, 1000)) for a in (0.6, 1.2, 2.4)]
    assert [by(each).status for each in turned] == ["pass"] * 3
    assert by(painted(turned[0], (560, 440, 562, 462), GROUND)).status == "fail"


def test_a_good_photo_that_cannot_be_compared_with_the_middle_of_the_rest_is_left_out(monkeypatch):
    photos = [good(shot=shot) for shot in (2, 3, 4)]
    marked = painted(good(shot=5), (300, 300, 304, 304), (255, 0, 255))

    def compare_unless_marked(board, *others, **options):
        if (board.photo[..., 2].astype(int) - board.photo[..., 1]).max() > 100:
            raise NotInspected("it is marked")
        return compare(board, *others, **options)

    monkeypatch.setattr(operating_point, "compare", compare_unless_marked)
    assert inspector_of(*photos, marked).summary["left_out"] == [{"image": "good-3", "reason": "it is marked"}]
    with pytest.raises(ValueError, match="good-1 cannot be compared with the other good photos: it is marked"):
        inspector_of(photos[0], marked)


def test_real_etched_boards_at_twice_the_size(real_data):
    scores = rigs.etched(real_data, cameras.seen_by(cameras.CAMERAS["twice as wide"]))
    assert scores.found >= 0.9 * scores.defects and scores.false_calls <= scores.boards
