"""Looking at each picture of a source, and putting its shapes on it."""

from collections.abc import Iterable
from dataclasses import replace

from pcb_boards.catalog import ENTRIES
from pcb_boards.formats import class_folders
from pcb_boards.formats.annotation import CROWD, Annotation
from pcb_boards.images import BadImage, Header, read_header
from pcb_boards.importing import placing
from pcb_boards.importing.summary import NoSamples, Summary
from pcb_boards.paths import stem
from pcb_boards.pixels import UPRIGHT
from pcb_boards.records import ImageFile, Sample
from pcb_boards.storage.files import StoredFile
from pcb_boards.workers import map_photos

_LARGEST_CROP = 1024  # pixels a side; whole boards are far larger


def complete(
    stubs: list[Sample], annotations: list[Annotation], skip_bad: bool, summary: Summary
) -> tuple[list[Sample], dict[str, str]]:
    """The usable samples with their shapes and sizes, and the digest of each one's pixel data by its name."""
    files = {file for stub in stubs for file in (stub.image, stub.template) if isinstance(file, StoredFile)}
    # A photo that is skipped changes the split, so all the bad ones must be known now.
    headers = _headers(files, summary, decode=skip_bad)
    bits = max((header.bits or 0 for header in headers.values()), default=0)
    summary.count(f"16-bit files, all read as {bits}-bit data", sum(bool(header.bits) for header in headers.values()))
    summary.count("Files with several pages, of which the first is read", sum(h.pages > 1 for h in headers.values()))
    known: dict[ImageFile | None, StoredFile] = {
        file: replace(file, known_digest=header.digest, bits=header.bits and bits) for file, header in headers.items()
    }
    usable = [
        (stub, a, headers[stub.image]) for stub, a in zip(stubs, annotations, strict=True) if stub.image in headers
    ]
    if placing.hold_corners([(annotation, header) for _, annotation, header in usable]):
        summary.count(
            "Photos whose bbox fits only as x0, y0, x1, y1, and is read so", sum(a.sized_boxes for _, a, _ in usable)
        )
        usable = [(stub, placing.as_corners(annotation), header) for stub, annotation, header in usable]
    ignore_exif = {
        annotation.format for _, annotation, header in usable if placing.shows_exif_ignored(annotation, header)
    }
    samples = []
    for stub, annotation, header in usable:
        stub = replace(stub, image=known[stub.image], template=known.get(stub.template), size=header.size)
        if sample := _with_shapes(stub, annotation, header, annotation.format in ignore_exif, summary):
            samples.append(sample)
    if summary.bad and not skip_bad:  # the run stops anyway, so take the time to make its list complete
        _headers(headers, summary, decode=True)
    return sorted(samples, key=lambda sample: sample.name), {stub.name: h.pixel_digest for stub, _, h in usable}


def _with_shapes(
    stub: Sample, annotation: Annotation, header: Header, ignores_exif: bool, summary: Summary
) -> Sample | None:
    if annotation.format == class_folders.FORMAT and min(header.size) > _LARGEST_CROP:
        for entry in ENTRIES.values():
            if entry.photo_in(stub.name) == stem(stub.name).lower():
                raise NoSamples(f"these are {entry.title}'s whole boards without their boxes; name a folder with both")
    shapes = placing.place_shapes(annotation, header, summary, ignores_exif=ignores_exif)
    if shapes is None:
        return None
    if annotation.shapes and header.turn != UPRIGHT and not ignores_exif:
        summary.count("Photos turned as their EXIF data asks, with shapes taken as drawn on the upright photo")
    for position, drawn in enumerate(annotation.shapes, 1):
        if drawn.ignored and not annotation.mask:
            summary.leave_out(annotation.name, drawn.ignored, f"{drawn.label}, shape {position} of {stub.image.name}")
    if not shapes and any(drawn.ignored == CROWD for drawn in annotation.shapes):
        placing.leave_out_unusable(annotation, summary)
        return None
    return replace(stub, shapes=shapes, ignored=placing.place_ignored(annotation, header, ignores_exif=ignores_exif))


def _headers(files: Iterable[StoredFile], summary: Summary, *, decode: bool) -> dict[StoredFile, Header]:
    def look(file: StoredFile) -> Header | None:
        try:
            return read_header(file, decode=decode)
        except BadImage as error:
            summary.bad.append(error.left_out)
            return None

    in_order = sorted(files, key=lambda file: file.name)
    headers = zip(in_order, map_photos(look, in_order, "Checking photos"), strict=True)
    return {file: header for file, header in headers if header}
