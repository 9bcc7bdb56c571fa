"""Classes of whole pictures: from flags, tags and tables, or, when there is nothing else, from class folders."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NoReturn

from pcb_boards.formats import class_folders, unread
from pcb_boards.formats.annotation import means_good
from pcb_boards.formats.yolo_project import Project
from pcb_boards.importing.own_splits import OwnSplits
from pcb_boards.importing.pairing import Pair
from pcb_boards.importing.summary import NoSamples, Summary
from pcb_boards.storage.files import StoredFile

_NOT_LABELLED = {"unlabeled", "unlabelled", "no_label"}


def settled(pairs: list[Pair], summary: Summary) -> list[Pair]:
    """A picture with only a class is a crop. Where others have boxes, it is a good board or lacks its own."""
    if not any(annotation.locates_defects for annotation, _ in pairs):
        return _named_by_folders(pairs)
    kept = []
    for annotation, image in pairs:
        if annotation.shapes or all(map(means_good, annotation.tags)):
            kept.append((replace(annotation, tags=()) if annotation.tags else annotation, image))
        else:
            summary.leave_out(
                image.name, "it has a class but no box or mask, as others have", ", ".join(annotation.tags)
            )
    return kept


def labelled(pairs: list[Pair], summary: Summary) -> list[Pair]:
    """Roboflow and CVAT export the pictures that nobody has labelled as a class."""
    kept = []
    for annotation, image in pairs:
        if annotation.tags and _NOT_LABELLED.issuperset(annotation.tags) and not annotation.locates_defects:
            summary.leave_out(image.name, "it is not labelled", annotation.tags[0])
        else:
            kept.append((annotation, image))
    return kept


def in_class_folders(
    photos: Sequence[StoredFile],
    unknown: Sequence[StoredFile],
    masks: Sequence[StoredFile],
    splits: OwnSplits,
    project: Project,
) -> list[Pair]:
    """Folders are classes only if nothing else may say what the photos show: no `unknown` file, mask or list."""
    if unknown:
        refuse_unread(unknown[0])
    if masks:
        raise NoSamples(
            f"{masks[0].name} seems to be a mask, but is not read as one: a mask is a PNG of a few colours, with its "
            "photo's name, in a folder such as masks or ending in _mask"
        )
    pairs = class_folders.read(photos)
    classes = {image.name: annotation.tags[0] for annotation, image in pairs}
    for name, more in splits.listed_with.items():
        if not _match_one_to_one(more, classes):
            raise NoSamples(
                f"{name} has more than names of photos, and it is not their folders' classes; "
                "give labels as a CSV file with the columns filename and class, or as COCO, Pascal VOC or YOLO"
            )
    named = set((project.names_for("") or {}).values()) if pairs else set()
    if named and named.isdisjoint(classes.values()) and not all(name.startswith("class_") for name in named):
        raise NoSamples(f"its files name the classes {', '.join(sorted(named)[:5])}, but there is no label file")
    return pairs


def refuse_unread(file: StoredFile) -> NoReturn:
    raise NoSamples(
        f"{file.name} may hold the labels, but is not read: {unread.advice(file)}. If it holds none, move it"
    )


def _named_by_folders(pairs: list[Pair]) -> list[Pair]:
    """A table's class numbers take the names of the class folders that they stand for."""
    numbers = {image.name: " ".join(annotation.tags) for annotation, image in pairs}
    if not pairs or not all(number.startswith("class_") for number in numbers.values()):
        return pairs
    classes = {image.name: each.tags[0] for each, image in class_folders.read([image for _, image in pairs])}
    if not _match_one_to_one(numbers, classes):
        return pairs
    return [(replace(annotation, tags=(classes[image.name],)), image) for annotation, image in pairs]


def _match_one_to_one(values: Mapping[str, str], classes: Mapping[str, str]) -> bool:
    found = {(value, classes.get(name)) for name, value in values.items()}
    return len(found) == len({value for value, _ in found}) == len({label for _, label in found} - {None})
