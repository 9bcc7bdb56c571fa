"""95 % intervals for a mean over classes and for the difference of two, as fractions. Tables are photos x classes."""

from collections.abc import Sequence
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

_Z = 1.959963984540054
_TAIL = 0.025
# Shapes of an imagined photo's gamma weight. The first is below 3 in all but _TAIL of the draws, and the last gives
# Clopper and Pearson's interval. The first two cover any binomial rate at least 93 % of the time.
_RULE_OF_THREE, _IF_SMALL, _EXACT = 0.7, 0.8, 1.0
_UNSEEN_DISAGREEMENT = 0.6
_SMALL_CLASS = 18  # photos or examples; from here on a class shows its own variance well enough
_TINY_CLASS = 4.5
_ROUNDS, _DRAWS_A_ROUND = 16, 250
_ROUNDS_FOR_MANY = 4


class PhotoTable(NamedTuple):
    """A class's rate is the sum of its column of `right`, over the sum of its column of `support`."""

    right: np.ndarray
    support: np.ndarray
    optimism: np.ndarray | float = 0.0  # how much each class's rate is expected to exceed that of endlessly many photos

    @property
    def rate(self) -> float:
        """The mean over the classes, in percent."""
        return float(np.mean(100 * self.right.sum(axis=0) / self.support.sum(axis=0)))


def percent_around(estimate: float, bounds: Sequence[float] | np.ndarray) -> list[float]:
    return [min(100 * float(bounds[0]), estimate), max(100 * float(bounds[1]), estimate)]


def closed_form_interval(right: list[int], support: list[int]) -> tuple[float, float]:
    """Wilson's interval with continuity correction, at the sample size that has the variance of the mean of rates."""
    classes = len(support)
    rate = sum(r / n for r, n in zip(right, support, strict=True)) / classes
    # Without the added examples, a small class with no error would seem to have no variance.
    added = [2 / classes + _unseen_share(n) for n in support]
    smoothed = [(r + a) / (n + 2 * a) for r, n, a in zip(right, support, added, strict=True)]
    variance = sum(p * (1 - p) / n for p, n in zip(smoothed, support, strict=True)) / classes**2
    mean = sum(smoothed) / classes
    size = mean * (1 - mean) / variance
    # Wilson's interval leans towards one half, but a small class pulls the mean whichever way it has room.
    small = [(r / n, n) for r, n in zip(right, support, strict=True) if n < _SMALL_CLASS]
    down = hypot(*(p - _wilson_low(p, n) for p, n in small)) / classes
    up = hypot(*(1 - p - _wilson_low(1 - p, n) for p, n in small)) / classes
    return min(_wilson_low(rate, size), rate - down), max(1 - _wilson_low(1 - rate, size), rate + up)


def photo_interval(table: PhotoTable) -> list[float]:
    """The imagined photo is a typical one, weighted so that n flawless photos allow about 3 in n to fail."""
    return _unpaired(_Draws.of(table.right, table.support, _ROUNDS), _Strata(table.support), table)


def photo_intervals(tables: Sequence[PhotoTable]) -> tuple[np.ndarray, np.ndarray]:
    """`photo_interval` for measures of one support, and for each class: measures x 2, and measures x classes x 2."""
    strata = _Strata(support := tables[0].support)
    draws = _Draws.of(np.hstack([table.right for table in tables]), support, _ROUNDS_FOR_MANY)
    caution = np.where(strata.is_small, _IF_SMALL, _RULE_OF_THREE)
    extra = draws.random.standard_gamma(caution, draws.support.shape) * strata.photo_sizes
    means, each = [], []
    for table, values in zip(tables, np.hsplit(draws.values, len(tables)), strict=True):
        means.append(_unpaired(draws._replace(values=values), strata, table))
        low, high = ((values + score * extra) / (draws.support + extra) for score in (0, 1))
        each.append(_tails(low - table.optimism, high).clip(0, 1))
    return np.array(means), np.array(each)


def paired_interval(first: PhotoTable, second: PhotoTable) -> list[float]:
    """One imagined photo repeats a large disagreement. For single crops this is the exact sign test.

    Another stands for whole photos that one model loses, too seldom for the sample to have one.
    """
    gain, strata = first.right - second.right, _Strata(first.support)
    large = _large_disagreement(np.abs(gain), strata) if gain.any() else strata.typical_photo
    lost = strata.typical_photo * max(first.rate / 100, second.rate / 100, 1 / strata.typical_photo.sum())
    imagined = [(lost, _UNSEEN_DISAGREEMENT), (large, _EXACT - _UNSEEN_DISAGREEMENT)]
    low, high = _Draws.of(gain, first.support, _ROUNDS).interval(strata, imagined, worst=-1)
    optimism = float(np.mean(first.optimism - second.optimism))
    return [low - max(optimism, 0), high - min(optimism, 0)]


