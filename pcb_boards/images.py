"""Photos as upright 8-bit RGB arrays."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, WebPImagePlugin

from pcb_boards import jpeg
from pcb_boards.limits import MAX_PIXELS
from pcb_boards.paths import is_image
from pcb_boards.records import ImageFile, LeftOut, digest_of
from pcb_boards.storage.files import StoredFile, files_at, holds_files

if Image.MAX_IMAGE_PIXELS:  # Pillow's own guard is process-wide, and stops short of a 16k scan
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_PNG = b"\x89PNG"
_READERS: dict[bytes, Callable[[io.BytesIO], Image.Image]] = {
    jpeg.MAGIC: JpegImagePlugin.JpegImageFile,
    _PNG: PngImagePlugin.PngImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"II": TiffImagePlugin.TiffImageFile,
    b"MM": TiffImagePlugin.TiffImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
}


class Turn(NamedTuple):
    """How stored pixels become upright: mirror them, then swap the axes."""

    mirror_x: bool = False
    mirror_y: bool = False
    swap: bool = False


_EXIF_TURNS = {
    2: Turn(True, False, False),
    3: Turn(True, True, False),
    4: Turn(False, True, False),
    5: Turn(False, False, True),
    6: Turn(False, True, True),
    7: Turn(True, True, True),
    8: Turn(True, False, True),
}
_UPRIGHT = Turn()


class Header(NamedTuple):
    digest: str
    size: tuple[int, int]  # upright
    turn: Turn


class BadImage(ValueError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.left_out = LeftOut(name, "the photo cannot be read", cause)

    def __str__(self) -> str:
        return f"{self.left_out.name}: {self.left_out.reason} ({self.left_out.detail})"


def read_image(file: ImageFile | str | Path, rows: int | None = None) -> np.ndarray:
    """H x W x 3, RGB, uint8. With `rows`, what lies below that many rows may be left undecoded and off the result."""
    if not isinstance(file, ImageFile):
        file = StoredFile(str(file), str(file))
    try:
        return _decode(file.read_bytes(), rows)
    except Exception as error:  # decoders raise errors of many types
        raise _bad_image(file, error) from error


def read_header(file: ImageFile, *, decode: bool = False) -> Header:
    """Measure a photo and check that it is whole. JPEG and PNG allow that without decoding, unless asked."""
    try:
        data = file.read_bytes()
        if data.startswith(jpeg.MAGIC):
            found = jpeg.layout(data)
            size, turn = _checked(found.size), _turn_in(found.exif)
        else:
            image = _open(data)
            size, turn = image.size, _turn_in(image.info.get("exif"))
            if image.format == "PNG":
                image.verify()
            decode = decode or image.format != "PNG"
        if decode:
            _decode(data, None)
        return Header(digest_of(data), (size[1], size[0]) if turn.swap else size, turn)
    except Exception as error:
        raise _bad_image(file, error) from error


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


def _decode(data: bytes, rows: int | None) -> np.ndarray:
    if data.startswith(jpeg.MAGIC):
        found = jpeg.layout(data)
        _checked(found.size)
        turn = _turn_in(found.exif)
        pixels = jpeg.decode(data, found, rows if turn is _UPRIGHT else None)
        if pixels is not None:
            return _upright(pixels, turn)
    elif _is_plain_png(data) and (pixels := _decode_plain_png(data)) is not None:
        return pixels
    image = _open(data)
    turn = _turn_in(image.info.get("exif"))  # a TIFF has none here: Pillow turns it itself
    return _upright(_eight_bit_rgb(image), turn)


def _is_plain_png(data: bytes) -> bool:
    """Whole, 8 bits deep and without metadata, about which OpenCV would print warnings."""
    return data.startswith(_PNG) and data[37:41] == b"IDAT" and data[24] == 8 and data[-8:-4] == b"IEND"


def _decode_plain_png(data: bytes) -> np.ndarray | None:
    import cv2

    _checked((int.from_bytes(data[16:20]), int.from_bytes(data[20:24])))
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)


def _open(data: bytes) -> Image.Image:
    for magic, reader in _READERS.items():
        if data.startswith(magic):
            image = reader(io.BytesIO(data))
            _checked(image.size)
            return image
    raise ValueError("not a JPEG, PNG, BMP, TIFF or WebP image" if data else "the file is empty")


def _checked(size: tuple[int, int]) -> tuple[int, int]:
    if not all(size):
        raise ValueError("it has no pixels")
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError(f"{size[0]} x {size[1]} is past the limit of {MAX_PIXELS:,} pixels")
    return size


def _eight_bit_rgb(image: Image.Image) -> np.ndarray:
    if not image.mode.startswith(("I", "F")):
        image.info.pop("transparency", None)
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))
    grey = np.asarray(image)  # deep grey, which Pillow's convert would clip; it scales deep colour itself
    white = 1 if image.mode == "F" else 65535
    if not 0 <= grey.min() <= grey.max() <= white:
        raise ValueError(f"its values are not within 0 to {white}; save it with 8 or 16 bits")
    scaled = np.rint(grey * 255) if image.mode == "F" else grey >> 8
    return np.repeat(scaled.astype(np.uint8)[..., None], 3, axis=2)


def _turn_in(exif: bytes | None) -> Turn:
    if not exif:
        return _UPRIGHT
    tags = Image.Exif()
    try:
        tags.load(exif)
        return _EXIF_TURNS.get(tags.get(ExifTags.Base.Orientation, 1), _UPRIGHT)
    except Exception:  # viewers and labelling tools show a photo with broken metadata as it is stored
        return _UPRIGHT


def _upright(pixels: np.ndarray, turn: Turn) -> np.ndarray:
    if turn is _UPRIGHT:
        return pixels
    import cv2

    if turn.mirror_x or turn.mirror_y:
        pixels = cv2.flip(pixels, -1 if turn.mirror_x and turn.mirror_y else int(turn.mirror_x))
    return cv2.transpose(pixels) if turn.swap else pixels


def _bad_image(file: ImageFile, error: Exception) -> Exception:
    if isinstance(error, MemoryError):  # no fault of the photo, which must not be skipped for it
        return OSError(f"{file.name}: there is not enough memory to read it")
    return BadImage(file.name, getattr(error, "strerror", None) or str(error))
