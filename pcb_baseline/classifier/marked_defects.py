"""The defects that a model trained on, by their hashes. A copy must be far nearer to one than to any other photo's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

import numpy as np

from pcb_baseline.classifier.picture_marks import Picture, changed_bits

FAR, _LEAST_APART = 128, 12  # bits
_MOST_CHANGED_IN_A_WORD = 16  # of 64: past this, the whole hash seldom differs by less than 50


class MarkedDefects:
    def __init__(self, pictures: Sequence[Picture]) -> None:
        self.pictures, by_label = pictures, defaultdict(list)
        for at, picture in enumerate(pictures):
            for shape, hashes in picture.hashes.items():
                by_label[picture.shapes[shape].label].append(((at, shape), hashes[0], picture.photo))
        self._tables = {label: list(map(np.array, zip(*own, strict=True))) for label, own in by_label.items()}

    def bears_out(self, old: Picture, copies: Mapping[int, np.ndarray], most_changed: Sequence[int]) -> bool:
        """Whether these hashes are those of its shapes, and no other photo's. One alone must be unlike any other."""
        if (changed := median_change(old, copies)) > most_changed[min(len(copies), len(most_changed)) - 1]:
            return False
        by_photo: dict[str, dict[int, int]] = defaultdict(lambda: dict.fromkeys(copies, FAR))
        for shape, hashes in copies.items():
            _, apart, photos = self.near(old.shapes[shape].label, hashes[None])
            for photo, bits in zip(photos.tolist(), apart.ravel().tolist(), strict=True):
                by_photo[photo][shape] = min(by_photo[photo][shape], bits)
        rival = min((median(own.values()) for photo, own in by_photo.items() if photo != old.photo), default=FAR)
        return rival >= (changed + _LEAST_APART / 3 if len(copies) > 1 else 2 * changed + _LEAST_APART)

    def near(self, label: str, turned: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The marked defects that are anything like it, the bits that differ after each turn, and their photos."""
        if label not in self._tables:
            return np.empty((0, 2)), np.empty((0, len(turned))), np.empty(0)
        defects, hashes, photos = self._tables[label]
        hopeful = np.bitwise_count(hashes[:, 0] ^ turned[:, :1]).min(axis=0) <= _MOST_CHANGED_IN_A_WORD
        return defects[hopeful], changed_bits(hashes[hopeful, None], turned), photos[hopeful]


def far_nearer_than(changed: float) -> float:
    return (float(changed) - _LEAST_APART / 2) / 2


def median_change(old: Picture, copies: Mapping[int, np.ndarray]) -> float:
    return median(int(changed_bits(old.hashes[at][0], hashes)) for at, hashes in copies.items()) if copies else FAR
