"""Class folders: each picture is one ready crop, and its folder names its class."""

from collections.abc import Sequence

from pcb_boards.formats.annotation import Annotation
from pcb_boards.paths import IMAGE_FOLDERS, folders, split_named, split_of
from pcb_boards.storage.files import StoredFile
from pcb_precision.names import CLASSES, canonical_name

FORMAT = "class folders"
_NEVER_CLASSES = {*IMAGE_FOLDERS, "dev"}


def read(images: Sequence[StoredFile]) -> list[tuple[Annotation, StoredFile]]:
    """Each crop with its class. None at all where the folders do not look like classes."""
    paths = {image: names for image in images if (names := _names(image.name))}
    if not paths:
        return []
    level = _class_level(list(paths.values()))
    labels = {image: names[min(level, len(names) - 1)] for image, names in paths.items()}
    classes = set(labels.values())
    if len(classes) == 1 and classes.isdisjoint(CLASSES) and not any(split_of(image.name) for image in paths):
        return []  # a plain folder of photos
    return [(Annotation(FORMAT, image.name, image.name, tags=(label,)), image) for image, label in labels.items()]


def _names(path: str) -> list[str]:
    names = [canonical_name(folder) for folder in folders(path) if not split_named(folder)]
    return [name for name in names if name not in _NEVER_CLASSES]


def _class_level(paths: list[list[str]]) -> int:
    """Where folders are nested: the level with the benchmark's names, else the deepest that every crop has."""
    known = [level for names in paths for level, name in enumerate(names) if name in CLASSES]
    return min(known) if known else min(map(len, paths)) - 1
