"""Photos with mask images: MVTec's and VisA's folders, VOC's `SegmentationClass`, or `X_mask.png` beside `X.jpg`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcb_boards.decoding import open_picture
from pcb_boards.formats.annotation import Annotation, means_good
from pcb_boards.paths import IMAGE_FOLDERS, folders, parent, split_named, stem, suffix_of
from pcb_boards.storage.files import StoredFile
from pcb_precision.names import CLASSES, canonical_name

FORMAT = "mask images"
_SURE_FOLDER = re.compile(r"masks|ground[ _-]?truths?|segmentation_?(?:class|object).*", re.IGNORECASE)
_LIKELY_FOLDER = re.compile(
    r"(?:.*[ _-])?(?:masks?|gts?|labels?|annotations?|annot|anns?|ann_dir|segs?|segmentations?)", re.I
)
_INSTANCE_FOLDER = re.compile(r"segmentation_?object.*", re.IGNORECASE)
_ENDING = re.compile(r"(?:^|[ _.-])(?:mask|gt|labels?|seg|segmentation|annotation)$", re.IGNORECASE)
_SAMPLES, _MOST_COLOURS = 3, 64


class Masks(NamedTuple):
    annotations: list[Annotation]
    instances: list[StoredFile]  # masks that tell objects apart, not classes
    unclear: list[StoredFile]  # named like masks, but with no photo or not drawn like one


def find_masks(images: Sequence[StoredFile], *, unmarked_too: bool) -> Masks:
    """Masks are known by their folder or their name's ending, by a photo of their name, and by their few colours.

    With `unmarked_too`, the last two are enough.
    """
    groups: dict[tuple[str, str, bool], list[StoredFile]] = defaultdict(list)
    for image in images:
        groups[parent(image.name), suffix_of(image.name), bool(_ENDING.search(stem(image.name)))].append(image)
    marked = {key for key in groups if key[2] or any(map(_is_mask_folder, folders(key[0])))}
    photos = defaultdict(list)
    for key, group in groups.items():
        for image in () if key in marked else group:
            photos[stem(image.name).casefold()].append(image)
    found, classes = Masks([], [], []), _class_folders([image.name for image in images])
    for key, group in groups.items():
        partners = [photo for mask in group for photo in photos.get(_photo_stem(mask), ())[:2] if photo is not mask]
        if key in marked:
            is_masks = bool(partners) and _look_like_masks(group)
            if not is_masks and (any(map(_SURE_FOLDER.fullmatch, folders(key[0]))) or _look_like_masks(group)):
                found.unclear.extend(group)
        else:
            is_masks = unmarked_too and bool(partners) and _look_like_masks(group) and not _any_like_masks(partners)
        if is_masks and any(map(_INSTANCE_FOLDER.fullmatch, folders(key[0]))):
            found.instances.extend(group)
        elif is_masks:
            found.annotations.extend(_annotation(mask, classes) for mask in group)
    return found


def _annotation(mask: StoredFile, classes: set[str]) -> Annotation:
    """A folder names the class only if it is sure to be one, and not a lot or a day."""
    above = folders(mask.name)
    is_mvtec = len(above) > 1 and canonical_name(above[-2]) == "ground_truth"
    tags = [name for name in map(canonical_name, above[-1:]) if is_mvtec or name in classes]
    tags = tags or [name for name in map(canonical_name, above) if name in classes][-1:]
    target = f"{parent(mask.name)}{_ENDING.sub('', stem(mask.name))}.png"
    return Annotation(FORMAT, mask.name, target, mask=mask, tags=tuple(tag for tag in tags if not split_named(tag)))


def _class_folders(paths: list[str]) -> set[str]:
    """The benchmark's names, and those of the folders beside a folder of good boards."""
    beside = defaultdict(set)
    for folder in set(map(parent, paths)) - {""}:
        beside[parent(folder[:-1])].add(folders(folder)[-1])
    names = {name for group in beside.values() if any(map(means_good, group)) for name in group}
    return {
        *CLASSES,
        *(canonical_name(name) for name in names if not _is_mask_folder(name) and name.lower() not in IMAGE_FOLDERS),
    }


def _is_mask_folder(name: str) -> bool:
    return bool(_SURE_FOLDER.fullmatch(name) or _LIKELY_FOLDER.fullmatch(name))


def _photo_stem(mask: StoredFile) -> str:
    return _ENDING.sub("", stem(mask.name)).casefold()


def _look_like_masks(group: list[StoredFile]) -> bool:
    votes = Counter(map(_looks_like_mask, group[:_SAMPLES]))
    return votes[True] > votes[False]


def _any_like_masks(group: list[StoredFile]) -> bool:
    return any(map(_looks_like_mask, group[:_SAMPLES]))


def _looks_like_mask(file: StoredFile) -> bool | None:
    """Few colours, or black and white with soft edges. None if it cannot be read."""
    try:
        picture = open_picture(file.read_bytes())
        if picture.mode.startswith(("I", "F")):
            return len(np.unique(np.asarray(picture))) <= _MOST_COLOURS
        if picture.format != "JPEG" and picture.getcolors(_MOST_COLOURS):
            return True
        levels = picture.convert("L").histogram()
        return sum(levels[:8] + levels[-8:]) > 0.9 * sum(levels)
    except Exception:  # decoders raise errors of many types; whoever reads the file reports it
        return None
