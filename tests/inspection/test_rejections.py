"""What a rejection dismisses, and what it never does. The boards are synthetic."""

from dataclasses import replace
from functools import cache
from itertools import product

import cv2
import numpy as np
import pytest
from support.boards import bad, good, inspector, painted, reference_of, sample
from support.rigs import PARTS, assembled, numbered, scan_of

from benchmarks._fibres import through_jpeg, with_fibres, with_line
from pcb_baseline import Inspector
from pcb_baseline.inspection.geometry import holds, middle, size_of
from pcb_baseline.inspection.judgement import judge
from pcb_baseline.inspection.teaching import Lesson, rejections_from, study
from pcb_boards.images import read_image
from pcb_boards.synthetic import synthetic_source
from pcb_boards.synthetic.painting import COPPER, FINISH, Design, layers_of
from pcb_precision import CLASSES

BARE, TRACK, TIN, WHITE = (10, 74, 36), (34, 138, 66), (186, 190, 188), (240, 240, 240)


def taught(reference, rejected, confirmed=()):
    """Every call on the first photos is rejected, and every call on the others confirmed."""
    lessons = [Lesson(photo.copy, 1, boxes(photo, reference), [], []) for photo in rejected]
    lessons += [Lesson(photo.copy, 1, [], boxes(photo, reference), []) for photo in confirmed]
    assert all(lesson.rejected or lesson.defects for lesson in lessons)
    return replace(reference, rejections=rejections_from(study(reference, lessons))[0])


def boxes(photo, reference):
    verdict = judge(photo, [reference]).verdict
    assert verdict.reason is None
    return [defect.box for defect in verdict.defects]


def is_called(photo, reference, x, y):
    return any(holds(box, x, y) for box in boxes(photo, reference))


def plain():
    return reference_of(inspector())


@cache
def against_fibres(as_jpeg=False):
    dirty = [with_fibres(good(shot=shot), shot) for shot in range(1, 21)]
    return taught(plain(), list(map(through_jpeg, dirty)) if as_jpeg else dirty)


def bare_places(count):
    """Far from each other and from anything on the board."""
    room = cv2.distanceTransform((layers_of(Design(0, 0)).max(axis=0) == 0).astype(np.uint8), cv2.DIST_L2, 3)[
        30:-30, 30:-30
    ]
    for _ in range(count):
        x, y = cv2.minMaxLoc(room)[3]
        cv2.circle(room, (x, y), 70, 0, cv2.FILLED)
        yield x + 30, y + 30


def dot(photo, place, colour, radius=4):
    return cv2.circle(photo.copy(), place, radius, colour, cv2.FILLED, cv2.LINE_AA)


def test_after_twenty_boards_false_calls_on_fibres_fall_by_four_fifths():
    new = [with_fibres(good(shot=shot), shot) for shot in range(21, 36)]
    before, after = (sum(len(boxes(photo, each)) for photo in new) for each in (plain(), against_fibres()))
    assert before >= 45
    assert after <= 0.2 * before


@pytest.mark.parametrize("label", CLASSES)
def test_no_defect_is_lost_even_with_a_fibre_against_it(label):
    places = np.array([middle(shape.box) for shape in sample(label).shapes])
    assert boxes(bad(label), against_fibres()) == boxes(bad(label), plain())
    fibred = with_fibres(bad(label), 0, places + 3)
    assert all(is_called(fibred, against_fibres(), *place) for place in places)


@pytest.mark.parametrize("label", ["spur", "mouse_bite", "short"])
def test_a_defect_that_barely_shows_beside_a_fibre_is_still_called(label):
    places = np.array([middle(shape.box) for shape in sample(label).shapes])
    for seed in range(8):
        fibred = with_fibres(bad(label), seed, places)
        calls = boxes(fibred, against_fibres())
        assert all(any(holds(box, *place) for box in calls) for place in places), seed


@pytest.mark.parametrize("label", ["short", "spur"])
def test_copper_that_only_widens_a_fibre_along_it_is_still_called(label):
    fibred, shapes = bad(label), sample(label).shapes
    for shape in shapes:
        points = np.argwhere(shape.mask)[:, ::-1] + shape.box[:2]
        along = np.linalg.svd(points - points.mean(axis=0))[2][0]
        fibred = with_line(fibred, points.mean(axis=0) + np.outer((-25, 25), along), WHITE, 2)
    calls = boxes(through_jpeg(fibred), against_fibres(as_jpeg=True))
    assert all(any(holds(box, *middle(shape.box)) for box in calls) for shape in shapes)


