"""Read each view's files and reduce them, on all cores. Workers hand back no pixels."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from pcb_baseline.counting.labels import Reference
from pcb_baseline.counting.maps import read_map, resize
from pcb_baseline.counting.masks import MaskKind
from pcb_baseline.counting.views import Pair
from pcb_boards.workers import map_photos
from pcb_precision import ViewCounter


class _Reduced(NamedTuple):
    state: Any  # of a counter that holds this view alone
    resizing: str | None = None
    mask_kind: MaskKind | None = None
    has_void: bool = False


class Counted(NamedTuple):
    counter: ViewCounter
    resized: list[str]  # how, for each map that had to be
    with_void: int  # views


def count_pairs(pairs: list[Pair], new_counter: Callable[[], ViewCounter]) -> Counted:
    views = list(map_photos(partial(_reduce, new_counter, None), pairs, "Counting"))
    # Whether 255 alone in a mask is a defect or void, only the other masks can tell.
    files = {view.mask_kind: pair.label.file for view, pair in zip(views, pairs, strict=True) if pair.label}
    is_void = "declared" in files
    if "white" in files and "ids" in files and not is_void:
        raise ValueError(
            f"{files['white']} holds 0 and 255, but {files['ids']} class ids, so 255 could be a defect or void; "
            "save all masks one way or, for void, list the classes in a file class_names.txt beside them"
        )
    open_views = [
        index for index, view in enumerate(views) if view.mask_kind == "white" and (is_void or not view.state)
    ]
    again = map_photos(partial(_reduce, new_counter, is_void), [pairs[index] for index in open_views])
    for index, view in zip(open_views, again, strict=True):
        views[index] = view
    counter = new_counter()
    for view in views:
        counter.merge(view.state)
    return Counted(counter, [view.resizing for view in views if view.resizing], sum(view.has_void for view in views))


def _reduce(new_counter: Callable[[], ViewCounter], white_is_void: bool | None, pair: Pair) -> _Reduced:
    counter, resizing = new_counter(), None
    if pair.trained:
        counter.add(None, None, trained=True)
        return _Reduced(counter.state())
    planes = read_map(pair.map)
    own_size = planes.shape[2], planes.shape[1]
    defects, size, ignored, kind = (
        pair.label.read(own_size, bool(white_is_void)) if pair.label else Reference([], own_size)
    )
    if kind == "white" and pair.view_label == "good" and white_is_void is None:
        return _Reduced(None, None, kind)  # an error, unless it turns out to be void
    try:
        if size != own_size:
            resizing = "{} from {} x {} to {} x {}".format(pair.map.name, *own_size, *size)
            if size == own_size[::-1]:
                raise ValueError(f"resizing {resizing} would swap its width and height; turn the map or its label")
            planes = resize(planes, size)
        counter.add(planes, defects, view_label=pair.view_label, name=pair.map.name, ignored=ignored)
    except ValueError as error:
        raise ValueError(f"{error} (its label: {pair.label.file})" if pair.label else error) from None
    return _Reduced(counter.state(), resizing, kind, ignored is not None)
