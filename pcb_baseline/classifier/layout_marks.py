"""Knowing a photo that was cut or turned by any angle: by how its defects lie to each other, and by their looks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pcb_baseline.classifier.marked_defects import FAR, MarkedDefects, far_nearer_than, median_change
from pcb_baseline.classifier.picture_marks import TURN_MATRICES, Picture, Seen, perceptual_hashes
from pcb_baseline.classifier.slanted_layouts import Slant, slanted_pairs
from pcb_baseline.classifier.triangles import like_triangles
from pcb_boards.crops import crop
from pcb_boards.images import read_image
from pcb_boards.importing.layouts import Layouts
from pcb_boards.records import Shape
from pcb_boards.workers import map_photos

# The bits of a perceptual hash that a copy may change, if it shares one defect, two, or more: a layout is proof too.
# Boards of one design seldom lie just as if turned about the middle.
_MOST_CHANGED, _MOST_CHANGED_ABOUT_THE_MIDDLE = (22, 40), (22, 44, 64)
_CLOSE = 16  # bits, if nothing else speaks for a cut
_SCALE_ERROR, _ROUNDING = 0.06, 1.5  # of a scale that two boxes give, and of their sides in pixels
_LEAST_OVERLAP, _LARGEST_TILE = 0.2, 0.8  # of the smaller picture, and of the larger


class _Guess(NamedTuple):
    old: Picture
    new: Picture
    slant: Slant
    most_changed: Sequence[int]


def by_layout_marks(old: Sequence[Picture], seen: Sequence[Seen]) -> set[str]:
    """The photos with a file that shares defects with a marked picture."""
    if not old or not seen:
        return set()
    pictures, samples = [*old, *(picture for _, picture in seen)], dict(enumerate((s for s, _ in seen), len(old)))
    marked, layouts, guesses = MarkedDefects(old), Layouts(pictures), defaultdict(list)
    found = {sample.photo for at, sample in samples.items() if _is_cut(pictures[at], at, marked, layouts)}
    for guess in _guesses(pictures, layouts):
        if guess.slant.first < len(old) <= guess.slant.second and samples[guess.slant.second].photo not in found:
            guesses[guess.slant.second].append(guess)

    def is_turned(at: int) -> bool:
        pixels = read_image(samples[at].image)
        tries = [(guess, _cut_again(guess.old, guess.new, guess.slant, pixels)) for guess in guesses[at]]
        changed = [median_change(guess.old, copies) for guess, copies in tries]
        best, copies = tries[int(np.argmin(changed))]
        # Where the boxes are fixed, many photos fit, and a copy must be far nearer to one of them.
        others = [each for each, other in zip(changed, guesses[at], strict=True) if other.old.photo != best.old.photo]
        is_nearer = min(changed) <= far_nearer_than(min(others, default=FAR))
        return is_nearer and marked.bears_out(best.old, copies, best.most_changed)

    are_turned = map_photos(is_turned, list(guesses))
    return found | {samples[at].photo for at, is_copy in zip(guesses, are_turned, strict=True) if is_copy}


def _is_cut(picture: Picture, place: int, marked: MarkedDefects, layouts: Layouts) -> bool:
    """A defect is laid on a marked one if it is far nearer to that than to any of another photo."""
    for shape, turned in picture.hashes.items():
        defects, changed, photos = marked.near(picture.shapes[shape].label, turned)
        rival = changed[photos != photos[changed.min(axis=1).argmin()]].min(initial=FAR) if len(defects) else FAR
        for near, turn in np.argwhere(changed <= min(_MOST_CHANGED[0], far_nearer_than(rival))):
            old, firsts = marked.pictures[defects[near, 0]], layouts.firsts[[place, defects[near, 0]]]
            pair = firsts + np.array([[shape, defects[near, 1]]])
            ours, theirs = layouts.halves[pair[0]]
            matrix = theirs[:, None] * TURN_MATRICES[None, turn] / ours
            meeting = layouts.meeting(pair, matrix, _SCALE_ERROR)
            if not meeting.holds[0] or layouts.coincide(pair, matrix)[0]:  # `by_defect_marks` knows that better
                continue
            shared = (np.vstack([pair, meeting.met[layouts.is_whole[meeting.met].all(axis=2)]]) - firsts).tolist()
            copies = {b: picture.hashes[a][turn] for a, b in shared if a in picture.hashes and b in old.hashes}
            is_likely = len(copies) > 1 or (changed[near, turn] <= _CLOSE and _is_a_tile(layouts, pair[0], matrix[0]))
            if is_likely and marked.bears_out(old, copies, _MOST_CHANGED):
                return True
    return False


def _is_a_tile(layouts: Layouts, pair: np.ndarray, matrix: np.ndarray) -> bool:
    """Any defect can be stretched to fit any other. A tile is not resized, or evenly, and then lies in its photo."""
    (ours, theirs), (our_size, their_size) = layouts.centres[pair], layouts.sizes[pair]
    ends = np.sort(theirs + np.array([-ours, our_size - ours]) @ matrix.T, axis=0)
    areas = np.prod([np.ptp(ends, axis=0), their_size, np.ptp(ends.clip(0, their_size), axis=0)], axis=1)
    scales, shared = abs(matrix).sum(axis=1), areas[2] / areas[:2].min()
    if (scales == 1).all():
        return bool(shared >= _LEAST_OVERLAP)
    is_even = np.ptp(scales) <= _ROUNDING / (2 * layouts.halves[pair].min()) * scales.max()
    return bool(is_even and shared >= 1 - _SCALE_ERROR and areas[:2].min() < _LARGEST_TILE * areas[:2].max())


def _guesses(pictures: Sequence[Picture], layouts: Layouts) -> Iterator[_Guess]:
    """Outlines turn about other points than their boxes, and one side may have been exported without them."""
    as_boxes = [each._replace(shapes=tuple(Shape(s.label, s.box) for s in each.shapes)) for each in pictures]
    has_outlines = any(s.centre != Shape("", s.box).centre for each in pictures for s in each.shapes)
    for own, slants, most_changed in (
        (as_boxes, like_triangles(layouts), _MOST_CHANGED),
        (as_boxes, slanted_pairs(as_boxes), _MOST_CHANGED_ABOUT_THE_MIDDLE),
        (pictures, slanted_pairs(pictures) if has_outlines else (), _MOST_CHANGED_ABOUT_THE_MIDDLE),
    ):
        for slant in (each if each.first < each.second else each.reversed() for each in slants):
            yield _Guess(own[slant.first], own[slant.second], slant, most_changed)


def _cut_again(old: Picture, picture: Picture, slant: Slant, pixels: np.ndarray) -> dict[int, np.ndarray]:
    """The hash of each marked defect that `slant` lays on a new one, cut from the new picture and turned back."""
    import cv2

    linear, centres, hashes = slant.matrix, np.array([shape.centre for shape in picture.shapes]), {}
    for at in old.hashes:
        (x0, y0, x1, y1), centre = old.shapes[at].box, old.shapes[at].centre
        expected = linear @ centre + slant.shift
        nearest = centres[np.linalg.norm(centres - expected, axis=1).argmin()]
        if (abs(np.linalg.solve(linear, nearest - expected)) < np.array([x1 - x0, y1 - y0]) / 4).all():
            corner = nearest - 0.5 + linear @ (np.add((x0, y0), 0.5) - centre)
            reach = abs(linear) @ (x1 - x0, y1 - y0) + 2
            (left, top), (right, bottom) = np.array([nearest - reach, nearest + reach]).clip(0).astype(int)
            around = pixels[top:bottom, left:right]  # OpenCV cannot turn a whole line scan
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            again = cv2.warpAffine(around, np.c_[linear, corner - (left, top)], (x1 - x0, y1 - y0), flags=flags)
            hashes[at] = perceptual_hashes(crop(again, (0, 0, x1 - x0, y1 - y0)))[0]
    return hashes
