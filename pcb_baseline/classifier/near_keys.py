"""Finding the layouts that share a key, in time that grows no faster than their number."""

import numpy as np

KEY_TOLERANCE, _KEYS_AHEAD = 0.03, 12


def near_keys(keys: np.ndarray, kinds: np.ndarray, owners: np.ndarray, is_needed: np.ndarray) -> np.ndarray:
    """Pairs of positions among N x 2 keys, of one kind and of two owners.

    Each key meets a few others only: those next to it in two sets of overlapping bands.
    """
    pairs = []
    for offset in (0, 0.5):
        band = np.floor(keys[:, 1] / (2 * KEY_TOLERANCE) + offset)
        order = np.lexsort((keys[:, 0], band, kinds))
        places = np.flatnonzero(is_needed[order])
        ahead = np.arange(-_KEYS_AHEAD, _KEYS_AHEAD + 1)
        one, other = order[places].repeat(len(ahead)), order.take(places[:, None] + ahead, mode="clip").ravel()
        kept = (kinds[one] == kinds[other]) & (owners[one] != owners[other])
        for axis in keys.T:
            kept &= abs(axis[one] - axis[other]) <= KEY_TOLERANCE
        pairs.append(np.minimum(one, other)[kept] * len(order) + np.maximum(one, other)[kept])
    return np.stack(np.divmod(np.unique(np.concatenate(pairs)), max(len(owners), 1)), axis=1)