def test_a_defect_that_shows_through_a_blurred_fibre_is_still_called():
    def soft(photo, seed, places=None):
        cover = cv2.GaussianBlur(with_fibres(np.zeros_like(photo), seed, places), (0, 0), 1.2) / 255 * 0.7
        return through_jpeg(np.rint(photo + cover * (245.0 - photo)).astype(np.uint8))

    reference = taught(plain(), [soft(good(shot=shot), shot) for shot in range(1, 11)])
    for label, seed in product(["mouse_bite", "spur"], range(8)):
        places = np.array([middle(shape.box) for shape in sample(label).shapes])
        calls = boxes(soft(bad(label), seed, places), reference)
        assert all(any(holds(box, *place) for box in calls) for place in places), (label, seed)


@pytest.mark.parametrize(
    ("colour", "width", "bow"),
    [(TIN, 1, 0), (TIN, 2, 0), (WHITE, 1, 0), (WHITE, 2, 0), (TRACK, 1, 0), (TIN, 1, 12), (WHITE, 2, 12)],
)
def test_a_bridge_as_thin_and_bright_as_a_fibre_is_still_called(colour, width, bow):
    layers = layers_of(Design(0, 0))
    for layer in (FINISH, COPPER):
        gaps = [
            (x0, x1, y)
            for y in range(40, layers.shape[1] - 40, 7)
            for starts in [np.flatnonzero(np.diff(layers[layer, y] > 127))]
            for x0, x1 in zip(starts[1::2], starts[2::2], strict=False)
            if 9 < x1 - x0 < 24 and not layers[:, y - 3 : y + 4 + bow, x0 + 3 : x1 - 2].any()
        ]
        photo, chosen = good(shot=40), []
        for x0, x1, y in gaps:
            if len(chosen) < 5 and all(np.hypot(x0 - x, y - v) > 90 for x, v in chosen):
                photo = with_line(photo, [(x0 - 1, y), ((x0 + x1) / 2, y + bow), (x1 + 2, y)], colour, width)
                chosen.append(((x0 + x1) / 2, y))
        shorts = [each.box for each in judge(photo, [plain()]).verdict.defects if each.label == "short"]
        after = boxes(photo, against_fibres())
        assert shorts and all(any(holds(box, *middle(short)) for box in after) for short in shorts)


def test_what_differs_from_fibres_in_colour_thickness_or_length_is_still_called():
    (x, y), (width, height) = next(bare_places(1)), size_of(good())
    for photo in (
        with_line(good(shot=40), [(x - 15, y), (x + 15, y)], (10, 10, 10)),
        with_line(good(shot=40), [(x - 15, y), (x + 15, y)], (230, 140, 80)),
        dot(good(shot=40), (x, y), (238, 238, 238), 7),
        with_line(good(shot=40), [(x, y), (width / 2, height / 2), (width - x, height - y)], (238, 238, 238)),
    ):
        assert is_called(photo, against_fibres(), x, y)


def test_one_rejected_speck_of_dust_stops_others_but_no_larger_one():
    first, second = bare_places(2)
    reference = taught(plain(), [dot(good(shot=1), first, (200, 190, 170), 3)])
    assert not boxes(dot(good(shot=2), second, (205, 192, 175), 3), reference)
    assert boxes(dot(good(shot=2), second, (205, 192, 175), 8), reference)


def test_a_board_covered_in_dust_does_not_pass_with_a_fainter_defect_unlisted():
    dusty = bad("spur")
    for x, y in np.mgrid[40:400:13, 40:680:13].reshape(2, -1).T.tolist():
        if (np.abs(dusty[y - 5 : y + 6, x - 5 : x + 6] - np.array(BARE)) < 20).all():
            dusty = dot(dusty, (x, y), (238, 238, 238), 2)
    reference = taught(plain(), [dot(good(shot=1), next(bare_places(1)), (238, 238, 238), 2)])
    assert boxes(dusty, reference)


