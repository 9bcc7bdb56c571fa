"""Boxes as people and libraries give them, one entry a photo, brought to flat arrays."""

import io
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .arrays import as_array, as_column, check_lengths
from .box_checks import CORNERS, check_numbers
from .boxes import OTHER, BoxSet, Truth, from_centres, from_corners
from .names import CLASSES, order_classes
from .tally import Label, as_label
from .vocabulary import NO_CLASS, read_labels

_ID = re.compile(r"(?:label_)?(0|[1-9]\d{0,8})", re.ASCII)
_EDGES = (("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"))  # of a pipeline's box, and of Ultralytics'
_FORMS = (
    'give a list of {"box": [x0, y0, x1, y1], "label": ..., "score": ...}, '
    'or {"boxes": ..., "labels": ..., "scores": ...}, or a row of the boards config'
)


class _Photo(NamedTuple):
    """Plain values, which JSON can carry to another process."""

    called: list[Any]  # x, y, width and height of each box, in one list; the labels; the scores
    drawn: list[Any]  # the same, with whether it is a crowd in place of the score
    size: Sequence[float] | None
    original: Any
    design: str | None


class BoxCollector:
    """Keeps the boxes of each photo, and none of its pixels. `ranked` boxes must have confidences."""

    def __init__(self, *, ranked: bool = True) -> None:
        self._ranked = ranked
        self._photos: list[_Photo] = []
        self._class_names: list[str] | None = None  # of a Dataset's features

    def __len__(self) -> int:
        return len(self._photos)

    def add_batch(self, predictions: Any, references: Any, photos: Any = None, designs: Any = None) -> BoxCollector:
        """Add photos: all of them or, on an error, none."""
        names = _class_names(references)
        predictions, references = as_column(predictions, "predictions"), as_column(_rows(references), "references")
        photos, designs = (None if each is None else as_array(each).tolist() for each in (photos, designs))
        check_lengths(predictions=predictions, references=references, photos=photos, designs=designs)
        batch = []
        for index, (prediction, reference) in enumerate(zip(predictions, references, strict=True)):
            row = reference if isinstance(reference, Mapping) else {}
            try:
                called, drawn = self._called(prediction), _drawn(reference)
            except (KeyError, TypeError, IndexError, AttributeError) as error:
                raise ValueError(f"photo {len(self) + index} cannot be read ({error!r}); {_FORMS}") from None
            except ValueError as error:
                raise ValueError(f"photo {len(self) + index}: {error}") from None
            original = photos[index] if photos else row.get("photo")
            if isinstance(prediction, Mapping) and prediction.get("photo", original) != original and original:
                raise ValueError(f"the prediction for {prediction['photo']!r} meets the reference of {original!r}")
            design = designs[index] if designs else row.get("board")
            batch.append(_Photo(called, drawn, _size(row), original, None if design is None else str(design)))
        self._photos += batch
        self._class_names = names or self._class_names
        return self

    def state(self) -> Any:
        """Plain values that `merge` takes in another process."""
        return self._photos

    def merge(self, state: Any) -> None:
        self._photos += [_Photo(*photo) for photo in state]

    def flatten(self, labels: Any = None) -> tuple[BoxSet, Truth, bool]:
        """The called boxes, the truth, and whether the called classes were ids."""
        sides = [photo.called for photo in self._photos], [photo.drawn for photo in self._photos]
        said, actual = ({label for boxes in side for label in boxes[1]} for side in sides)
        classes, places, by_id = _read_classes(
            said, actual, self._class_names if labels is None else labels, self._ranked
        )
        called, drawn = (_flat(side, places) for side in sides)
        check_numbers(drawn, CORNERS, "the references' boxes")
        truth = Truth(
            classes,
            drawn.take(drawn.score == 0),
            drawn.take(drawn.score != 0),
            np.array([photo.size or (np.nan, np.nan) for photo in self._photos], float).reshape(-1, 2),
            [photo.design for photo in self._photos],
            [(index,) if photo.original is None else photo.original for index, photo in enumerate(self._photos)],
        )
        return called, truth, by_id

    def _called(self, entry: Any) -> list[Any]:
        if isinstance(entry, Mapping) and "defects" in entry:  # a result of `inspect`
            entry = entry["defects"]
        if isinstance(entry, Mapping):
            xywh, labels = from_corners(_four_columns(entry["boxes"])), entry["labels"]
            return _plain(xywh, labels, entry["scores"] if self._ranked else [1] * len(labels))
        boxes = [] if entry is None else list(entry)
        return _plain(*_listed(boxes), [_confidence(box) if self._ranked else 1 for box in boxes])


def _confidence(box: Mapping[str, Any]) -> Any:
    if "score" not in box and "confidence" not in box:
        raise ValueError('a box has no "score", and mAP ranks the boxes by their confidence')
    return box["score"] if "score" in box else box["confidence"]


def _drawn(entry: Any) -> list[Any]:
    if isinstance(entry, Mapping) and "objects" in entry:
        entry = entry["objects"]
    if not isinstance(entry, Mapping):
        return _plain(*_listed(entry), [box.get("iscrowd", 0) for box in entry])
    if "bbox" in entry:
        xywh, labels = _four_columns(entry["bbox"]), entry["category"]
    elif "class_labels" in entry:  # as an image processor prepares them for training
        xywh, labels = from_centres(_four_columns(entry["boxes"])), entry["class_labels"]
        width_and_height: np.ndarray = as_array(entry["orig_size"])[::-1]
        xywh = xywh * np.tile(width_and_height, 2)
    else:
        xywh, labels = from_corners(_four_columns(entry["boxes"])), entry["labels"]
    return _plain(xywh, labels, entry.get("iscrowd", [0] * len(labels)))


