"""95 % intervals for a mean over classes and for the difference of two, as fractions. Tables are photos x classes."""

from collections.abc import Sequence
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np

_Z = 1.959963984540054
_TAIL = 0.025
_RULE_OF_THREE = 0.7  # a gamma weight of this shape is below 3 in all but _TAIL of the draws
_SMALL_CLASS = 18  # photos or examples; from here on a class shows its own variance well enough
_IMAGINED_IN_FULL = 9  # photos; past this, their number grows as its square root, as the error of a sum does
_ROUNDS, _DRAWS_A_ROUND = 16, 250
_ROUNDS_FOR_MANY = 4


class PhotoTable(NamedTuple):
    """A class's rate is the sum of its column of `right`, over the sum of its column of `support`."""

    right: np.ndarray
    support: np.ndarray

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


def photo_interval(right: np.ndarray, support: np.ndarray) -> tuple[float, float]:
    """The imagined photo is a typical one, weighted so that n flawless photos allow about 3 in n to fail."""
    return _bootstrap(right, support, _typical_photo(support), worst=0, imagined_weight=_RULE_OF_THREE)


def photo_intervals(rights: Sequence[np.ndarray], support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`photo_interval` for several measures and for each of their classes: measures x 2, and measures x classes x 2."""
    values, total, weight, twins = _resample(np.hstack(rights), support, _RULE_OF_THREE, _ROUNDS_FOR_MANY)
    values = np.stack(np.hsplit(values, len(rights)), axis=1)

    def ends(imagined: np.ndarray) -> list[np.ndarray]:
        extra = (weight * imagined + twins)[:, None]
        return [((values + score * extra) / (total[:, None] + extra)).clip(0, 1) for score in (0, 1)]

    means = [end.mean(axis=2) for end in ends(_typical_photo(support))]
    each = ends(support.sum(axis=0) / (support > 0).sum(axis=0))
    return _tails(*means), _tails(*each)


def paired_interval(gain: np.ndarray, support: np.ndarray) -> tuple[float, float]:
    """The imagined photo repeats the largest disagreement seen. For single crops this is the exact sign test."""
    photo = _heaviest(np.abs(gain), support) if gain.any() else _typical_photo(support)
    return _bootstrap(gain, support, photo, worst=-1, imagined_weight=1)


def _wilson_low(rate: float, size: float) -> float:
    rate -= 0.5 / size
    if rate <= 0:
        return 0.0
    return (rate + _Z**2 / (2 * size) - _Z * sqrt((rate * (1 - rate) + _Z**2 / (4 * size)) / size)) / (1 + _Z**2 / size)


def _unseen_share(size: float) -> float:
    """Resampling n units misses 2 / (n + 1) of their mean's variance: all of it for one. 0 unless n is small."""
    return max(2 / (size + 1) - 2 / (_SMALL_CLASS + 1), 0)


def _small_class_twins(support: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """The weight of each photo's imagined twin. The twins of a small class together weigh its unseen share."""
    # A photo gives variance by the square of its size, so one large photo among small ones counts as about one.
    shares = support / (copies @ support)
    variances = shares**2 / (copies @ shares**2)
    effective_photos = 1 / (copies @ (variances * shares))
    weights = copies * (variances * list(map(_unseen_share, effective_photos))).max(axis=1)
    return weights / sqrt(max(weights.sum() / _IMAGINED_IN_FULL, 1))


def _typical_photo(support: np.ndarray) -> np.ndarray:
    """The mean of the photos that hold a class, for the class where that weighs most."""
    holds = (support > 0).astype(float)
    return _heaviest(holds.T @ support / holds.sum(axis=0)[:, None], support)


def _heaviest(photos: np.ndarray, support: np.ndarray) -> np.ndarray:
    weights = photos @ (1 / support.sum(axis=0))
    return np.array(max(photos[np.isclose(weights, weights.max())].tolist()))  # of equal ones, the same in any order


def _bootstrap(
    values: np.ndarray, support: np.ndarray, imagined: np.ndarray, worst: int, imagined_weight: float
) -> tuple[float, float]:
    """Resample whole photos by random weights (the Bayesian bootstrap), which never leaves a class empty.

    No resampling can show a failure that the sample lacks. So each end adds one imagined photo, and twins of the photos
    of small classes: all of their crops score `worst` at the low end, and 1 at the high end.
    """
    drawn_values, drawn_support, weight, twins = _resample(values, support, imagined_weight, _ROUNDS)
    extra = weight * imagined + twins
    ends = (((drawn_values + score * extra) / (drawn_support + extra)).mean(axis=1) for score in (worst, 1))
    low, high = _tails(*ends).tolist()
    return low, high


def _tails(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.stack([np.quantile(low, _TAIL, axis=0), np.quantile(high, 1 - _TAIL, axis=0)], axis=-1)


def _resample(values: np.ndarray, support: np.ndarray, imagined_weight: float, rounds: int) -> tuple[np.ndarray, ...]:
    """One row a draw: the sums of values and of support, the imagined photo's weight, and the twins' support."""
    # The weights of equal photos add up to one gamma draw. Sorting also makes the result independent of their order.
    rows = np.hstack([values, support])
    rows = rows[np.lexsort(rows.T)]
    firsts = np.flatnonzero(np.append(True, (rows[1:] != rows[:-1]).any(axis=1)))
    kinds, copies = rows[firsts].astype(float), np.diff(firsts, append=len(rows))
    random = np.random.default_rng(0)

    def drawn_sums(weights: np.ndarray, photos: np.ndarray) -> np.ndarray:
        return np.vstack(
            [random.standard_gamma(weights, (_DRAWS_A_ROUND, len(weights))) @ photos for _ in range(rounds)]
        )

    drawn_values, drawn_support = np.hsplit(drawn_sums(copies, kinds), [values.shape[1]])
    weight = random.standard_gamma(imagined_weight, (len(drawn_values), 1))
    kinds_support = kinds[:, values.shape[1] :]
    twins = _small_class_twins(kinds_support, copies)
    return drawn_values, drawn_support, weight, drawn_sums(twins[twins > 0], kinds_support[twins > 0])
