"""Photos whose defects lie as if one photo was turned about its middle by some angle, from the annotations alone.

Such a turn, with any stretch before or after it, is a linear map. One to three defects give a frame that the map
carries along, and a key that it leaves as it is. So two photos with a key in common give a map to check.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from pcb_baseline.classifier.near_keys import KEY_TOLERANCE, near_keys
from pcb_boards.importing.picture_views import usual_sizes, views_by_size
from pcb_boards.records import Annotated

# Of the defects nearest the middle, which a turn is least likely to cut off.
_ANCHORS, _KEPT = 6, 12
_TIE = 1.05  # an order of two lengths this close may be the other in a copy
_SLACK = 3  # pixels: the rounding of two boxes, and of the frames
_SAME_CANVAS, _MOST_STRETCH = 0.04, 6
_LEAST_SLANT = 0.01  # below this, a map is a quarter turn
_LEAST_SPAN = 1e-6
_NOMINAL_SIDE = 1000
_PAIRS_AT_ONCE = 4096


class Slant(NamedTuple):
    first: int
    second: int
    matrix: np.ndarray  # with the shift, it takes the first's pixels to the second's
    shift: np.ndarray

    def reversed(self) -> Slant:
        back = np.linalg.inv(self.matrix)
        return Slant(self.second, self.first, back, -back @ self.shift)


class _Layouts(NamedTuple):
    """Photos x defects, from -1 to 1 across the photo. Missing defects are NaN."""

    labels: np.ndarray
    centres: np.ndarray
    halves: np.ndarray  # of the boxes' widths and heights
    pixel: np.ndarray  # one pixel's width and height, for each photo


class _Keys(NamedTuple):
    photo: np.ndarray
    kind: np.ndarray  # a number for the anchors' classes
    key: np.ndarray  # N x 2
    frame: np.ndarray  # N x 2 x 2


def slanted_pairs(samples: Sequence[Annotated]) -> list[Slant]:
    """By position."""
    layouts = _layouts(samples)
    anchors = np.isfinite(layouts.centres[:, :3, 0]).sum(axis=1)
    circles, found = _circles(samples), []
    for count in sorted(set(anchors.tolist()) - {0}):
        with np.errstate(divide="ignore", invalid="ignore"):
            parts = _of_three(layouts) if count == 3 else _of_fewer(layouts, circles, count)
            keys = _Keys(*map(np.concatenate, zip(*parts, strict=True)))
            spans = abs(np.linalg.det(keys.frame)) > _LEAST_SPAN  # defects in a line through the middle give no frame
        keys = _Keys(*(column[spans] for column in keys))
        pairs = near_keys(keys.key, keys.kind, keys.photo, anchors[keys.photo] == count)
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            one, other = pairs[start : start + _PAIRS_AT_ONCE].T
            matrices = keys.frame[other] @ np.linalg.inv(keys.frame[one])
            found += _fitting(layouts, keys.photo[one], keys.photo[other], matrices)
    found.sort(key=lambda each: -each[0])
    # The best of each pair. A symmetric box fits a turn and its mirror image alike, so both stay.
    return list({(*sorted(slant[:2]), np.linalg.det(slant.matrix) > 0): slant for _, slant in found}.values())


def _layouts(samples: Sequence[Annotated]) -> _Layouts:
    codes: dict[str, int] = {}
    table = np.full((len(samples), _KEPT, 5), np.nan)
    for row, sample in zip(table, samples, strict=True):
        (width, height), defects = sample.size, []
        for shape in sample.shapes:
            x0, y0, x1, y1 = shape.box
            if shape.lies_within(sample.size):  # cutting a defect moves its centre
                (x, y), label = shape.centre, codes.setdefault(shape.label, len(codes))
                defects.append((label, 2 * x / width - 1, 2 * y / height - 1, (x1 - x0) / width, (y1 - y0) / height))
        if defects := sorted(defects, key=lambda defect: defect[1] ** 2 + defect[2] ** 2)[:_KEPT]:
            row[: len(defects)] = defects
    return _Layouts(table[..., 0], table[..., 1:3], table[..., 3:], 2 / np.array([each.size for each in samples]))


def _circles(samples: Sequence[Annotated]) -> tuple[np.ndarray, np.ndarray]:
    """Photos, and the width, height and name of each ellipse that may have been a circle when they were turned."""
    usual = usual_sizes([sample.size for sample in samples])
    rows = [
        (at, *circle)
        for at, sample in enumerate(samples)
        for circle in (
            *((view.across, view.down, view.share) for view in views_by_size(sample.size, usual)),
            (_NOMINAL_SIDE / sample.size[0], _NOMINAL_SIDE / sample.size[1], 0),
        )
    ]
    return np.array(rows)[:, 0].astype(int), np.array(rows)[:, 1:]


def _of_three(layouts: _Layouts) -> Iterator[_Keys]:
    """The two that span most are the frame, and the third's place in it is the key."""
    for order in map(list, permutations(range(_ANCHORS), 3)):
        p, q, r = (layouts.centres[:, order] @ (1, 1j)).T
        key = np.stack([(r.conj() * q).imag, (p.conj() * r).imag], axis=1) / (p.conj() * q).imag[:, None]
        photo = np.flatnonzero((abs(key[:, 0]) <= _TIE) & (abs(key[:, 1]) <= _TIE * abs(key[:, 0])))
        yield _Keys(photo, _kind(layouts, photo, order), key[photo], layouts.centres[photo][:, order[:2]].mT)