def _large_disagreement(sizes: np.ndarray, strata: _Strata) -> np.ndarray:
    """Of their mean size, each counting by its square. Under the largest, one more lost photo could make a tie."""
    weights = strata.weight_of(sizes)
    return strata.heaviest(sizes) * np.average(weights, weights=weights**2) / weights.max()


def _unpaired(draws: _Draws, strata: _Strata, table: PhotoTable) -> list[float]:
    low, high = draws.interval(strata, [(strata.typical_photo, strata.caution)], worst=0)
    return np.clip([low - np.mean(table.optimism), high], 0, 1).tolist()


class _Strata:
    """Each class is resampled by itself, but the small ones as one: a few photos cannot show their class's variance."""

    def __init__(self, support: np.ndarray) -> None:
        self._totals = support.sum(axis=0)
        squares = (support / self._totals) ** 2
        # A photo gives variance by the square of its size, so one large photo among small ones counts as about one.
        photos = squares.sum(axis=0) / (squares**1.5).sum(axis=0) + 1e-9
        self.is_small = photos < _SMALL_CLASS
        self._pools = [pool for pool in (photos < _TINY_CLASS, self.is_small & (photos >= _TINY_CLASS)) if pool.any()]
        self.caution = _IF_SMALL if self.is_small.any() else _RULE_OF_THREE
        counts = np.where(self.is_small, support, support > 0).astype(float)
        typical = counts.T @ support / counts.sum(axis=0)[:, None]  # for each class, the mean of the photos with it
        self.typical_photo, self.photo_sizes = self.heaviest(typical), typical.diagonal()

    def weight_of(self, photos: np.ndarray) -> np.ndarray:
        """Their shares in the mean over the classes."""
        return photos @ (1 / self._totals) / len(self._totals)

    def heaviest(self, photos: np.ndarray) -> np.ndarray:
        weights = self.weight_of(photos)
        return np.array(
            max(photos[np.isclose(weights, weights.max())].tolist())
        )  # of equal ones, the same in any order

    def mean(self, values: np.ndarray, support: np.ndarray) -> np.ndarray:
        """Over the classes, for each row of sums."""
        rates = (values / support)[:, ~self.is_small].sum(axis=1)
        for pool in self._pools:
            rates += pool.sum() * (values @ (pool / self._totals)) / (support @ (pool / self._totals))
        return rates / len(self._totals)


class _Draws(NamedTuple):
    """Whole photos resampled by random weights (the Bayesian bootstrap), which never leaves a class empty."""

    values: np.ndarray  # draws x classes: the weighted sums
    support: np.ndarray
    random: np.random.Generator

    @classmethod
    def of(cls, values: np.ndarray, support: np.ndarray, rounds: int) -> _Draws:
        # The weights of equal photos add up to one gamma draw. Sorted, their order does not matter.
        rows = np.hstack([values, support])
        rows = rows[np.lexsort(rows.T)]
        firsts = np.flatnonzero(np.append(True, (rows[1:] != rows[:-1]).any(axis=1)))
        kinds, copies = rows[firsts].astype(float), np.diff(firsts, append=len(rows))
        random = np.random.default_rng(0)
        sums = [random.standard_gamma(copies, (_DRAWS_A_ROUND, len(copies))) @ kinds for _ in range(rounds)]
        drawn_values, drawn_support = np.hsplit(np.vstack(sums), [values.shape[1]])
        return cls(drawn_values, drawn_support, random)

    def interval(self, strata: _Strata, imagined: Sequence[tuple[np.ndarray, float]], worst: int) -> list[float]:
        """No resampling can show a failure that the sample lacks, so each end adds imagined photos, with their weights.

        All of their crops score `worst` at the low end, and 1 at the high end.
        """
        photos, weights = map(np.array, zip(*imagined, strict=True))
        extra = self.random.standard_gamma(weights, (len(self.values), len(weights))) @ photos
        return _tails(
            *(strata.mean(self.values + score * extra, self.support + extra) for score in (worst, 1))
        ).tolist()


def _wilson_low(rate: float, size: float) -> float:
    rate -= 0.5 / size
    if rate <= 0:
        return 0.0
    return (rate + _Z**2 / (2 * size) - _Z * sqrt((rate * (1 - rate) + _Z**2 / (4 * size)) / size)) / (1 + _Z**2 / size)


def _unseen_share(size: float) -> float:
    """Resampling n units misses 2 / (n + 1) of their mean's variance: all of it for one. 0 unless n is small."""
    return max(2 / (size + 1) - 2 / (_SMALL_CLASS + 1), 0)


def _tails(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.stack([np.quantile(low, _TAIL, axis=0), np.quantile(high, 1 - _TAIL, axis=0)], axis=-1)
