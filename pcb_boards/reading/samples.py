"""The whole way from a list of files to a Source."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from pcb_boards.files import StoredFile
from pcb_boards.formats import class_folders, deeppcb, hripcb, read_annotations, voc, yolo
from pcb_boards.formats.annotation import Annotation
from pcb_boards.images import BadImage, Header, read_header
from pcb_boards.paths import is_image, split_named, stem, without_suffix
from pcb_boards.reading.account import Account
from pcb_boards.reading.designs import in_template_folder, with_designs, with_templates
from pcb_boards.reading.own_splits import own_splits
from pcb_boards.reading.pairing import Pair, Pairing
from pcb_boards.reading.photos import drop_leaks, identify_photos
from pcb_boards.reading.placing import place_shapes
from pcb_boards.records import BadFiles, ImageFile, Sample, Source, SourceOptions
from pcb_boards.workers import map_photos
from pcb_precision import CLASSES, canonical_name, order_classes

Kind = Literal["hripcb", "deeppcb", "own"]
_BENCHMARK_CLASSES = {"hripcb": CLASSES, "deeppcb": deeppcb.CLASSES.values(), "own": ()}
_LARGEST_CROP = 1024  # pixels a side; HRIPCB's whole boards are far larger


class NoSamples(ValueError):
    """The caller knows where the files came from, and adds that to the message."""


def read_source(files: Sequence[StoredFile], given: Sequence[StoredFile], options: SourceOptions) -> Source:
    """`given` are the templates that the user named."""
    account = Account()
    files = _without_wrapper(_data_files(files, given))
    pairing, settings, templates = _pair(files, account)
    kind = _kind(pairing.pairs)
    splits = own_splits(pairing, files, settings, account)
    stubs = [_stub(kind, annotation, image, splits.get(image.name)) for annotation, image in pairing.pairs]
    stubs = with_templates(with_designs(stubs, options.board_pattern), given or templates, required=bool(given))
    used = {stub.template for stub in stubs}
    if given or templates:
        account.count("Files without a template", sum(stub.template is None for stub in stubs))
    for template in set(templates) - used:
        account.leave_out(template.name, "a template that no annotated photo uses")

    samples = _complete(stubs, [annotation for annotation, _ in pairing.pairs], options.skip_bad, account)
    if account.bad and not options.skip_bad:
        raise BadFiles(account.bad)
    if not samples:
        raise NoSamples(_why_empty(account))
    samples = drop_leaks(identify_photos(samples, options.photo_pattern, account), account)
    return Source(
        name=_public_name(kind, len(samples)),
        kind=kind,
        samples=tuple(samples),
        classes=tuple(order_classes({*_BENCHMARK_CLASSES[kind], *(s.label for x in samples for s in x.shapes)})),
        left_out=tuple(sorted({*account.bad, *account.left_out})),
        offsets=kind == "hripcb" if options.offsets is None else options.offsets,
        notes=account.notes(),
    )


def _data_files(files: Sequence[StoredFile], templates: Sequence[StoredFile]) -> list[StoredFile]:
    places = {(template.path, template.member) for template in templates}
    return [file for file in files if (file.path, file.member) not in places]


def _without_wrapper(files: list[StoredFile]) -> list[StoredFile]:
    """Drop folders that only wrap everything else, so that a folder and its zip give the same names."""
    wrapper = ""
    while len(tops := {file.name[len(wrapper) :].partition("/")[:2] for file in files}) == 1:
        top, slash = tops.pop()
        if not slash or split_named(top) or canonical_name(top) in CLASSES:
            break
        wrapper += top + slash
    return [replace(file, name=file.name[len(wrapper) :]) for file in files] if wrapper else files


def _pair(files: list[StoredFile], account: Account) -> tuple[Pairing, list[tuple[str, str, str]], list[StoredFile]]:
    """The annotated photos, the split entries of YOLO's settings, and the source's own templates."""
    images = []
    for file in files:
        if is_image(file.name) and hripcb.is_turned_copy(file.name):
            account.leave_out(file.name, "a turned copy from HRIPCB's rotation folder")
        elif is_image(file.name):
            images.append(file)
    project = yolo.Project(files)
    annotations = read_annotations(files, project)
    templates = [image for image in images if _is_template(image.name, annotations)]
    photos = sorted(set(images).difference(templates), key=lambda image: image.name)
    pairing = Pairing(annotations, photos, account)
    used = {annotation.name for annotation in annotations}
    if pairing.described or any(annotation.shapes for annotation in annotations):
        unknown = [file for file in files if file.name.lower().endswith((".xml", ".json"))]
        reason = "no annotation file"
    else:
        pairing.pairs = class_folders.read(photos)
        pairing.described = {image.name for _, image in pairing.pairs}
        unknown = [file for file in files if not is_image(file.name)]
        reason = "no annotation file, and not in a class folder"
    for file in unknown:
        if file.name not in used:
            account.leave_out(file.name, "not an image or an annotation in a known format")
    for image in photos:
        if image.name not in pairing.described:
            account.leave_out(image.name, reason)
    is_yolo = any(annotation.format == yolo.FORMAT for annotation, _ in pairing.pairs)
    unnamed = sum(a.format == yolo.FORMAT and not project.names_for(a.name) for a, _ in pairing.pairs)
    account.count("Label files with no data.yaml or classes.txt, whose classes are called class_N", unnamed)
    return pairing, project.split_paths() if is_yolo else [], templates


def _is_template(path: str, annotations: list[Annotation]) -> bool:
    return in_template_folder(path) or stem(path).lower().endswith(deeppcb.TEMPLATE)


def _kind(pairs: list[Pair]) -> Kind:
    formats = {annotation.format for annotation, _ in pairs}
    if formats == {deeppcb.FORMAT} and len({stem(image.name) for _, image in pairs}) == len(pairs):
        return "deeppcb"
    originals = {hripcb.original(image.name, annotation.recorded) for annotation, image in pairs}
    labels = {shape.label for annotation, _ in pairs for shape in annotation.shapes}
    is_hripcb = formats == {voc.FORMAT} and len(originals - {None}) == len(pairs) and labels <= set(CLASSES)
    return "hripcb" if is_hripcb else "own"


def _stub(kind: Kind, annotation: Annotation, image: StoredFile, split: str | None) -> Sample:
    """A sample with what its name tells. The benchmarks' photos get their official paths, whatever the layout."""
    name, board = image.name, None
    photo = stem(without_suffix(name) if image is annotation.embedded else name)
    if kind == "hripcb" and (original := hripcb.original(name, annotation.recorded)):
        name, photo = hripcb.official_path(original), original
    elif annotation.format == deeppcb.FORMAT:
        photo, board = deeppcb.photo(name), deeppcb.design(name)
        name = deeppcb.official_path(name) if kind == "deeppcb" else name
    return Sample(name, image, photo, board, None, split, (), (0, 0))


