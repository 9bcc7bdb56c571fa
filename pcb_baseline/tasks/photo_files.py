"""Inspect photo files, each to a pass, a fail or an error of its own."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcb_baseline.inspection.alignment import NotInspected
from pcb_baseline.inspection.inspector import Inspector
from pcb_baseline.tasks.inspection_files import Outputs, file_keys
from pcb_boards.images import BadImage, name_images, read_image
from pcb_boards.records import ImageFile
from pcb_boards.storage.files import StoredFile

Paths = str | Path | Iterable[str | Path]


class Photo(NamedTuple):
    name: str  # in results
    key: str  # of its output files
    file: ImageFile


def find_photos(paths: Paths) -> list[Photo]:
    """The photos in these files, folders and zips. A missing file is kept, to be reported in its place."""
    named = []
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        named += name_images(path) if path.expanduser().exists() else [(str(path), StoredFile(path.name, str(path)))]
    if not named:
        raise ValueError("no photo was named")
    names, files = zip(*named, strict=True)
    return list(map(Photo, names, file_keys([file.name for file in files]), files))


def inspect_photo(
    inspector: Callable[[], Inspector], photo: Photo, outputs: Outputs, with_scores: bool
) -> tuple[dict[str, Any], np.ndarray | None]:
    """The photo's result and, if asked for and the photo can be read, its score map."""
    result: dict[str, Any] = {"image": photo.name, "status": "error", "reason": None, "defects": None}
    try:
        pixels = read_image(photo.file)
    except BadImage as error:
        return result | {"reason": f"{error.left_out.reason} ({error.left_out.detail})"}, None
    try:
        ready = inspector()
        findings = ready.find(pixels)
    except NotInspected as error:
        result["reason"] = str(error)
        scores = np.full(pixels.shape[:2], 255, np.uint8) if with_scores else None  # never to be counted as good
    else:
        result |= {"status": "fail" if findings.defects else "pass", "defects": ready.describe(pixels, findings)}
        scores = ready.score_map(findings, pixels.shape[1::-1]) if with_scores else None
    outputs.add_photo(photo.key, pixels, result, scores)
    return result, scores
