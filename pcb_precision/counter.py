"""View and region counts of score maps, all at once or one view at a time."""

from collections.abc import Iterable, Mapping, Sized
from dataclasses import asdict
from itertools import repeat, zip_longest
from typing import Any

import numpy as np

from .arrays import as_column, check_lengths
from .outcomes import finite_number, summarize
from .planes import BACKGROUND_NAMES
from .reduction import Settings, View, reduce_view
from .result_types import CountResult
from .vocabulary import read_labels

COUNT_CONFIGS = ("views", "untrained-views", "regions", "untrained-regions")
SETTINGS = ("margin", "spill_margin", "area_threshold", "labels")
COLUMNS = ("view_labels", "trained", "names", "ignored")
SPILL_PIXELS = 3
_END = object()


class ViewCounter:
    """Keeps a few numbers of each view and none of its pixels; `views` and `regions` then answer for any threshold.

    `margin` takes the pixels that near to a region out of the background. Results also tell how many false calls
    would vanish at `spill_margin` (3 more, by default). `area_threshold` asks for figures over pixels. `labels` name
    the classes 1, 2, ...; one called `background` is the plane that scores no defect.
    """

    def __init__(
        self,
        *,
        margin: int = 0,
        spill_margin: int | None = None,
        area_threshold: float | None = None,
        labels: Any = None,
    ) -> None:
        margin = _pixels(margin, "margin", 0)
        names = list(read_labels(labels).values())
        self.settings = Settings(
            margin,
            margin + SPILL_PIXELS if spill_margin is None else _pixels(spill_margin, "spill_margin", margin),
            None if area_threshold is None else finite_number(area_threshold, "area_threshold"),
            tuple(name for name in names if name not in BACKGROUND_NAMES),
            next((place for place, name in enumerate(names) if name in BACKGROUND_NAMES), None),
        )
        self._added: list[View | None] = []
        self.planes: int | None = None

    def __len__(self) -> int:
        return len(self._added)

    def add(
        self,
        prediction: Any,
        reference: Any,
        *,
        view_label: Any = None,
        trained: Any = False,
        name: Any = None,
        ignored: Any = None,
    ) -> None:
        """A score map (H x W or C x H x W) with its mask (H x W) or list of shapes. A trained view is skipped.

        `ignored` is a mask or shapes too: pixels that are neither defect nor background.
        """
        self.add_batch(
            [prediction], [reference], view_labels=[view_label], trained=[trained], names=[name], ignored=[ignored]
        )

    def add_batch(
        self,
        predictions: Any,
        references: Any,
        *,
        view_labels: Any = None,
        trained: Any = None,
        names: Any = None,
        ignored: Any = None,
    ) -> ViewCounter:
        """Add views: all of them or, on an error, none. Generators are read one view at a time."""
        optional = {
            "view_labels": (view_labels, None),
            "trained": (trained, False),
            "names": (names, None),
            "ignored": (ignored, None),
        }
        given = {key: as_column(column, key) for key, (column, _) in optional.items() if column is not None}
        pairs = _pairs(predictions, references, given)
        extras = zip(*(given.get(key, repeat(default)) for key, (_, default) in optional.items()), strict=False)
        batch: list[View | None] = []
        for (prediction, reference), (view_label, skip, name, void) in zip(pairs, extras, strict=False):
            name = None if name is None else str(name)
            try:
                batch.append(
                    None if _flag(skip) else reduce_view(prediction, reference, view_label, void, name, self.settings)
                )
            except ValueError as error:
                raise ValueError(f"view {name or len(self) + len(batch)}: {error}") from None
        check_lengths(views=batch, **given)
        self._extend(batch)
        return self

    def views(
        self, threshold: float | str | None = None, *, upper_threshold: float | None = None, defect_class: Any = None
    ) -> CountResult:
        """One count a view. `threshold` is a number or "best"; scores up to `upper_threshold` are intermediate."""
        return summarize(self._added, self.settings, False, threshold, upper_threshold, defect_class)

    def regions(
        self, threshold: float | str | None = None, *, upper_threshold: float | None = None, defect_class: Any = None
    ) -> CountResult:
        """One count a region and one for each view's background, with the arguments of `views`."""
        return summarize(self._added, self.settings, True, threshold, upper_threshold, defect_class)

    def state(self) -> Any:
        """Plain values that `merge` takes in another process."""
        views = [view and [v.tolist() if isinstance(v, np.ndarray) else v for v in view] for view in self._added]
        settings = {**asdict(self.settings), "labels": list(self.settings.labels)}
        if (plane := settings.pop("background_plane")) is not None:
            settings["labels"].insert(plane, BACKGROUND_NAMES[0])
        return [settings, views]

    def merge(self, state: Any) -> None:
        settings, views = state
        if views and ViewCounter(**settings).settings != self.settings:
            if self._added:
                raise ValueError(f"views added with {settings} cannot join those added with {asdict(self.settings)}")
            self.settings = ViewCounter(**settings).settings
        self._extend([view and _with_arrays(View(*view)) for view in views])

    def _extend(self, batch: list[View | None]) -> None:
        planes = self.planes
        for index, view in enumerate(batch, len(self)):
            if view and view.planes != (planes := planes or view.planes):
                raise ValueError(
                    f"view {view.name or index}: its map has {view.planes} planes, but others have {planes}"
                )
        self.planes = planes
        self._added += batch


def count_views(predictions: Any, references: Any, **options: Any) -> CountResult:
    """One count a view. The options are those of `ViewCounter`, its `add_batch` and its `views`."""
    return _filled(predictions, references, options).views(**options)


def count_regions(predictions: Any, references: Any, **options: Any) -> CountResult:
    """One count a region and one for each view's background, with the options of `count_views`."""
    return _filled(predictions, references, options).regions(**options)


def take(options: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    """Move these keys out of `options`."""
    return {key: options.pop(key) for key in keys if key in options}


def _filled(predictions: Any, references: Any, options: dict[str, Any]) -> ViewCounter:
    return ViewCounter(**take(options, SETTINGS)).add_batch(predictions, references, **take(options, COLUMNS))


def _pairs(predictions: Any, references: Any, others: dict[str, Any]) -> Iterable[tuple[Any, Any]]:
    columns = {"predictions": predictions, "references": references}
    for key, column in columns.items():
        if not isinstance(column, Iterable) or isinstance(column, str | Mapping):
            raise ValueError(f"{key} must have one entry a view, but are a {type(column).__name__}")
    check_lengths(**{key: column for key, column in columns.items() if isinstance(column, Sized)}, **others)
    most = min(map(len, others.values()), default=None)
    for index, pair in enumerate(zip_longest(predictions, references, fillvalue=_END)):
        if index == most or any(entry is _END for entry in pair):
            raise ValueError(f"the lengths differ: some of {', '.join([*columns, *others])} end after {index} views")
        yield pair


def _pixels(value: Any, what: str, least: int) -> int:
    if (number := finite_number(value, what)) < least or not number.is_integer():
        raise ValueError(f"{what} must be a whole number of pixels, at least {least}, not {value!r}")
    return int(number)


def _flag(value: Any) -> bool:
    if value not in (False, True):
        raise ValueError(f"trained must be True or False, not {value!r}")
    return bool(value)


def _with_arrays(view: View) -> View:
    boxes, scores = np.array(view.boxes, np.int32), np.array(view.scores, float)
    return view._replace(boxes=boxes.reshape(-1, 4), scores=scores.reshape(-1, view.planes))
