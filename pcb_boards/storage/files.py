"""Folders and zips as one kind of thing: a sorted list of files. A zip is read in place."""

import os
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from pcb_boards.limits import FREE_EXPANSION_BYTES, MAX_EXPANSION, MAX_IMAGE_BYTES, MB
from pcb_boards.paths import is_archive
from pcb_boards.records import ImageFile
from pcb_boards.storage.outputs import MANIFEST

_LITTER = {"__macosx", "@eadir", "thumbs.db", "desktop.ini"}
_UTF8_NAME = 0x800


@dataclass(frozen=True)
class StoredFile(ImageFile):
    """A file on disk, or a member of the zip at `path`."""

    path: str
    member: str | None = None
    known_digest: str | None = field(default=None, compare=False)

    def read_bytes(self, limit: int = MAX_IMAGE_BYTES) -> bytes:
        if self.member is None:
            with open(self.path, "rb", buffering=0) as file:  # noqa: PTH123 (making a Path costs more than the read)
                _check_size(os.fstat(file.fileno()).st_size, limit)
                return file.readall()
        archive = _archive(self.path)
        try:
            entry = archive.getinfo(self.member)
            _check_size(entry.file_size, limit)
            with archive.open(entry) as member:
                return member.read(entry.file_size)  # a plain read() would inflate all that a lying member holds
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError) as error:
            raise ValueError(f"damaged in the zip: {error}") from error

    def digest(self) -> str:
        return self.known_digest or super().digest()


def list_files(path: Path) -> list[StoredFile]:
    """What a folder or zip holds, by relative name, without hidden files and without our own outputs."""
    location = str(path.absolute())
    found = {file.name: file for file in (_walk(location) if path.is_dir() else _members(location))}
    outputs = tuple(name.removesuffix(MANIFEST) for name in found if name.endswith(f"/{MANIFEST}"))
    return [
        found[name]
        for name in sorted(found)
        if not name.startswith(outputs) and not any(map(_is_hidden, name.split("/")))
    ]


def _walk(folder: str, prefix: str = "", ancestors: tuple[str, ...] = ()) -> Iterator[StoredFile]:
    identity = os.path.realpath(folder)  # not the inode, which network drives report as 0
    if identity in ancestors:  # a link back up
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            name = prefix + _portable(entry.name)
            if entry.is_dir():
                if not _is_hidden(entry.name):
                    yield from _walk(entry.path, f"{name}/", (*ancestors, identity))
            elif entry.is_file() or not os.path.exists(entry.path):  # noqa: PTH110
                yield StoredFile(name, entry.path)  # a dead link is kept, to be reported; a pipe would never end


def _members(path: str) -> Iterator[StoredFile]:
    entries = _archive(path).infolist()
    _check_expansion(path, sum(entry.file_size for entry in entries), Path(path).stat().st_size)
    for entry in entries:
        name = entry.filename
        if not entry.flag_bits & _UTF8_NAME:
            name = _unflagged_name(path, name)
        name = _portable(name).replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if ".." in parts:
            raise ValueError(f"{path}: the member {name} points outside the zip")
        if name.endswith("/") or not parts:
            continue
        if entry.flag_bits & 1:
            raise ValueError(f"{path}: the zip has a password; unpack it first")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{path}: {name} is not compressed in the usual way (deflate); unpack the zip first")
        _check_expansion(f"{path}: {name}", entry.file_size, entry.compress_size)
        yield StoredFile("/".join(parts), path, entry.filename)


def _unflagged_name(path: str, name: str) -> str:
    """macOS writes UTF-8 names without saying so. Windows writes its code page, which the zip does not name."""
    try:
        return name.encode("cp437").decode()
    except UnicodeEncodeError:  # from an extra field that holds the true name
        return name
    except UnicodeDecodeError:
        advice = "unpack it on a computer that shows them rightly and name the folder, or zip it again as UTF-8"
        raise ValueError(f"{path}: the names in the zip are not UTF-8 ({name}); {advice}") from None


def close_archives() -> None:
    """Let go of the zips that are kept open. Each closes at once, or when the read that is using it ends."""
    _open_archive.cache_clear()


def _archive(path: str) -> zipfile.ZipFile:
    status = Path(path).stat()
    return _open_archive(path, status.st_size, status.st_ctime_ns, os.getpid())


@lru_cache(maxsize=4)
def _open_archive(path: str, *_version_and_process: int) -> zipfile.ZipFile:
    """Opened once a process: a forked worker must not share its parent's place in the file."""
    if is_archive(path) and not path.lower().endswith(".zip"):
        raise ValueError(f"{path}: only a zip is read in place; unpack this archive and name its folder")
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, UnicodeError, NotImplementedError) as error:
        raise ValueError(f"{path}: not a folder or a whole zip ({error})") from error


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"{size / MB:,.0f} MB is past the limit of {limit // MB:,} MB")


def _check_expansion(name: str, size: int, packed: int) -> None:
    if size > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise ValueError(f"{name} expands to {size / MB:,.0f} MB, past the limit of {MAX_EXPANSION} times its size")


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER


def _portable(name: str) -> str:
    """The same text on every file system: macOS stores accents apart, and Linux allows any bytes."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", name.encode(errors="surrogateescape").decode(errors="backslashreplace"))


def holds_files(path: Path) -> bool:
    return path.expanduser().is_dir() or path.suffix.lower() == ".zip"


def files_at(path: str | Path) -> list[StoredFile]:
    """Of a folder, a zip or one file."""
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"{path}: no such file or folder")
    if holds_files(path):
        return list_files(path)
    return [StoredFile(path.name, str(path.absolute()))]
