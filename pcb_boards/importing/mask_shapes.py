"""Mask images as shapes: one for each 8-connected patch of a class."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from pcb_boards.formats.annotation import VOID, Annotation, Drawn, Raster, id_order, means_good
from pcb_boards.formats.drawing import grouped, trimmed
from pcb_boards.formats.label_maps import FILE_NAMES, LabelMap, find_label_map
from pcb_boards.formats.mask_images import WHITE, read_mask
from pcb_boards.images import read_image
from pcb_boards.importing.pairing import Pair
from pcb_boards.importing.summary import Summary
from pcb_boards.paths import file_name, folder_words, parent, stem
from pcb_boards.stems import StemIndex
from pcb_boards.storage.files import StoredFile
from pcb_boards.workers import map_photos

_MOST_PATCHES = 10_000


class _Patches(NamedTuple):
    size: tuple[int, int]
    label_map: LabelMap | None
    found: list[tuple[int, int | None, Raster]]  # each with its class id and its object
    void: Raster | None

    @property
    def ids(self) -> set[int]:
        return {number for number, _, _ in self.found}


def with_mask_shapes(
    pairs: list[Pair], files: Sequence[StoredFile], instances: Sequence[StoredFile], summary: Summary
) -> list[Pair]:
    """`instances` are masks that say which patches are one object."""
    masked = [annotation for annotation, _ in pairs if annotation.mask]
    if not masked:
        return pairs
    read = _read_all(masked, files, instances, summary)
    names = _names_of_ids(read)
    has_classes = len({number for patches in read.values() for number in patches.ids}) > 1

    def label(annotation: Annotation, patches: _Patches, number: int) -> str:
        if patches.label_map:
            return patches.label_map.names[number - 1]
        if tags := [tag for tag in annotation.tags if not means_good(tag)]:
            known = names[annotation.name].get(number)
            return known if known in tags else "+".join(sorted(tags))
        return f"class_{number}" if has_classes else "defect"

    def filled(annotation: Annotation, patches: _Patches) -> Annotation:
        shapes = grouped((group, Drawn(label(annotation, patches, k), (), raster=r)) for k, group, r in patches.found)
        void = (Drawn("void", (), raster=patches.void, ignored=VOID),) if patches.void else ()
        values = patches.label_map.by_value.items() if patches.label_map else ()
        order = id_order({value: label(annotation, patches, number) for value, number in values if number > 0})
        return replace(annotation, shapes=shapes + void, size=patches.size, label_order=order)

    return [(filled(a, read[a]) if a.mask else a, image) for a, image in pairs if not a.mask or a in read]


def _read_all(
    annotations: list[Annotation], files: Sequence[StoredFile], instances: Sequence[StoredFile], summary: Summary
) -> dict[Annotation, _Patches]:
    label_maps = [file for file in files if file_name(file.name).lower() in FILE_NAMES]
    label_map_in = cache(lambda folder: find_label_map(label_maps, folder))
    objects = StemIndex[StoredFile]()
    for file in instances:
        objects.add(stem(file.name), folder_words(file.name), file)

    def read(chosen: list[Annotation], *, with_map: bool = True, holds_ids: bool = False) -> dict[Annotation, _Patches]:
        def one(annotation: Annotation) -> _Patches | None:
            mask = annotation.mask
            assert mask
            try:
                label_map = label_map_in(parent(mask.name)) if with_map else None
                return _patches(mask, label_map, holds_ids, objects.closest(stem(mask.name), folder_words(mask.name)))
            except ValueError as error:
                summary.refuse(mask.name, "the mask cannot be read", str(error).removeprefix(f"{mask.name}: "))
                return None

        return {a: found for a, found in zip(chosen, map_photos(one, chosen, "Reading masks"), strict=True) if found}

    found = read(annotations)
    # Whether white is the defect or void shows only in the whole set.
    if any(patches.void and patches.ids for patches in found.values()):
        unsure = [a for a, patches in found.items() if not patches.void and (patches.label_map or WHITE in patches.ids)]
        found |= read(unsure, holds_ids=True)
    elif not any(patches.ids for patches in found.values()):
        found |= read([annotation for annotation, patches in found.items() if patches.void], with_map=False)
    else:
        for annotation in [annotation for annotation, patches in found.items() if patches.void]:
            mask, label_map = annotation.mask, found[annotation].label_map
            if mask and label_map and _is_unnamed_white(mask, label_map):
                del found[annotation]
                cause = f"it is black and white, other masks have classes, and {label_map.file} does not name 255"
                summary.refuse(mask.name, "the mask cannot be read", f"{cause}; give 255 a class there, or void")
    return found


def _is_unnamed_white(mask: StoredFile, label_map: LabelMap) -> bool:
    is_named = WHITE in label_map.by_value or (WHITE,) * 3 in label_map.by_colour
    return not is_named and read_image(mask).max() == WHITE


def _patches(file: StoredFile, label_map: LabelMap | None, holds_ids: bool, instances: list[StoredFile]) -> _Patches:
    import cv2

    ids, void = read_mask(file, label_map, holds_ids=holds_ids)
    height, width = ids.shape
    area = trimmed(ids != 0)
    window = slice(area.y, area.y + area.height), slice(area.x, area.x + area.width)
    classes, objects = ids[window], np.zeros((area.height, area.width), np.int64)
    if len(instances) == 1 and (colours := read_image(instances[0])).shape[:2] == ids.shape:
        objects = colours[window] @ np.array([1 << 16, 1 << 8, 1])
    keys = classes.astype(np.int64) << 24 | objects
    found: list[tuple[int, int | None, Raster]] = []
    for key in np.unique(keys[classes != 0]).tolist():
        count, patches, boxes, _ = cv2.connectedComponentsWithStats((keys == key).view(np.uint8), connectivity=8)
        if len(found) + count > _MOST_PATCHES:
            raise ValueError(f"it has more patches than the limit of {_MOST_PATCHES:,}")
        for patch, (x, y, w, h, _) in enumerate(boxes[1:].tolist(), 1):
            raster = trimmed(patches[y : y + h, x : x + w] == patch, area.x + x, area.y + y)
            found.append((key >> 24, key & 0xFFFFFF or None, raster))
    return _Patches((width, height), label_map, found, None if void is None else trimmed(void))


def _names_of_ids(read: dict[Annotation, _Patches]) -> dict[str, dict[int, str]]:
    """For each table, such as VisA's, that lists a mask's classes but not their ids: the ids that follow from it."""
    tables = defaultdict(list)
    for annotation, patches in read.items():
        tables[annotation.name].append((patches.ids, set(annotation.tags)))
    names: dict[str, dict[int, str]] = {}
    for table, rows in tables.items():
        possible: dict[int, set[str]] = {}
        for ids, tags in rows:
            possible |= {number: possible.get(number, tags) & tags for number in ids}
        known = names[table] = {}
        for _ in possible:
            rest = {number: tags - set(known.values()) for number, tags in possible.items() if number not in known}
            known |= {number: min(tags) for number, tags in rest.items() if len(tags) == 1}
    return names
