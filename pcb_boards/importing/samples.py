"""The whole way from a list of files to a Source."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pcb_boards.catalog import ENTRIES, OWN
from pcb_boards.catalog.entry import Annotated, Entry, Identity
from pcb_boards.formats import class_folders
from pcb_boards.formats.annotation import Annotation
from pcb_boards.images import BadImage, Header, read_header
from pcb_boards.importing.copies import drop_leaks, identify_photos
from pcb_boards.importing.designs import with_designs, with_templates
from pcb_boards.importing.finding import find_annotated
from pcb_boards.importing.pairing import Pair
from pcb_boards.importing.placing import place_shapes
from pcb_boards.importing.summary import Summary
from pcb_boards.paths import stem, without_suffix
from pcb_boards.records import BadFiles, ImageFile, Sample, Source, SourceOptions
from pcb_boards.storage.files import StoredFile
from pcb_boards.workers import map_photos
from pcb_precision import order_classes

_LARGEST_CROP = 1024  # pixels a side; whole boards are far larger


class NoSamples(ValueError):
    """The caller knows where the files came from, and adds that to the message."""


def read_source(files: Sequence[StoredFile], given: Sequence[StoredFile], options: SourceOptions) -> Source:
    """`given` are the templates that the user named."""
    summary = Summary()
    named = {(template.path, template.member) for template in given}
    files = [file for file in files if (file.path, file.member) not in named]
    pairs, splits, templates = find_annotated(files, summary)
    entry, stubs = _stubs(pairs, splits)
    stubs = with_templates(with_designs(stubs, options.board_pattern), given or templates, required=bool(given))
    used = {stub.template for stub in stubs}
    if given or templates:
        summary.count("Files without a template", sum(stub.template is None for stub in stubs))
    for template in set(templates) - used:
        summary.leave_out(template.name, "a template that no annotated photo uses")

    samples = _complete(stubs, [annotation for annotation, _ in pairs], options.skip_bad, summary)
    if summary.bad and not options.skip_bad:
        raise BadFiles(list(set(summary.bad)))
    if not samples:
        raise NoSamples(_why_empty(summary))
    samples = drop_leaks(identify_photos(samples, options.photo_pattern, summary), summary)
    labels = {shape.label for sample in samples for shape in sample.shapes}
    orders = {annotation.label_order for annotation, _ in pairs} - {()}
    return Source(
        name=entry.name_for(len(samples)),
        kind=entry.kind,
        samples=tuple(samples),
        classes=tuple(order_classes(labels.union(entry.classes))),
        left_out=tuple(sorted({*summary.bad, *summary.left_out})),
        offsets=entry.offsets if options.offsets is None else options.offsets,
        notes=summary.notes(),
        label_order=orders.pop() if len(orders) == 1 else (),
    )


def _stubs(pairs: list[Pair], splits: dict[str, str]) -> tuple[Entry, list[Sample]]:
    """The dataset that the photos are, and samples with what their names tell.

    A named dataset's photos get their official paths, whatever the layout.
    """
    known = [_identify(annotation, image) for annotation, image in pairs]
    kinds = {entry.kind for entry, _ in known}
    are_distinct = len({identity.photo for _, identity in known}) == len(pairs)
    dataset = ENTRIES[kinds.pop()] if len(kinds) == 1 and are_distinct else OWN
    stubs = [
        Sample(image.name if dataset is OWN else path, image, photo, design, None, splits.get(image.name), (), (0, 0))
        for (_, image), (_, (photo, design, path)) in zip(pairs, known, strict=True)
    ]
    return dataset, stubs


def _identify(annotation: Annotation, image: StoredFile) -> tuple[Entry, Identity]:
    labels = frozenset(shape.label for shape in annotation.shapes)
    annotated = Annotated(image.name, annotation.format, annotation.recorded, labels)
    for entry in ENTRIES.values():
        if identity := entry.identify(annotated):
            return entry, identity
    return OWN, Identity(stem(without_suffix(image.name) if image is annotation.embedded else image.name), None, "")


def _complete(stubs: list[Sample], annotations: list[Annotation], skip_bad: bool, summary: Summary) -> list[Sample]:
    """Look at the pictures, and put the shapes on them."""
    pictures = {file for stub in stubs for file in (stub.image, stub.template) if isinstance(file, StoredFile)}
    # A photo that is skipped changes the split, so all the bad ones must be known now.
    seen = _look_at(pictures, summary, decode=skip_bad)
    samples = []
    for stub, annotation in zip(stubs, annotations, strict=True):
        if stub.image not in seen:
            continue
        image, header = seen[stub.image]
        if annotation.format == class_folders.FORMAT and min(header.size) > _LARGEST_CROP:
            _refuse_whole_board(stub.name)
        if (shapes := place_shapes(annotation, header, summary)) is not None:
            template = seen[stub.template][0] if stub.template in seen else None
            samples.append(replace(stub, image=image, template=template, shapes=shapes, size=header.size))
    if summary.bad and not skip_bad:  # the run stops anyway, so take the time to make its list complete
        _look_at((file for file, _ in seen.values()), summary, decode=True)
    return sorted(samples, key=lambda sample: sample.name)


def _refuse_whole_board(name: str) -> None:
    for entry in ENTRIES.values():
        if entry.photo_in(name) == stem(name).lower():
            raise NoSamples(f"these are {entry.title}'s whole boards without their boxes; name a folder that has both")


def _look_at(
    files: Iterable[StoredFile], summary: Summary, *, decode: bool
) -> dict[ImageFile | None, tuple[StoredFile, Header]]:
    """Each readable file's header, and the file again with its digest, so that nobody reads it twice for that."""

    def look(file: StoredFile) -> tuple[StoredFile, Header] | None:
        try:
            header = read_header(file, decode=decode)
        except BadImage as error:
            summary.bad.append(error.left_out)
            return None
        return replace(file, known_digest=header.digest), header

    in_order = sorted(files, key=lambda file: file.name)
    return {found[0]: found for found in map_photos(look, in_order, "Checking photos") if found}


def _why_empty(summary: Summary) -> str:
    first = min(summary.bad or summary.left_out, default=None)
    if first is None:
        return "it holds no photos; if it is a zip of what `build` wrote, unpack it first"
    formats = "Pascal VOC, YOLO, COCO, LabelMe or DeepPCB format, or in class folders"
    return f"no usable photos in {formats} ({first.name}: {first.reason})"
