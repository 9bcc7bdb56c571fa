"""Reduce one view to the few numbers that every count, at any threshold, is made from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .arrays import as_array
from .maxima import BACKGROUND, FAR_BACKGROUND, WHOLE, find_maxima
from .planes import without_background
from .runs import UNTOLD_CLASS, cut_runs, find_regions
from .shapes import Patch, draw, is_drawn, paint
from .tally import Label

ANY_CLASS = 0


@dataclass(frozen=True)
class Settings:
    """What must be known before a view's pixels are dropped."""

    margin: int
    spill_margin: int
    area_threshold: float | None
    labels: tuple[Label, ...]  # of the classes 1, 2, ...
    background_plane: int | None  # its place among the labels, if they name it

    def class_id(self, label: Label, planes: int) -> Label:
        """A name stays a name only where no labels are given and one plane scores every class."""
        if isinstance(label, str) and self.labels:
            if label not in self.labels:
                raise ValueError(f"the class {label!r} is not among the labels {list(self.labels)}")
            return self.labels.index(label) + 1
        if isinstance(label, str) and planes > 1:
            raise ValueError(f"give labels= with the names of the {planes} planes, to tell which one scores {label!r}")
        most = len(self.labels) or (planes if planes > 1 else np.inf)
        if isinstance(label, int) and not 1 <= label <= most:
            raise ValueError(f"there is no class {label}: {_class_range(len(self.labels), planes)}")
        return label

    def class_name(self, label: Label | None) -> Label | None:
        if label in (None, UNTOLD_CLASS):
            return None
        return self.labels[label - 1] if self.labels and isinstance(label, int) else label


class View(NamedTuple):
    name: str | None
    labelled_bad: bool
    width: int
    height: int
    score_type: str  # numpy's one-letter code
    in_unit_range: bool
    classes: list[Label]  # of the R regions
    boxes: np.ndarray  # R x 4
    scores: np.ndarray  # R x planes
    highest: list[list[float]]  # as in Maxima
    peaks: list[list[int]]
    marked: list[int] | None  # pixels above the area threshold: in any plane, then in each
    areas: list[tuple[Label, int, int]] | None  # class, its marked pixels, all its pixels
    softmax_winner: int | None  # see without_background

    @property
    def planes(self) -> int:
        return len(self.highest[0])


def reduce_view(
    prediction: Any, reference: Any, view_label: Any, ignored: Any, name: str | None, settings: Settings
) -> View:
    planes, softmax_winner = _score_planes(prediction, settings)
    height, width = size = planes.shape[1:]
    known_classes = len(settings.labels) or len(planes)
    if reference is None and view_label is None:
        raise ValueError("the reference is None; give an empty list if nothing is drawn, or give the view's label")
    patches, mask = _drawn(reference, size)
    void = None if ignored is None else (_drawn(ignored, size)[1] != 0) & (mask == 0)
    if void is not None:
        planes = planes.copy()
        planes[:, void] = 0  # whatever stood there, also NaN
        planes[:, void] = planes.min()

    starts, runs = cut_runs(mask, known_classes)
    maxima = find_maxima(planes, mask, starts, runs, (settings.margin, settings.spill_margin))
    if void is not None and (void | (mask != 0)).all():
        for part in (BACKGROUND, FAR_BACKGROUND, *[WHOLE] * bool(void.all())):
            maxima.highest[part] = [-np.inf] * len(planes)
    classes: list[Any]
    if patches or not len(runs.y):
        untold = 1 if known_classes == 1 else UNTOLD_CLASS
        classes = [untold if p.label is None else settings.class_id(p.label, len(planes)) for p in patches]
        boxes = np.array([patch.box for patch in patches], np.int32).reshape(-1, 4)
        scores = np.array([planes[:, *patch.place][:, patch.pixels].max(axis=1) for patch in patches], float)
    else:
        classes, boxes, scores = find_regions(runs, maxima.of_runs, width)
        settings.class_id(max(1, *classes), len(planes))

    def pixels_of(label: Label) -> np.ndarray:
        if len(set(classes)) == 1:
            return mask != 0
        if patches:
            return paint([patch for patch, own in zip(patches, classes, strict=True) if own == label], size)
        return mask == label

    labelled_bad = _is_labelled_bad(view_label, bool(classes))
    marked = areas = None
    # Nobody has said which pixels are bad in a bad view with nothing drawn.
    if settings.area_threshold is not None and (classes or not labelled_bad):
        above = planes > settings.area_threshold
        marked, areas = _areas(above if void is None else above & ~void, mask != 0, set(classes), pixels_of)
    return View(
        name,
        labelled_bad,
        width,
        height,
        planes.dtype.char,
        maxima.in_unit_range,
        classes,
        boxes,
        scores.reshape(-1, len(planes)),
        maxima.highest,
        maxima.peaks,
        marked,
        areas,
        softmax_winner,
    )


