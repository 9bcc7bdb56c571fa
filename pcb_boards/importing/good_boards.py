"""Photos that have no annotation because they have no defect."""

from collections.abc import Sequence

from pcb_boards.formats.annotation import Annotation, means_good
from pcb_boards.importing.pairing import Pair, Pairing
from pcb_boards.importing.summary import Summary
from pcb_boards.paths import folders
from pcb_boards.storage.files import StoredFile

FORMAT = "good boards"


def without_annotation(
    photos: Sequence[StoredFile], pairing: Pairing, in_settings: dict[str, set[str]], summary: Summary
) -> list[Pair]:
    """Those in a folder such as `good`, and YOLO's backgrounds. `in_settings` has each split of the `data.yaml`."""
    spare = [photo for photo in photos if photo.name not in pairing.described]
    # `normal` may also be a kind of light, and then has defects in it.
    with_defects = {"", *(_good_folder(image.name) for annotation, image in pairing.pairs if annotation.shapes)}
    in_folders = {photo.name for photo in spare if _good_folder(photo.name) not in with_defects}
    # A label that lost its picture may belong to any of them, and a split without any label was never labelled.
    labelled = [names for names in in_settings.values() if not names.isdisjoint(pairing.described)]
    in_yolo = set().union(*labelled) if pairing.found_every_photo else set()
    backgrounds = {photo.name for photo in spare if photo.name in in_yolo} - in_folders
    summary.count("Photos with no annotation in a folder of good boards, taken as good", len(in_folders))
    summary.count("YOLO backgrounds (photos with no label file), taken as good boards", len(backgrounds))
    good = in_folders | backgrounds
    return [(Annotation(FORMAT, photo.name, photo.name), photo) for photo in spare if photo.name in good]


def _good_folder(path: str) -> str:
    """The path as far as the innermost folder that is named for good boards, or ""."""
    names = folders(path)
    return next(("/".join(names[:end]) for end in range(len(names), 0, -1) if means_good(names[end - 1])), "")
