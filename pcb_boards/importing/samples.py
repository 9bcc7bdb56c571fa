"""The whole way from a list of files to a Source."""

from collections.abc import Sequence

from pcb_boards.catalog import ENTRIES, OWN
from pcb_boards.catalog.entry import Annotated, Entry, Identity
from pcb_boards.formats import PREFERENCE
from pcb_boards.formats.annotation import Annotation
from pcb_boards.formats.yolo_project import Settings
from pcb_boards.importing.copies import drop_leaks, drop_repeats, identify_photos
from pcb_boards.importing.designs import with_designs, with_templates
from pcb_boards.importing.finding import ARCHIVE, find_annotated
from pcb_boards.importing.pairing import Pair
from pcb_boards.importing.pictures import complete
from pcb_boards.importing.summary import NoSamples, Summary
from pcb_boards.paths import stem, without_suffix
from pcb_boards.records import BadFiles, Sample, Source, SourceOptions
from pcb_boards.storage.files import StoredFile
from pcb_precision.names import order_classes


def read_source(
    files: Sequence[StoredFile],
    given: Sequence[StoredFile],
    options: SourceOptions,
    settings: Settings | None = None,
    *,
    to_split: bool = True,
) -> Source:
    """`given` are the templates that the user named, and `settings` the `data.yaml`."""
    summary = Summary()
    named = {(template.path, template.member) for template in given}
    files = [file for file in files if (file.path, file.member) not in named]
    pairs, splits, templates = find_annotated(files, settings, summary)
    entry, stubs = _stubs(pairs, splits)
    stubs = with_templates(with_designs(stubs, options.board_pattern), given or templates, required=bool(given))
    used = {stub.template for stub in stubs}
    if given or templates:
        summary.count("Files without a template", sum(stub.template is None for stub in stubs))
    for template in set(templates) - used:
        summary.leave_out(template.name, "a template that no annotated photo uses")

    samples, contents = complete(stubs, [annotation for annotation, _ in pairs], options.skip_bad, summary)
    if summary.bad and not options.skip_bad:
        raise BadFiles(list(set(summary.bad)))
    if not samples:
        raise NoSamples(_why_empty(summary))
    may_be_moved = to_split and entry is OWN  # a named dataset is known to hold no cut or turned copies
    samples, originals, pictures = identify_photos(
        samples, options.photo_pattern, contents, summary, may_be_moved=may_be_moved
    )
    samples = drop_repeats(drop_leaks(samples, originals, summary), pictures, summary)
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


def _why_empty(summary: Summary) -> str:
    archives = [entry for entry in summary.left_out if entry.reason == ARCHIVE]
    first = min(summary.bad or archives or summary.left_out, default=None)
    if first is None:
        return "it holds no photos"
    formats = ", ".join(PREFERENCE)
    return f"no usable photos with labels in {formats} or class folders ({first.name}: {first.reason})"
