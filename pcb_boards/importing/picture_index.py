"""Finding the pictures that look alike under some turn, mirror, stretch and change of colours.

A distance is 1 minus the correlation that is left after those.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pcb_boards.images import BadImage, read_thumbnail
from pcb_boards.importing.grouping import similar_blocks
from pcb_boards.importing.picture_views import View, usual_sizes, views_of
from pcb_boards.importing.polar_looks import Detail, Fit, best_fit, colour_correlation, rings_of, signatures, spectra_of
from pcb_boards.records import Sample
from pcb_boards.workers import map_photos

_KEPT = 48  # pixels a side
_UPRIGHT = 0.02  # radians
_SAME_SHARE = 0.05
_LUMA = np.array([[0.299] * 3, [0.587] * 3, [0.114] * 3], np.float32)
_GREY = 0.01  # the most that a grey picture's mean colours differ by, as a share
_VALUES_AT_ONCE = 1 << 16
# By brightness alone, a recoloured copy is up to this many times as far as it is in colour, and never beyond a limit.
_RECOLOURED, _UNLIKE_IN_ANY_COLOURS = 5, 0.15


class Match(NamedTuple):
    first: int
    second: int
    distance: float
    farthest: float  # that it was allowed to be
    mirrored: bool
    angle: float  # in radians, from -pi to pi
    views: tuple[View, View]

    @property
    def is_upright(self) -> bool:
        return not self.mirrored and abs(self.angle) < _UPRIGHT

    @property
    def matrix(self) -> np.ndarray:
        """Takes the first picture's points to the second's, both from -1 to 1."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        turn = np.array([[cos, sin], [sin, -cos] if self.mirrored else [-sin, cos]])
        return self.views[1].matrix @ turn @ np.linalg.inv(self.views[0].matrix)


class PictureIndex:
    """A damaged picture matches none, and is reported when it is built."""

    def __init__(self, samples: Sequence[Sample], detail: Detail) -> None:
        self.usual = usual = usual_sizes([sample.size for sample in samples])
        self.thumbnails: dict[int, np.ndarray] = {}
        self.colours = np.zeros((len(samples), 3))  # the logarithm of each picture's mean

        def look(at: int) -> list[tuple[int, View, np.ndarray]]:
            try:
                thumbnail = read_thumbnail(samples[at].image, detail.thumbnail)
            except BadImage:
                return []
            self.colours[at] = cv2.mean(thumbnail)[:3]
            self.thumbnails[at] = cv2.resize(thumbnail, (_KEPT, _KEPT), interpolation=cv2.INTER_AREA)
            return [(at, v, rings_of(thumbnail, v, detail)) for v in views_of(thumbnail, samples[at].size, usual)]

        looks = [entry for each in map_photos(look, range(len(samples)), "Looking for copies") for entry in each]
        self.colours = np.log1p(self.colours)
        self._is_grey, self._in_own_colours = np.ptp(self.colours, axis=1) < _GREY, len(looks)
        if self._is_grey.any():  # a grey copy is its original's luma
            looks += [(at, v, (rings @ _LUMA).astype(rings.dtype)) for at, v, rings in looks if not self._is_grey[at]]
        self._looks, self._owners = looks, np.array([at for at, _, _ in looks], int)
        self._batch = _VALUES_AT_ONCE // (detail.rings * detail.angles)
        self._spectra = np.empty((len(looks), detail.rings, detail.angles // 2 + 1), np.complex64)
        for at in self._batches(len(looks)):
            self._spectra[at] = spectra_of(self._rings(at))
        self._shares = np.log([view.share for _, view, _ in looks], dtype=np.float32)
        self._signatures = signatures(self._spectra)
        self._blocks = list(similar_blocks(self._signatures))

    def neighbours(
        self, count: int, ranks: Sequence[int] = (), groups: Sequence[list[int]] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of views with near signatures, and for each view how far its neighbours of these ranks are.

        With `groups` of pictures, only those are looked at, each for neighbours outside its group.
        """
        ranked, pairs = np.ones((len(ranks), len(self._owners))), [np.empty((0, 2), int)]
        group_of, is_asking = np.arange(len(self.colours)), np.full(len(self.colours), not groups)
        for group in groups:
            group_of[group], is_asking[group] = group[0], True
        for block in self._blocks:
            asking = block[is_asking[self._owners[block]]]
            own, other = self._owners[asking, None], self._owners[block]
            distances = 1 - self._signatures[asking] @ self._signatures[block].T
            distances[group_of[own] == group_of[other]] = 1
            if len(self._owners) > self._in_own_colours:
                distances[(asking[:, None] >= self._in_own_colours) & ~self._is_grey[other]] = 1
                distances[(block >= self._in_own_colours) & ~self._is_grey[own]] = 1
            if present := [rank for rank in ranks if rank < len(block)]:
                ranked[: len(present), asking] = np.sort(distances)[:, present].T
            distances += abs(self._shares[asking, None] - self._shares[block]) > _SAME_SHARE
            for _ in range(min(count, len(block))):
                nearest = np.arange(len(asking)), distances.argmin(axis=1)
                is_near = distances[nearest] < _UNLIKE_IN_ANY_COLOURS
                pairs.append(np.column_stack([asking, block[nearest[1]]])[is_near])
                distances[nearest] = 1
        codes = np.unique(np.sort(np.concatenate(pairs)) @ (len(self._owners), 1))
        return np.column_stack(np.divmod(codes, max(len(self._owners), 1))), ranked

    def matches(self, pairs: np.ndarray, farthest: np.ndarray) -> list[Match]:
        """Those of the pairs that are no farther apart than this, the nearest first."""
        found = []
        for at in self._batches(len(pairs)):
            fit = best_fit(*self._spectra[pairs[at].T])
            hopeful = 1 - fit.correlation <= np.minimum(_RECOLOURED * farthest[at], _UNLIKE_IN_ANY_COLOURS)
            if not hopeful.any():
                continue
            at, fit = at[hopeful], Fit(*(column[hopeful] for column in fit))
            distances = 1 - colour_correlation(self._rings(pairs[at, 0]), self._rings(pairs[at, 1]), fit)
            for near in np.flatnonzero(distances <= farthest[at]):
                (first, one, _), (second, other, _) = (self._looks[view] for view in pairs[at[near]])
                distance, turn = max(distances.item(near), 0), (fit.mirrored.item(near), fit.angle.item(near))
                found.append(Match(first, second, distance, farthest.item(at[near]), *turn, (one, other)))
        return sorted(found, key=lambda match: match.distance)

    def _rings(self, views: np.ndarray) -> np.ndarray:
        return np.array([self._looks[at][2] for at in views.tolist()], np.float32)

    def _batches(self, count: int) -> Iterator[np.ndarray]:
        return (np.arange(start, min(start + self._batch, count)) for start in range(0, count, self._batch))
