"""Photo files as upright 8-bit RGB arrays."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcb_boards.decoding import (
    is_eight_bit,
    jpeg_pixels,
    jpeg_rows,
    open_picture,
    page_numbers,
    plain_jpeg_size,
    stored_pixels,
    suits_libjpeg,
)
from pcb_boards.paths import is_image
from pcb_boards.pixels import UPRIGHT, Turn, as_rgb, depth_of, turn_of, upright
from pcb_boards.records import ImageFile, LeftOut, digest_of
from pcb_boards.storage.files import StoredFile, files_at, holds_files

__all__ = ["BadImage", "as_rgb", "find_images", "name_images", "page_count", "read_header", "read_image", "read_pages"]

_START_OF_SCAN = b"\xff\xda"


class Header(NamedTuple):
    digest: str
    size: tuple[int, int]  # upright
    turn: Turn
    bits: int | None = None  # of 16-bit pixels: the least camera depth that holds them
    pages: int = 1
    pixel_digest: str = ""  # the same for a JPEG whose metadata was edited


class BadImage(ValueError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.left_out = LeftOut(name, "the photo cannot be read", cause)

    def __str__(self) -> str:
        return f"{self.left_out.name}: {self.left_out.reason} ({self.left_out.detail})"


def read_image(file: ImageFile | str | Path, *, rows: Sequence[tuple[int, int]] | None = None) -> np.ndarray:
    """H x W x 3, RGB, uint8. Of a file with several pages, the first.

    With `rows`, it is quicker, but may be right only in those spans of rows, and only until this thread asks so again.
    """
    with _reading(file) as (file, data):
        if (size := plain_jpeg_size(data)) and (pixels := jpeg_pixels(size, data)) is not None:
            return pixels
        image = open_picture(data)
        turn = turn_of(image)
        in_part = (
            jpeg_rows(image, data, rows) if rows is not None and turn == UPRIGHT and suits_libjpeg(image) else None
        )
        return upright(as_rgb(stored_pixels(image, data), file.bits), turn) if in_part is None else in_part


def read_thumbnail(file: ImageFile, side: int) -> np.ndarray:
    """`read_image`, stretched or shrunk to side x side. Damage is noticed just as well, in less time."""
    import cv2

    with _reading(file) as (file, data):
        image = None if (size := plain_jpeg_size(data)) else open_picture(data)
        turn, (width, height) = (turn_of(image), image.size) if image else (UPRIGHT, size or (0, 0))
        reduction = next((factor for factor in (8, 4, 2) if min(width, height) >= 2 * factor * side), 1)
        pixels = jpeg_pixels((width, height), data, reduction) if not image or suits_libjpeg(image) else None
        if pixels is None:
            pixels, reduction = as_rgb(stored_pixels(image or open_picture(data), data), file.bits), 1
            height, width = pixels.shape[:2]
        # By factors, since a reduced picture's last row and column are only partly inside the photo.
        across, down = side * reduction / width, side * reduction / height
        filter_ = cv2.INTER_AREA if min(across, down) < 0.5 else cv2.INTER_LINEAR
        return upright(cv2.resize(pixels, None, fx=across, fy=down, interpolation=filter_)[:side, :side], turn)


def check_image(file: ImageFile) -> None:
    """Raise what `read_image` would."""
    read_thumbnail(file, 1)


def read_pages(file: ImageFile | str | Path) -> Iterator[np.ndarray]:
    """Every page of a TIFF, GIF or the like, as `read_image` gives one, all on one scale. A thumbnail is no page."""
    with _reading(file) as (file, data):
        image = open_picture(data)
        pages, turn, bits = page_numbers(image), turn_of(image), file.bits
        if not bits and len(pages) > 1 and not is_eight_bit(image, data):
            bits = max(depth_of(stored_pixels(image, data, page)) or 8 for page in pages)
        for page in pages:
            yield upright(as_rgb(stored_pixels(image, data, page), bits), turn)


def page_count(file: ImageFile | str | Path) -> int:
    with _reading(file) as (_, data):
        return len(page_numbers(open_picture(data)))


def read_header(file: ImageFile, *, decode: bool = False) -> Header:
    """Measure a photo and check that it is whole. JPEG and 8-bit PNG allow that without decoding, unless asked."""
    with _reading(file) as (_, data):
        if not decode and (size := plain_jpeg_size(data)):
            scan = data.find(_START_OF_SCAN) + 2
            scan_at = scan + int.from_bytes(data[scan : scan + 2])
            return Header(digest_of(data), size, UPRIGHT, pixel_digest=_scan_digest(data, scan_at, size, UPRIGHT))
        image = open_picture(data)
        (width, height), turn, bits = image.size, turn_of(image), None
        scan_at = image.fp.tell() if image.fp and image.format == "JPEG" else 0
        pages = len(page_numbers(image))
        if decode or image.format not in ("JPEG", "PNG") or not is_eight_bit(image, data):
            pixels = stored_pixels(image, data)
            bits = depth_of(pixels)
            as_rgb(pixels)
        elif image.format == "PNG":
            image.verify()
        size, digest = (height, width) if turn.swap else (width, height), digest_of(data)
        pixel_digest = _scan_digest(data, scan_at, size, turn) if scan_at else digest
        return Header(digest, size, turn, bits, pages, pixel_digest)


def find_images(path: str | Path) -> Sequence[StoredFile]:
    """The images of a file, folder or zip, sorted by their relative names."""
    files = files_at(path)
    return [file for file in files if is_image(file.name)] if holds_files(Path(path)) else files


def name_images(path: Path) -> list[tuple[str, StoredFile]]:
    """The images of a file, folder or zip, each with the path that its user knows it by."""
    found = find_images(path)
    if not found:
        raise ValueError(f"{path} holds no photo")
    return [(f"{path}/{file.name}" if holds_files(path) else str(path), file) for file in found]


def _scan_digest(jpeg: bytes, scan_at: int, size: tuple[int, int], turn: Turn) -> str:
    return f"{digest_of(memoryview(jpeg)[scan_at:])} {size} {turn}"


@contextmanager
def _reading(file: ImageFile | str | Path) -> Iterator[tuple[ImageFile, bytes]]:
    """Yield the file and its bytes. Whatever goes wrong with them becomes a BadImage."""
    if not isinstance(file, ImageFile):
        file = StoredFile(str(file), str(file))
    try:
        yield file, file.read_bytes()
    except MemoryError as error:  # no fault of the photo, which must not be skipped for it
        raise OSError(f"{file.name}: there is not enough memory to read it") from error
    except Exception as error:  # decoders raise errors of many types
        raise BadImage(file.name, getattr(error, "strerror", None) or str(error)) from error
