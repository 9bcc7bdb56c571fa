"""Finding the pictures that look alike under some turn, mirror, stretch and change of colours.

A distance is 1 minus the correlation that is left after those.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import cv2
import numpy as np

from pcb_boards.images import read_thumbnail
from pcb_boards.importing.grouping import batches, similar_blocks
from pcb_boards.importing.picture_views import View, usual_sizes, views_of
from pcb_boards.importing.polar_looks import (
    Detail,
    Fit,
    best_fit,
    colour_correlation,
    rings_of,
    signatures,
    spectra_of,
    turns_of,
)
from pcb_boards.likeness import LUMA, have_one_shape
from pcb_boards.records import Sample
from pcb_boards.workers import map_photos

_KEPT = 48  # pixels a side
POSES = 120  # steps in a full turn
_SAME_SHARE = 0.05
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
    def pose(self) -> int:
        return round(self.angle / math.tau * POSES)

    @property
    def is_upright(self) -> bool:
        return not self.mirrored and not self.pose

    @property
    def is_slanted(self) -> bool:
        return self.pose % (POSES // 4) != 0 or any(view.shear for view in self.views)

    @property
    def matrix(self) -> np.ndarray:
        """Takes the first picture's points to the second's, both from -1 to 1."""
        turn = turns_of(np.array(self.angle), np.array(self.mirrored))
        return self.views[1].matrix @ turn @ np.linalg.inv(self.views[0].matrix)


class PictureIndex:
    """It decodes every picture, and raises one error for all that are damaged."""

    def __init__(self, samples: Sequence[Sample], detail: Detail) -> None:
        self._sizes = [sample.size for sample in samples]
        self._usual = usual_sizes(self._sizes)
        self.thumbnails = np.empty((len(samples), _KEPT, _KEPT, 3), np.uint8)
        self.colours = np.empty((len(samples), 3))  # the logarithm of each picture's mean
        self._batch = _VALUES_AT_ONCE // (detail.rings * detail.angles)
        self._views: list[View] = []
        self._owners, self._rings = map(np.concatenate, zip(*self._look(samples, detail), strict=True))
        self._is_grey, self._in_own_colours = np.ptp(self.colours, axis=1) < _GREY, len(self._views)
        # What each view is compared by: its own rings or, for the sake of grey copies, their luma.
        coloured = np.flatnonzero(~self._is_grey[self._owners] & self._is_grey.any())
        self._original = np.append(np.arange(len(self._views)), coloured)
        self._owners = self._owners[self._original]
        self._spectra = np.concatenate([spectra_of(self._rings_of(at)) for at in self._batches(len(self._owners))])
        self._shares = np.log([view.share for view in self._views], dtype=np.float32)[self._original]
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
            asks: np.ndarray = is_asking[self._owners[block]]
            asking = block[asks]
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
        return np.column_stack(np.divmod(codes, len(self._owners))), ranked

    def sizes_agree(self, pairs: np.ndarray) -> np.ndarray:
        """Whether the two have one shape, or either has a size that pictures are stretched to or given by a turn."""
        sizes = [self._sizes[at] for at in self._owners.tolist()]
        is_free = np.array([size in self._usual or size[0] == size[1] for size in sizes])
        is_free |= np.array([view.shear != 0 for view in self._views])[self._original]
        return is_free[pairs].any(axis=1) | have_one_shape(np.array(sizes)[pairs])

    def matches(self, pairs: np.ndarray, farthest: np.ndarray) -> list[Match]:
        """The pictures with a pair of views that is no farther apart than this, each once and the nearest first."""
        if not len(pairs):
            return []
        fits = (best_fit(*self._spectra[pairs[at].T]) for at in self._batches(len(pairs)))
        fitted, found = Fit(*map(np.concatenate, zip(*fits, strict=True))), []
        hopeful = 1 - fitted.correlation <= np.minimum(_RECOLOURED * farthest, _UNLIKE_IN_ANY_COLOURS)
        order = np.flatnonzero(hopeful)[np.argsort(-fitted.correlation[hopeful], kind="stable")]
        # Pictures of one size have the same views, and the pair that fits best will do.
        owners: np.ndarray = self._owners[pairs[order]]
        owners.sort()
        of_one_size = ~np.diff(np.array(self._sizes)[owners], axis=1).any(axis=(1, 2))
        order = order[
            np.unique(np.where(of_one_size, owners @ (len(self._sizes), 1), -1 - order), return_index=True)[1]
        ]
        for at in (order[batch] for batch in self._batches(len(order))):
            fit = Fit(*(column[at] for column in fitted))
            distances = 1 - colour_correlation(self._rings_of(pairs[at, 0]), self._rings_of(pairs[at, 1]), fit)
            for near in np.flatnonzero(distances <= farthest[at]):
                (first, second), (one, other) = (of[pairs[at[near]]].tolist() for of in (self._owners, self._original))
                distance, turn = max(distances.item(near), 0), (bool(fit.mirrored[near]), float(fit.angle[near]))
                views = self._views[one], self._views[other]
                found.append(Match(first, second, distance, farthest.item(at[near]), *turn, views))
        found.sort(key=lambda match: match.distance)
        nearest = {frozenset(match[:2]): match for match in reversed(found)}
        return [match for match in found if nearest[frozenset(match[:2])] is match]

    def _look(self, samples: Sequence[Sample], detail: Detail) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The owners and rings of the views, a few pictures at a time."""
        seen = map_photos(lambda sample: read_thumbnail(sample.image, detail.thumbnail), samples, "Looking for copies")
        step = self._batch // detail.oversampling**2
        for number, chunk in enumerate(iter(lambda: list(islice(seen, step)), [])):
            start = number * step
            thumbnails = np.array(chunk)
            for at, thumbnail in enumerate(thumbnails, start):
                cv2.resize(thumbnail, (_KEPT, _KEPT), self.thumbnails[at], interpolation=cv2.INTER_AREA)
                self.colours[at] = [math.log1p(mean) for mean in cv2.mean(thumbnail)[:3]]
            views = views_of(thumbnails, self._sizes[start : start + step], self._usual)
            owners, flat = np.arange(len(views)).repeat(list(map(len, views))), list(chain(*views))
            self._views += flat
            yield start + owners, rings_of(thumbnails, owners, flat, detail).astype(np.float16)

    def _rings_of(self, views: np.ndarray) -> np.ndarray:
        rings = self._rings[self._original[views]].astype(np.float32)
        greyed = views >= self._in_own_colours
        rings[greyed] = (rings[greyed] * LUMA[:, None, None]).sum(axis=1, keepdims=True)
        return rings

    def _batches(self, count: int) -> Iterator[np.ndarray]:
        return batches(np.arange(count), self._batch)
