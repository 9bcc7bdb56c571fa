"""The verdicts that a reference keeps, with their photos, for the reference that will replace it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pcb_boards.formats import verdicts
from pcb_boards.formats.verdicts import ReviewedPhoto
from pcb_boards.importing.reviewed_files import PhotoFinder, read_verdicts

_REVIEWED = "reviewed"


def write_reviewed(photos: Sequence[ReviewedPhoto], folder: Path) -> None:
    (folder / _REVIEWED).mkdir()
    finder, stored = PhotoFinder(), []
    for photo in photos:
        name = photo.file_name(unique=True)
        (folder / _REVIEWED / name).write_bytes(finder.require(photo).read_bytes())
        stored.append(replace(photo, paths=(name,)))
    (folder / _REVIEWED / verdicts.FILE_NAME).write_text(verdicts.as_text(stored))


def read_reviewed(folder: Path) -> list[ReviewedPhoto]:
    file = folder / _REVIEWED / verdicts.FILE_NAME
    return read_verdicts(file) if file.is_file() else []


def check_none_is_lost(photos: Sequence[ReviewedPhoto], folder: Path) -> None:
    """Before a reference with these verdicts replaces the one in `folder`."""
    boxes = [set(photo.boxes) for photo in photos]
    if [set(photo.boxes) for photo in verdicts.merged([*photos, *read_reviewed(folder)])] != boxes:
        raise ValueError(f"{folder} keeps verdicts that this reference lacks; learn with verdicts={str(folder)!r}")
