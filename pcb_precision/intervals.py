"""95 % intervals for AP_c and for the difference of two, as fractions. Tables here are photos x classes."""

from math import sqrt

import numpy as np

_Z = 1.959963984540054
_TAIL = 0.025
_RULE_OF_THREE = 0.7  # a gamma weight of this shape is below 3 in all but _TAIL of the draws
_ROUNDS, _DRAWS_A_ROUND = 16, 250


def closed_form_interval(right: list[int], support: list[int]) -> tuple[float, float]:
    """Wilson's interval with continuity correction, at the sample size that has the variance of the mean of rates."""
    classes = len(support)
    rate = sum(r / n for r, n in zip(right, support, strict=True)) / classes
    # Without the added examples, a small class with no error would seem to have no variance.
    smoothed = [(r + 2 / classes) / (n + 4 / classes) for r, n in zip(right, support, strict=True)]
    variance = sum(p * (1 - p) / n for p, n in zip(smoothed, support, strict=True)) / classes**2
    mean = sum(smoothed) / classes
    size = mean * (1 - mean) / variance
    return _wilson_low(rate, size), 1 - _wilson_low(1 - rate, size)


def photo_interval(right: np.ndarray, support: np.ndarray) -> tuple[float, float]:
    """The imagined photo is a typical one, weighted so that n flawless photos allow about 3 in n to fail."""
    return _bootstrap(right, support, _typical_photo(support), worst=0, imagined_weight=_RULE_OF_THREE)


def paired_interval(gain: np.ndarray, support: np.ndarray) -> tuple[float, float]:
    """The imagined photo repeats the largest disagreement seen. For single crops this is the exact sign test."""
    photo = _heaviest(np.abs(gain), support) if gain.any() else _typical_photo(support)
    return _bootstrap(gain, support, photo, worst=-1, imagined_weight=1)


def _wilson_low(rate: float, size: float) -> float:
    rate -= 0.5 / size
    if rate <= 0:
        return 0.0
    return (rate + _Z**2 / (2 * size) - _Z * sqrt((rate * (1 - rate) + _Z**2 / (4 * size)) / size)) / (1 + _Z**2 / size)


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

    No resampling can show a failure that the sample lacks. So each end adds one imagined photo: all of its crops score
    `worst` at the low end, and 1 at the high end.
    """
    # The weights of equal photos add up to one gamma draw. Sorting also makes the result independent of their order.
    rows = np.hstack([values, support])
    rows = rows[np.lexsort(rows.T)]
    firsts = np.flatnonzero(np.append(True, (rows[1:] != rows[:-1]).any(axis=1)))
    kinds, copies = rows[firsts].astype(float), np.diff(firsts, append=len(rows))
    random = np.random.default_rng(0)
    sums = np.vstack([random.standard_gamma(copies, (_DRAWS_A_ROUND, len(copies))) @ kinds for _ in range(_ROUNDS)])
    drawn_values, drawn_support = np.hsplit(sums, 2)
    extra = random.standard_gamma(imagined_weight, (len(sums), 1)) * imagined
    low, high = (((drawn_values + score * extra) / (drawn_support + extra)).mean(axis=1) for score in (worst, 1))
    return float(np.quantile(low, _TAIL)), float(np.quantile(high, 1 - _TAIL))