def _of_fewer(layouts: _Layouts, circles: tuple[np.ndarray, np.ndarray], count: int) -> Iterator[_Keys]:
    """The outer defect and its quarter turn are the frame. The key is the other's place, or else its own radius."""
    photos, axes, names = circles[0], circles[1][:, :2], circles[1][:, 2]
    for order in map(list, permutations(range(_ANCHORS), count)):
        points = (layouts.centres[:, order][photos] / axes[:, None]) @ (1, 1j)
        outer, place = points[:, 0], points[:, -1] / points[:, 0]
        for side in (1, -1):
            kept = np.flatnonzero((abs(place) <= _TIE) & (side * place.imag >= -KEY_TOLERANCE))
            key = (place.real, side * place.imag) if count == 2 else (3 * abs(outer), names)
            frame = (outer if count == 2 else outer / abs(outer))[kept, None] * (1, side * 1j)
            frame = np.stack([frame.real, frame.imag], axis=1) * axes[kept, :, None]
            yield _Keys(photos[kept], _kind(layouts, photos[kept], order), np.stack(key, axis=1)[kept], frame)


def _kind(layouts: _Layouts, photos: np.ndarray, order: list[int]) -> np.ndarray:
    return layouts.labels[:, order][photos] @ 4096.0 ** np.arange(len(order))


def _fitting(
    layouts: _Layouts, first: np.ndarray, second: np.ndarray, matrices: np.ndarray
) -> list[tuple[float, Slant]]:
    """The maps that a turn may be and that fit the defects, each with how many pixels it is off by."""
    kept = _may_be_turns(matrices, layouts.pixel[first], layouts.pixel[second])
    first, second, matrices = first[kept], second[kept], matrices[kept]
    fits, error = _fit(layouts, first, second, matrices)
    fits_back, error_back = _fit(layouts, second, first, np.linalg.inv(matrices))
    matrices = matrices * layouts.pixel[first, None] / layouts.pixel[second, :, None]
    shifts = 1 / layouts.pixel[second] - np.vecdot(matrices, 1 / layouts.pixel[first, None])
    return [
        (min(error[at], error_back[at]), Slant(int(first[at]), int(second[at]), matrices[at], shifts[at]))
        for at in np.flatnonzero(fits & fits_back)
    ]


def _may_be_turns(matrices: np.ndarray, first_pixel: np.ndarray, second_pixel: np.ndarray) -> np.ndarray:
    area = abs(np.linalg.det(matrices))
    # On the same canvas, on one that just holds the turned photo, or on any at the same scale.
    errors = [abs(area - 1), abs(area * first_pixel.prod(axis=1) / second_pixel.prod(axis=1) - 1)]
    errors += [abs(abs(each).sum(axis=2) - 1).max(axis=1) for each in (matrices, np.linalg.inv(matrices))]
    is_slanted = abs(matrices - np.rint(matrices)).max(axis=(1, 2)) >= _LEAST_SLANT
    return (
        is_slanted & (np.min(errors, axis=0) <= _SAME_CANVAS) & ((matrices**2).sum(axis=(1, 2)) <= _MOST_STRETCH * area)
    )


def _fit(layouts: _Layouts, first: np.ndarray, second: np.ndarray, matrices: np.ndarray) -> tuple[np.ndarray, ...]:
    """Whether the first's defects that stay in view land on the second's, and their error in pixels."""
    centres = layouts.centres[first, :_ANCHORS] @ matrices.mT
    halves = layouts.halves[first, :_ANCHORS] @ abs(matrices).mT
    pixel = np.maximum(layouts.pixel[second], np.linalg.norm(matrices * layouts.pixel[first, None], axis=2))[:, None]
    apart = abs(centres[:, :, None] - layouts.centres[second, None]) / pixel[:, None]
    # The box around a turned box holds the turned defect.
    spare = (halves[:, :, None] - layouts.halves[second, None]) / pixel[:, None]
    same = layouts.labels[first, :_ANCHORS, None] == layouts.labels[second, None]
    for axis in (0, 1):
        same &= (apart[..., axis] <= _SLACK) & (spare[..., axis] >= -_SLACK)
    landed, in_view = same.any(axis=2), (abs(centres) + halves + _SLACK * pixel < 1).all(axis=2)
    error = np.sum(apart + abs(spare), axis=(1, 2, 3), where=same[..., None]) / np.maximum(landed.sum(axis=1), 1)
    missed = (in_view & ~landed).sum(axis=1)
    return 4 * missed < landed.sum(axis=1), error
