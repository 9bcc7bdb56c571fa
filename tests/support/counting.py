"""Views drawn as text and saved as files, and the counting rule written the slow and obvious way."""

import numpy as np
from PIL import Image
from scipy import ndimage

from pcb_precision import count_regions

CELLS = ("tp", "fn", "fp", "tn")


def cells(result):
    return tuple(result[key] for key in CELLS)


def drawn(picture):
    """Digits are regions of that class and letters are marked regions (A is class 1); * is marked background."""
    rows = np.array([list(row) for row in picture.split()])
    mask = np.zeros(rows.shape, np.uint8)
    for number, signs in enumerate((["1", "A"], ["2", "B"], ["3", "C"]), 1):
        mask[np.isin(rows, signs)] = number
    return np.where(np.isin(rows, list("ABC*")), 0.9, 0.1).astype(np.float32), mask


def count_drawn(*pictures, count=count_regions, **options):
    scores, masks = zip(*map(drawn, pictures), strict=True)
    return count(scores, masks, **options)


def random_view(random, planes, classes):
    """Touching and tangled regions, with scores in tenths so that many tie."""
    size = tuple(random.integers(1, 28, 2))
    mask = np.zeros(size, np.uint8)
    for _ in range(random.integers(5)):
        y, x = random.integers(size)
        patch = mask[y : y + random.integers(1, 14), x : x + random.integers(1, 14)]
        patch[random.random(patch.shape) < random.choice([0.45, 1])] = random.integers(1, classes + 1)
    scores = np.round(random.random((planes, *size)) ** random.choice([1, 20, 200]), 1).astype(np.float32)
    return scores, mask


def slow_counts(scores, mask, by_region, defect_class=None, margin=0):
    """(actually bad, score, box of a region) for each count of one view."""
    plane = scores.max(axis=0) if defect_class is None or len(scores) == 1 else scores[defect_class - 1]
    regions = []
    for number in np.unique(mask[mask > 0]):
        patches, _ = ndimage.label(mask == number, np.ones((3, 3)))
        for index, (y, x) in enumerate(ndimage.find_objects(patches), 1):
            box = [x.start, y.start, x.stop, y.stop]
            regions.append((defect_class in (None, number), float(plane[patches == index].max()), box))
    if not (by_region and regions):
        return [(any(bad for bad, _, _ in regions), float(plane.max()), [])]
    background = ndimage.distance_transform_cdt(mask == 0, "chessboard") > margin
    return regions + ([(False, float(plane[background].max()), [])] if background.any() else [])


def slow_cells(counts, threshold):
    outcomes = [(bad, bool(np.float32(score) > np.float32(threshold))) for bad, score, _ in counts]
    return tuple(map(outcomes.count, [(True, True), (True, False), (False, True), (False, False)]))


def save(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif path.suffix == ".npy":
            np.save(path, content)
        else:
            (content if isinstance(content, Image.Image) else Image.fromarray(content)).save(path)
    return folder / "s", folder / "m"


def with_palette(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(np.ravel(colours).tolist())
    return image
