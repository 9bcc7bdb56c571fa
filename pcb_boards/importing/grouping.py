"""Groups of items: those that are tied together, and those that are worth comparing."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

import numpy as np

_BLOCK, _OVERLAPPING_HALF = 2048, 0.55


def connected(ties: Iterable[Iterable[Hashable]]) -> list[list[int]]:
    """The groups of items that any chain of common ties joins, by union-find."""
    leader: list[int] = []
    first_with: dict[Hashable, int] = {}

    def find(item: int) -> int:
        while leader[item] != item:
            leader[item] = leader[leader[item]]
            item = leader[item]
        return item

    for item, keys in enumerate(ties):
        leader.append(item)
        for key in keys:
            leader[find(item)] = find(first_with.setdefault(key, item))
    groups = defaultdict(list)
    for item in range(len(leader)):
        groups[find(item)].append(item)
    return list(groups.values())


def batches(rows: np.ndarray, size: int) -> Iterator[np.ndarray]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def similar_blocks(features: np.ndarray, members: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Overlapping groups of similar rows, so that comparing them does not grow with the square of their number."""
    members = np.arange(len(features)) if members is None else members
    if len(members) <= _BLOCK:
        yield members
        return
    some = features[members[:: len(members) // _BLOCK]]
    widest = np.linalg.eigh(np.cov(some.T))[1][:, -1]
    members = members[np.argsort(features[members] @ (widest * np.sign(widest.sum())), kind="stable")]
    half = int(_OVERLAPPING_HALF * len(members))
    yield from similar_blocks(features, members[:half])
    yield from similar_blocks(features, members[-half:])