def _listed(boxes: Sequence[Mapping[str, Any]]) -> tuple[np.ndarray, list[Any]]:
    corners = [corners_of(box["box"]) for box in boxes]
    return from_corners(_four_columns(corners)), [box["label"] for box in boxes]


def corners_of(box: Any) -> Any:
    """Of a list, or of an object that names its edges."""
    if not isinstance(box, Mapping):
        return box
    return [box[edge] for edge in _EDGES["xmin" not in box]]


def _four_columns(values: Any) -> np.ndarray:
    boxes = as_array(values).astype(float)
    if boxes.size and (boxes.ndim != 2 or boxes.shape[1] != 4):
        raise ValueError(f"each box needs four numbers, but the boxes have the shape {boxes.shape}")
    return boxes.reshape(-1, 4)


def _plain(xywh: np.ndarray, labels: Any, scores: Any) -> list[Any]:
    check_lengths(boxes=xywh, labels=labels, scores=scores)
    labels = labels.tolist() if hasattr(labels, "tolist") else labels
    return [
        xywh.ravel().tolist(),
        [label if type(label) in (int, str) else as_label(label, "the labels of boxes") for label in labels],
        as_array(scores).astype(float).tolist(),
    ]


def _size(row: Mapping[str, Any]) -> Sequence[float] | None:
    if "orig_size" in row:
        return as_array(row["orig_size"])[::-1].tolist()
    size = row.get("photo_size") or getattr(row.get("image"), "size", None)
    return size if isinstance(size, tuple) else None


def _rows(references: Any) -> Any:
    """Of a Dataset, without decoding its pictures; or of a slice of one, which is a dict of columns."""
    if "objects" in (getattr(references, "column_names", None) or ()):
        stored = (table.to_pylist()[0] for table in references.with_format("arrow").iter(1))
        return [row | {"photo_size": _stored_size(row.get("image")), "image": None} for row in stored]
    if isinstance(references, Mapping) and isinstance(references.get("objects"), list):
        return [dict(zip(references, row, strict=True)) for row in zip(*references.values(), strict=True)]
    return references


def _stored_size(image: Any) -> tuple[int, int] | None:
    if not isinstance(image, Mapping) or not image.get("bytes"):
        return None
    from PIL import Image

    with Image.open(io.BytesIO(image["bytes"])) as picture:
        return picture.size


def _class_names(references: Any) -> list[str] | None:
    objects = (getattr(references, "features", None) or {}).get("objects")
    category = objects.get("category") if isinstance(objects, Mapping) else None
    return getattr(getattr(category, "feature", None), "names", None)


def _flat(side: list[list[Any]], places: dict[Label, int]) -> BoxSet:
    xywh, labels, scores = (chain.from_iterable([boxes[part] for boxes in side]) for part in range(3))
    return BoxSet(
        np.repeat(np.arange(len(side)), [len(boxes[1]) for boxes in side]),
        np.fromiter(xywh, float).reshape(-1, 4),
        np.fromiter(map(places.__getitem__, labels), int),
        np.fromiter(scores, float),
    )


def _read_classes(
    said: set[Label], actual: set[Label], labels: Any, strict: bool
) -> tuple[list[Label], dict[Label, int], bool]:
    """The classes, the place of each label among them, and whether any called label is an id.

    Without `labels`, a name that no reference has is refused: if `strict`, or if all the called names are such.
    """
    by_id = read_labels(labels)
    listed = list(by_id.values())

    def spelled(label: Label) -> Label:
        name = as_label(label, "the labels of boxes")
        return int(match[1]) if name not in listed and (match := _ID.fullmatch(str(name))) else name

    names = {label: by_id.get(spelled(label), spelled(label)) for label in said | actual}
    drawn = {names[label] for label in actual}
    called = {names[label] for label in said} - {OTHER, NO_CLASS}
    ids = {name for name in called | drawn if isinstance(name, int)}
    sides = f"predictions: {_some(called)}; references: {_some(drawn)}"
    if listed and (unknown := (called | drawn).difference(listed)):
        raise ValueError(f"the classes {_some(unknown)} are not among the labels {_some(listed)}")
    if not listed and called and drawn:
        # A dataset's classes may be called "1" and "2".
        may_be_names = not strict and called.isdisjoint(ids) and all(isinstance(label, str) for label in actual)
        if (called <= ids) != (drawn <= ids) and not may_be_names:
            raise ValueError(f"class ids and names are mixed ({sides}); give labels= with the class names in id order")
        unknown = set() if ids else called - drawn.union(CLASSES)
        if unknown == called or (unknown and strict):
            raise ValueError(
                f"no reference has the classes {_some(unknown)} (they have {_some(drawn)}); "
                "give both the same names, or give labels= with all the dataset's classes"
            )
    classes = listed or [*sorted(ids), *order_classes(map(str, (called | drawn) - ids))]
    place = {name: index for index, name in enumerate(classes)}
    places = {label: place.get(name, len(classes)) for label, name in names.items()}
    return classes, places, any(isinstance(spelled(label), int) for label in said)


def _some(labels: Any) -> str:
    return ", ".join(sorted(map(repr, labels))[:8]) + (", ..." if len(labels) > 8 else "")
