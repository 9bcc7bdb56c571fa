"""Union-find."""

from collections import defaultdict
from collections.abc import Hashable, Iterable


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
