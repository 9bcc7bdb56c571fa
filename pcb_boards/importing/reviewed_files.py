"""Verdicts on disk, and the photos that they were given on, wherever those now lie."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

from pcb_boards.formats import verdicts
from pcb_boards.formats.parsing import FAULTS, explain, read_json
from pcb_boards.formats.verdicts import ReviewedPhoto
from pcb_boards.paths import is_image, stem, suffix_of
from pcb_boards.storage.files import StoredFile, files_at, holds_files, list_files


def reviewed_among(files: list[StoredFile], location: Path) -> list[StoredFile]:
    """Of a verdicts file or an inspection's output, only the verdicts and their photos: calls are no labels."""
    if not holds_files(location):
        if not verdicts.describes_photos(_document(files[0])):
            raise ValueError(f"{location} holds no verdicts; for other annotations, name the folder with the photos")
    elif not any(file.name.startswith("marked/") for file in files):  # no inspection's after all
        return files
    found = _verdict_files(files, location)
    finder, photos, stems = PhotoFinder(), {}, set()
    for photo in verdicts.merged(chain.from_iterable(found.values())):
        if photo.digest not in photos and (file := finder.find(photo)):
            name = photo.file_name(unique=stem(photo.file_name(unique=False)).casefold() in stems)
            stems.add(stem(name).casefold())
            photos[photo.digest] = replace(file, name=name, known_digest=photo.digest)
    return [*found, *photos.values()]


def read_verdicts(path: str | Path) -> list[ReviewedPhoto]:
    """Of a file, or of every such file in a folder or zip."""
    return list(chain.from_iterable(_verdict_files(files_at(path), Path(path).expanduser()).values()))


def verdict_files_in(folder: Path) -> list[str]:
    """The names of those that were saved into it."""
    names = []
    for file in list_files(folder):
        with suppress(ValueError):
            names += [file.name] if _may_hold_verdicts(file) and verdicts.describes_photos(_document(file)) else []
    return names


class PhotoFinder:
    """Looks where a photo was, then beside that, then in the folders and zips among its paths, for the same content."""

    def __init__(self) -> None:
        self._digest, self._pictures_in = cache(_digest), cache(_pictures_in)

    def find(self, photo: ReviewedPhoto) -> StoredFile | None:
        paths = [Path(path).absolute() for path in (photo.image, *photo.paths)]
        named = [path for path in paths if is_image(path.name)]
        searches = [*((path.parent, "*") for path in named), *((path, "**/*") for path in paths if path not in named)]
        around = (
            file for search in searches for size, file in self._pictures_in(*search) if size in (None, photo.file_size)
        )
        candidates = chain((StoredFile(path.name, str(path)) for path in paths), around)
        return next((file for file in candidates if self._digest(file) == photo.digest), None)

    def require(self, photo: ReviewedPhoto) -> StoredFile:
        if file := self.find(photo):
            return file
        raise ValueError(verdicts.not_found(photo))


def _verdict_files(files: Sequence[StoredFile], path: Path) -> dict[StoredFile, list[ReviewedPhoto]]:
    """The folder or zip that they lie in is one more path of each photo."""
    home, found = str(path.absolute() if holds_files(path) else path.absolute().parent), {}
    for file in filter(_may_hold_verdicts, files) if holds_files(path) else files:
        if verdicts.describes_photos(document := _document(file)):
            found[file] = [replace(photo, paths=(*photo.paths, home)) for photo in verdicts.read(file, document)]
    if not found:
        raise ValueError(verdicts.none_in(path))
    return found


def _may_hold_verdicts(file: StoredFile) -> bool:
    return suffix_of(file.name) == "json" and file.name != "results.json"


def _document(file: StoredFile) -> dict[str, object]:
    try:
        return read_json(file)
    except FAULTS as error:
        raise ValueError(f"{file.name} cannot be read as verdicts: {explain(error)}") from None


def _digest(file: StoredFile) -> str | None:
    with suppress(OSError, ValueError):
        return file.digest() if Path(file.path).is_file() else None
    return None


def _pictures_in(home: Path, pattern: str) -> list[tuple[int | None, StoredFile]]:
    """Each with its size, unless it is in a zip."""
    with suppress(OSError, ValueError):
        if home.is_file():
            return [(None, file) for file in list_files(home) if is_image(file.name)]
        paths = (path for path in home.glob(pattern) if is_image(path.name) and path.is_file())
        return [(path.stat().st_size, StoredFile(path.name, str(path))) for path in paths]
    return []
