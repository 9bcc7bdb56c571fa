"""Sorting a source's files into annotated photos, templates and the rest."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pcb_boards.catalog import ENTRIES, not_data
from pcb_boards.catalog.deeppcb import TEMPLATE
from pcb_boards.formats import class_folders, read_annotations, yolo
from pcb_boards.formats.annotation import Annotation
from pcb_boards.importing.own_splits import own_splits
from pcb_boards.importing.pairing import Pair, Pairing
from pcb_boards.importing.summary import Summary
from pcb_boards.paths import folder_words, is_image, split_named, split_of, stem
from pcb_boards.storage.files import StoredFile
from pcb_precision import CLASSES, canonical_name

_TEMPLATE_FOLDERS = {"templates", "template", "golden", *(entry.template_folder for entry in ENTRIES.values())}


class Found(NamedTuple):
    pairs: list[Pair]
    splits: dict[str, str]  # by the picture's name
    templates: list[StoredFile]


def find_annotated(files: Sequence[StoredFile], summary: Summary) -> Found:
    files = _without_wrapper(files)
    extras = not_data([file.name for file in files])
    for name, reason in extras.items():
        summary.leave_out(name, reason)
    files = [file for file in files if file.name not in extras]
    project = yolo.Project(files)
    annotations = read_annotations(files, project)
    photos, templates = _photos_and_templates([file for file in files if is_image(file.name)], annotations, summary)
    pairing = Pairing(annotations, photos, summary)
    if pairing.described or any(annotation.shapes for annotation in annotations):
        others = {file.name for file in files if file.name.lower().endswith((".xml", ".json"))}
        unpaired = "no annotation file"
    else:
        pairing.pairs = class_folders.read(photos)
        pairing.described = {image.name for _, image in pairing.pairs}
        others = {file.name for file in files if not is_image(file.name)}
        unpaired = "no annotation file, and not in a class folder"
    for name in others.difference(annotation.name for annotation in annotations):
        summary.leave_out(name, "not an image or an annotation in a known format")
    for name in {image.name for image in photos} - pairing.described:
        summary.leave_out(name, unpaired)

    labels = [annotation.name for annotation, _ in pairing.pairs if annotation.format == yolo.FORMAT]
    unnamed = sum(not project.names_for(name) for name in labels)
    summary.count("Label files with no data.yaml or classes.txt, whose classes are called class_N", unnamed)
    splits = own_splits(pairing, files, project.split_paths() if labels else [], summary)
    return Found(pairing.pairs, splits, templates)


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
    images: list[StoredFile], annotations: list[Annotation], summary: Summary
) -> tuple[list[StoredFile], list[StoredFile]]:
    """A picture where templates are kept, or named `X_temp` beside `X_test`, is one unless it is annotated itself."""

    def identity(path: str) -> tuple[str, bool]:
        return stem(path).casefold(), not _TEMPLATE_FOLDERS.isdisjoint(folder_words(path))

    annotated = {identity(annotation.target) for annotation in annotations}
    photos, templates = [], []
    for image in images:
        name, among_templates = identity(image.name)
        is_template = among_templates or (bool(annotations) and name.endswith(TEMPLATE))
        if is_template and (name, among_templates) not in annotated:
            templates.append(image)
        else:
            photos.append(image)
    return photos, templates
