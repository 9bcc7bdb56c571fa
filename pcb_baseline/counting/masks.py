"""The mask files in a folder, which may hold their photos too, and what each one says."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from pcb_baseline.counting.maps import is_npy, read_npy_mask
from pcb_boards.formats import label_maps
from pcb_boards.formats.label_maps import LabelMap, find_label_map
from pcb_boards.formats.mask_images import WHITE, read_mask
from pcb_boards.formats.photo_masks import find_masks
from pcb_boards.paths import is_image, without_suffix
from pcb_boards.storage.files import StoredFile

# "white" is 0 and 255 alone. "declared" ids have void beside them or a label map, which shows that 255 is no class.
MaskKind = Literal["blank", "white", "ids", "declared"]

_LABEL_ENDING = re.compile(r"[ _.-](?:mask|gt|labels?|seg|segmentation|annotations?)$", re.IGNORECASE)
_INSTANCES = re.compile(r"(?:^|/)segmentation_?object", re.IGNORECASE)
_ANYONES_LISTS = ("labels.txt", "classes.txt")  # above a folder of masks, these may be about something else
_MOST_IDS = 100


class MaskPixels(NamedTuple):
    ids: np.ndarray
    void: np.ndarray | None
    kind: MaskKind


def mask_files(files: list[StoredFile]) -> list[StoredFile]:
    """Where no picture is another's photo, all are masks."""
    arrays = [file for file in files if is_npy(file.name)]
    drawn = {path for file in arrays for path in view_paths(without_suffix(file.name))}
    images = [file for file in files if is_image(file.name) and without_suffix(file.name) not in drawn]
    found = find_masks(images, unmarked_too=True)
    if found.annotations:
        images = [annotation.mask for annotation in found.annotations if annotation.mask] + found.unclear
    return arrays + ([file for file in images if not _INSTANCES.search(file.name)] or images)


def photo_files(files: list[StoredFile], masks: list[StoredFile]) -> list[StoredFile]:
    names = {mask.name for mask in masks}
    return [
        file for file in files if is_image(file.name) and file.name not in names and not _INSTANCES.search(file.name)
    ]


def view_paths(path: str) -> tuple[str, ...]:
    return path, _LABEL_ENDING.sub("", path)


def label_map_of(folder: Path, files: list[StoredFile], masks: list[StoredFile]) -> LabelMap | None:
    """Inside the folder or, as in the exports of CVAT and LabelMe, beside it."""
    beside = (folder.absolute().parent / name for name in label_maps.FILE_NAMES if name not in _ANYONES_LISTS)
    above = [StoredFile(file.name, str(file)) for file in beside if folder.is_dir() and file.is_file()]
    lists = [file for file in files if file.name.rpartition("/")[2].lower() in label_maps.FILE_NAMES] or above
    one_a_folder = {mask.name.rpartition("/")[0]: mask.name for mask in masks}
    found = [own for name in one_a_folder.values() if (own := find_label_map(lists, near=name))]
    for other in found:
        if (other.names, other.by_value, other.by_colour) != (found[0].names, found[0].by_value, found[0].by_colour):
            raise ValueError(f"{found[0].file} and {other.file} name the classes differently; count each folder alone")
    return found[0] if found else None


@dataclass(frozen=True)
class MaskReader:
    label_map: LabelMap | None
    labels: tuple[str, ...]  # the user's, which may put the label map's classes in the order of the planes

    def read(self, file: StoredFile, white_is_void: bool) -> MaskPixels:
        if is_npy(file.name):
            ids, void = read_npy_mask(file), None
            if (white := ids == WHITE).any() and (white_is_void or 0 < ids.max(where=~white, initial=0) <= _MOST_IDS):
                ids, void = np.where(white, 0, ids), white
        else:
            ids, void = read_mask(file, self.label_map, holds_ids=white_is_void)
            # A black and white mask marks defects, whatever classes a list beside it has.
            may_be_white = self.label_map and (void is not None or len(self.label_map.names) == 1)
            if may_be_white and not white_is_void and (plain := _black_and_white(file, ids, void)):
                return plain
        top = ids.max()
        kind: MaskKind = "white" if top == WHITE else "ids" if top else "blank"
        if void is not None or (self.label_map and kind == "ids"):
            kind = "declared"
        return MaskPixels(self._in_order_of_labels(ids, kind), void, kind)

    def _in_order_of_labels(self, ids: np.ndarray, kind: MaskKind) -> np.ndarray:
        names = self.label_map.names if self.label_map else ()
        if kind != "declared" or not names or names == self.labels or not set(names) <= set(self.labels):
            return ids
        return np.array([0, *(self.labels.index(name) + 1 for name in names)], np.uint16).take(
            ids.astype(int), mode="clip"
        )


def _black_and_white(file: StoredFile, ids: np.ndarray, void: np.ndarray | None) -> MaskPixels | None:
    if void is not None and ids.any():
        return None
    try:
        plain = read_mask(file).ids
    except ValueError:  # in colours that only the label map knows
        return None
    return MaskPixels(plain, None, "white") if plain.max() == WHITE else None
