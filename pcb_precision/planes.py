"""A segmentation network scores the background too. That plane is no defect's, and is taken off."""

import numpy as np

BACKGROUND_NAMES = ("background", "_background_", "__background__", "bg")
_SAMPLED = 32  # pixels along each side
_ROUNDING = 0.02  # of 8-bit and half-precision scores


def is_softmax(planes: np.ndarray) -> bool:
    """Whether the planes, C x H x W, are shares that add up to 1 in every pixel."""
    if len(planes) < 2:
        return False
    return all(
        part.min() >= 0 and np.abs(part.sum(axis=0, dtype=np.float32) - 1).max() < _ROUNDING
        for part in (_sampled(planes), planes)
    )


def without_background(planes: np.ndarray, labels: int, named: int | None) -> tuple[np.ndarray, int | None]:
    """The defects' planes and, where the first was assumed to be the background's, the plane that mostly wins.

    `named` is the background's place in a list that has `labels` other names.
    """
    if named is not None and len(planes) == labels + 1:
        if planes.min() < 0 or planes.max() > 1:
            raise ValueError("beside a background plane, logits are no scores of their own; apply softmax first")
        return np.delete(planes, named, axis=0), None
    if is_softmax(planes):
        return planes[1:], int(_sampled(planes).mean(axis=(1, 2), dtype=float).argmax())
    return planes, None


def _sampled(planes: np.ndarray) -> np.ndarray:
    rows, columns = (length // _SAMPLED + 1 for length in planes.shape[1:])
    return planes[:, ::rows, ::columns]