def plane_of(label: Label, planes: int) -> int:
    return label - 1 if planes > 1 and isinstance(label, int) and label > 0 else 0


def _class_range(labels: int, planes: int) -> str:
    end = f"with {labels} labels" if labels else f"with {planes} planes in the score map" if planes > 1 else ""
    return f"classes count from 1, and {end} they end at {labels or planes}" if end else "classes count from 1"


def _score_planes(prediction: Any, settings: Settings) -> tuple[np.ndarray, int | None]:
    scores = as_array(prediction)
    if scores.dtype.kind not in "biuf" or scores.ndim not in (2, 3) or not scores.size:
        raise ValueError(f"a score map is H x W or C x H x W numbers, but this is {scores.shape} of {scores.dtype}")
    planes = np.ascontiguousarray(scores, scores.dtype.newbyteorder("=")).reshape(-1, *scores.shape[-2:])
    planes, softmax_winner = without_background(planes, len(settings.labels), settings.background_plane)
    if settings.labels and len(planes) not in (1, len(settings.labels)):
        own = "" if softmax_winner is None else " besides the background's"
        raise ValueError(
            f"the score map has {len(planes)} planes{own}, but there are {len(settings.labels)} labels; "
            "name every plane, and call the background's `background`"
        )
    return planes, softmax_winner


def _drawn(reference: Any, size: tuple[int, ...]) -> tuple[list[Patch], np.ndarray]:
    """The shapes, if any, and the mask."""
    if reference is None or is_drawn(reference):
        patches = [draw(shape, *size) for shape in reference or []]
        return patches, paint(patches, size)
    return [], _mask(reference, size)


def _mask(reference: Any, size: tuple[int, ...]) -> np.ndarray:
    mask = as_array(reference)
    if mask.dtype.kind not in "biuf" or mask.shape not in (size, (1, *size)):
        raise ValueError(
            f"the score map is {size}, but the mask is {mask.shape} of {mask.dtype}; "
            'give a mask of that size, or a list of shapes such as {"box": [x0, y0, x1, y1], "label": 1}'
        )
    return mask.reshape(size)


def _is_labelled_bad(view_label: Any, has_regions: bool) -> bool:
    word = view_label.strip().lower() if isinstance(view_label, str) else None
    if view_label is not None and word not in ("good", "bad"):
        raise ValueError(f'a view label is "good" or "bad", not {view_label!r}')
    if word == "good" and has_regions:
        raise ValueError("it is labelled good, but has a drawn region")
    return word == "bad"


def _areas(
    above: np.ndarray, drawn: np.ndarray, classes: set[Label], pixels_of: Callable[[Label], np.ndarray]
) -> tuple[list[int], list[tuple[Label, int, int]]]:
    def count(pixels: Any) -> int:
        return int(np.count_nonzero(pixels))

    anywhere = above.any(axis=0)
    areas: list[tuple[Label, int, int]] = [(ANY_CLASS, count(anywhere & drawn), count(drawn))]
    for label in classes:
        pixels = pixels_of(label)
        areas.append((label, count(above[plane_of(label, len(above))] & pixels), count(pixels)))
    return [count(anywhere), *map(count, above)], areas
