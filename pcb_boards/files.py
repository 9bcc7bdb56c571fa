"""Folders and zips as one kind of thing: a sorted list of files. A zip is read in place, never unpacked."""

import os
from dataclasses import dataclass
from pathlib import Path

from pcb_boards.records import ImageFile


@dataclass(frozen=True)
class DiskFile(ImageFile):
    path: str

    def read_bytes(self) -> bytes:
        return Path(self.path).read_bytes()


def list_files(path: Path) -> list[ImageFile]:
    if path.is_file():
        return [DiskFile(path.name, str(path))]
    found = [file for file in path.rglob("*") if file.is_file()]
    return sorted((DiskFile(f.relative_to(path).as_posix(), os.fspath(f)) for f in found), key=lambda f: f.name)