def _complete(stubs: list[Sample], annotations: list[Annotation], skip_bad: bool, account: Account) -> list[Sample]:
    """Look at the pictures, and put the shapes on them."""
    pictures = list(dict.fromkeys(file for stub in stubs for file in (stub.image, stub.template) if file))
    headers = _headers(pictures, account, decode=skip_bad)
    samples = []
    for stub, annotation in zip(stubs, annotations, strict=True):
        if not (header := headers.get(stub.image)):
            continue
        if (
            annotation.format == class_folders.FORMAT
            and min(header.size) > _LARGEST_CROP
            and hripcb.original(stub.name)
        ):
            raise NoSamples("these are HRIPCB's whole boards without their boxes; name the folder that has Annotations")
        if (shapes := place_shapes(annotation, header, account)) is not None:
            image, template = _remembered(stub.image, headers), _remembered(stub.template, headers)
            samples.append(replace(stub, image=image or stub.image, template=template, shapes=shapes, size=header.size))
    if account.bad and not skip_bad:  # the run stops anyway, so take the time to make its list complete
        _headers(headers, account, decode=True)
    return sorted(samples, key=lambda sample: sample.name)


def _headers(files: Iterable[ImageFile], account: Account, *, decode: bool) -> dict[ImageFile, Header]:
    def look(file: ImageFile) -> Header | None:
        try:
            return read_header(file, decode=decode)
        except BadImage as error:
            account.bad.append(error.left_out)
            return None

    files = list(files)
    found = zip(files, map_photos(look, files, "Checking photos"), strict=True)
    return {file: header for file, header in found if header}


def _remembered(file: ImageFile | None, headers: dict[ImageFile, Header]) -> ImageFile | None:
    """The file with its digest, so that nobody reads it again for that. None if it is a bad one."""
    if isinstance(file, StoredFile) and file in headers:
        return replace(file, known_digest=headers[file].digest)
    return None


def _why_empty(account: Account) -> str:
    first = min(account.bad or account.left_out, default=None)
    example = f" ({first.name}: {first.reason})" if first else ""
    return f"no usable photos in Pascal VOC, YOLO, COCO, LabelMe or DeepPCB format, or in class folders{example}"


def _public_name(kind: Kind, photos: int) -> str:
    if kind == "own":
        return "own boards"
    name, whole = ("HRIPCB", hripcb.PHOTOS) if kind == "hripcb" else ("DeepPCB", deeppcb.PHOTOS)
    return name if photos == whole else f"{name} ({photos:,} of {whole:,} photos)"