def test_a_mark_of_copper_stops_at_its_place_only_and_blinds_nothing_there():
    (x, y), elsewhere = bare_places(2)
    reference = taught(plain(), [dot(good(shot=shot), (x, y), TRACK) for shot in (1, 2, 3, 4)])
    marked = dot(good(shot=5), (x, y), TRACK)
    assert len(reference.rejections.each) == 1
    assert not boxes(marked, reference) and not boxes(good(shot=5), reference)
    assert is_called(dot(marked, elsewhere, TRACK), reference, *elsewhere)
    for other in (dot(marked, (x, y), TRACK, 8), dot(marked, (x + 9, y), TRACK, 3), dot(marked, (x, y), TIN)):
        assert is_called(other, reference, x + 3, y)
    assert boxes(bad("spurious_copper"), reference) == boxes(bad("spurious_copper"), plain())


def test_specks_of_copper_rejected_at_three_places_stop_up_to_their_size():
    *places, new = bare_places(4)
    reference = taught(plain(), [dot(good(shot=shot), place, TRACK, 2) for shot, place in enumerate(places, 1)])
    assert not boxes(dot(good(shot=5), new, TRACK, 2), reference)
    assert boxes(dot(good(shot=5), new, TRACK, 3), reference)


@pytest.mark.parametrize("label", ["short", "open_circuit"])
def test_rejected_cuts_and_shorts_excuse_no_other(label):
    reference = taught(plain(), [bad(label)])
    other = next(each for each in synthetic_source(designs=1).samples if each.photo == f"syn01_{label}_03")
    old = [shape.box for shape in sample(label).shapes]
    assert not boxes(bad(label), reference)
    for x, y in (middle(shape.box) for shape in other.shapes):
        assert is_called(read_image(other.image), reference, x, y) or any(holds(box, x, y) for box in old)


def test_a_cut_under_a_rejected_stain_is_called():
    x, y = map(int, middle(sample("open_circuit").shapes[0].box))

    def stained(photo):
        return painted(photo, (x - 20, y - 20, x + 20, y + 20), photo[y - 20 : y + 20, x - 20 : x + 20] * 0.75)

    reference = taught(plain(), [stained(good(shot=1))])
    assert not boxes(stained(good(shot=2)), reference)
    assert is_called(stained(bad("open_circuit")), reference, x, y)


def test_a_confirmed_defect_outweighs_rejections_that_look_like_it():
    first, second, third = bare_places(3)
    speck = [dot(good(shot=shot), place, (200, 190, 170), 3) for shot, place in enumerate((first, second, third), 1)]
    reference = taught(plain(), speck[:1], speck[1:2])
    assert [len(boxes(photo, reference)) for photo in speck] == [0, 1, 1]
    assert boxes(speck[0], taught(plain(), speck[:1], [dot(good(shot=7), first, (200, 190, 170), 3)]))


def test_a_serial_number_stops_after_a_few_were_rejected():
    reference = reference_of(Inspector.learn(numbered(good(), 11111)))
    reference = taught(
        reference, [numbered(good(shot=shot), n) for shot, n in enumerate(range(20486, 99999, 10937), 2)]
    )
    assert not boxes(numbered(good(shot=12), 43869), reference)


def test_on_a_scan_specks_stop_and_a_cut_does_not():
    reference, places = reference_of(Inspector.learn(scan_of())), list(bare_places(4))
    reference = taught(reference, [dot(scan_of(), place, (0, 0, 0), 2) for place in places[:3]])
    x, y = map(int, middle(sample("open_circuit").shapes[0].box))
    (call,) = boxes(dot(dot(scan_of(), places[3], (0, 0, 0), 2), (x, y), (255,) * 3, 8), reference)
    assert holds(call, x, y)


def test_among_parts_a_rejected_sticker_stops_and_a_missing_part_is_called():
    def stuck(photo):
        return painted(photo, (150, 130, 190, 160), (230, 60, 200))

    reference = reference_of(Inspector.learn([assembled(good(shot=shot), shot) for shot in range(1, 5)]))
    reference = taught(reference, [stuck(assembled(good(shot=5), 5))])
    photo = stuck(assembled(good(shot=6), 6, without=PARTS[0]))
    assert reference.patches
    assert is_called(photo, reference, *PARTS[0]) and not is_called(photo, reference, 180, 155)
