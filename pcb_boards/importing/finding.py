"""Sorting a source's files into annotated photos, good boards, templates and the rest."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pcb_boards.catalog import ENTRIES, not_data
from pcb_boards.formats import label_maps, photo_masks, read_annotations, unread, yolo
from pcb_boards.formats.annotation import Annotation
from pcb_boards.formats.yolo_project import Project, Settings
from pcb_boards.importing import good_boards, whole_pictures
from pcb_boards.importing.designs import is_named_as_template
from pcb_boards.importing.mask_shapes import with_mask_shapes
from pcb_boards.importing.own_splits import OwnSplits
from pcb_boards.importing.pairing import Pair, Pairing
from pcb_boards.importing.summary import Summary
from pcb_boards.paths import folder_words, is_archive, is_image, split_named, split_of, stem, suffix_of, without_suffix
from pcb_boards.storage.files import StoredFile
from pcb_precision.names import CLASSES, canonical_name

_TEMPLATE_FOLDERS = {"templates", "template", "golden", *(entry.template_folder for entry in ENTRIES.values())}
ARCHIVE = "an archive; unpack it to use its files"


class Found(NamedTuple):
    pairs: list[Pair]
    splits: dict[str, str]  # by the picture's name
    templates: list[StoredFile]


def find_annotated(files: Sequence[StoredFile], named: Settings | None, summary: Summary) -> Found:
    """`named` is the `data.yaml` that the user chose, if any."""
    files = _data_among(_without_wrapper(files), summary)
    project = Project(files, named)
    annotations = read_annotations(files, project)
    in_tables = {annotation.mask for annotation in annotations}
    images = [file for file in files if is_image(file.name) and file not in in_tables]
    masks = photo_masks.find_masks(images, unmarked_too=not any(each.locates_defects for each in annotations))
    no_photos = {*(annotation.mask for annotation in masks.annotations), *masks.instances}
    annotations += [each for each in masks.annotations if each.mask not in in_tables]
    photos, templates = _photos_and_templates([image for image in images if image not in no_photos], annotations)

    pairing = Pairing(annotations, photos, summary)
    splits = OwnSplits(files, photos, pairing, project, summary)
    understood = {annotation.name for annotation in annotations} | splits.lists
    others = [file for file in files if not is_image(file.name) and file.name not in understood]
    stems = {stem(photo.name).casefold() for photo in photos}
    unknown = [file for file in others if unread.may_hold_labels(file, stems)]
    if annotations:
        suspects = set(unknown)
        pairs = whole_pictures.settled(with_mask_shapes(pairing.pairs, files, masks.instances, summary), summary)
        pairs += good_boards.without_annotation(photos, pairing, splits.in_settings, summary)
        if not pairs and unknown and not summary.bad:
            whole_pictures.refuse_unread(unknown[0])
        others = [file for file in others if file in suspects or _is_document(file.name)]
    else:
        pairs = whole_pictures.in_class_folders(photos, unknown, [*masks.unclear, *masks.instances], splits, project)
    for file in others:
        summary.leave_out(
            file.name, ARCHIVE if is_archive(file.name) else "not an image or an annotation in a known format"
        )
    for name in {photo.name for photo in photos} - pairing.described - {image.name for _, image in pairs}:
        summary.leave_out(
            name, "no annotation file" if annotations else "no annotation file, and not in a class folder"
        )

    pairs = splits.within_named_settings(whole_pictures.labelled(pairs, summary))
    labels = [annotation.name for annotation, _ in pairs if annotation.format == yolo.FORMAT]
    unnamed = sum(not project.names_for(name) for name in labels)
    summary.count("Label files with no data.yaml or classes.txt, whose classes are called class_N", unnamed)
    return Found(pairs, splits.of(pairs), templates)


def _is_document(name: str) -> bool:
    is_label_map = name.rpartition("/")[2].lower() in label_maps.FILE_NAMES
    return is_archive(name) or (suffix_of(name) in ("xml", "json") and not is_label_map)


def _data_among(files: Sequence[StoredFile], summary: Summary) -> list[StoredFile]:
    extras = not_data([file.name for file in files])
    for name, reason in extras.items():
        summary.leave_out(name, reason)
    return [file for file in files if file.name not in extras]


def _without_wrapper(files: Sequence[StoredFile]) -> Sequence[StoredFile]:
    """Drop the folders that only wrap everything else, so that a folder and its zip give the same names."""
    while len(tops := {file.name.partition("/")[:2] for file in files}) == 1:
        top, slash = tops.pop()
        inner = [replace(file, name=file.name[len(top) + 1 :]) for file in files]
        is_the_zip = files[0].member and Path(files[0].path).stem == top
        is_the_split = split_named(top) and not any(split_of(file.name) for file in inner)
        is_the_class = canonical_name(top) in CLASSES and all(is_image(file.name) for file in inner)
        if not slash or is_the_class or (is_the_split and not is_the_zip):
            break
        files = inner
    return files


def _photos_and_templates(
    images: list[StoredFile], annotations: list[Annotation]
) -> tuple[list[StoredFile], list[StoredFile]]:
    """A picture where templates are kept, or named as the template of another, is one unless it is annotated itself."""

    def identity(path: str) -> tuple[str, bool]:
        return stem(path).casefold(), not _TEMPLATE_FOLDERS.isdisjoint(folder_words(path))

    annotated = {identity(annotation.target) for annotation in annotations}
    paths = {without_suffix(image.name).casefold() for image in images}
    photos, templates = list[StoredFile](), list[StoredFile]()
    for image in images:
        name, among_templates = identity(image.name)
        is_template = among_templates or is_named_as_template(image.name, paths, annotated=bool(annotations))
        (templates if is_template and (name, among_templates) not in annotated else photos).append(image)
    return photos, templates
