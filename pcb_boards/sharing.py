"""A photo as it goes into a built dataset or an export: shown alike by every reader, and telling only its pixels."""

from typing import NamedTuple

import numpy as np
from isal import isal_zlib
from PIL import ExifTags

from pcb_boards.decoding import open_picture, plain_jpeg_size
from pcb_boards.images import read_image
from pcb_boards.records import ImageFile

_PNG_START, _PNG_8_BIT_RGB, _PNG_UP_FILTER = b"\x89PNG\r\n\x1a\n", bytes([8, 2, 0, 0, 0]), 2
_PNG_BIT_DEPTH_AT, _PNG_CHUNKS_AT = 24, 8
_PNG_PICTURE_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"gAMA", b"cHRM", b"sRGB", b"iCCP", b"sBIT"}

# After 0xFF, these bytes begin a segment or end the picture. The restart markers between them lie within a scan.
_IS_MARKER = np.isin(np.arange(256), [*range(0xC0, 0xD0), *range(0xD9, 0xFF)])
_END, _SCAN, _JFIF = 0xD9, 0xDA, 0xE0  # metadata is in the segments from JFIF on
_JFIF_FIELDS = slice(4, 16)  # a thumbnail follows
_COLOUR_SEGMENTS = {0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}


class Encoded(NamedTuple):
    data: bytes
    suffix: str


def shareable(file: ImageFile) -> Encoded:
    """An upright 8-bit JPEG or PNG keeps its compressed pixels and loses its metadata. Any other becomes a PNG."""
    data = file.read_bytes()
    match "JPEG" if plain_jpeg_size(data) else _portable_format(data):
        case "JPEG":
            return Encoded(_bare_jpeg(data), ".jpg")
        case "PNG":
            return Encoded(_bare_png(data), ".png")
    return Encoded(as_png(read_image(file)), ".png")


def tells_its_position(file: ImageFile) -> bool:
    """Whether its EXIF or XMP data has a GPS position."""
    if b"GPSLatitude" in (data := file.read_bytes()):
        return True
    if b"Exif" not in data and b"eXIf" not in data:
        return False
    with open_picture(data) as image:
        return ExifTags.GPS.GPSLatitude in image.getexif().get_ifd(ExifTags.IFD.GPSInfo)


def as_png(pixels: np.ndarray) -> bytes:
    """Of 8-bit RGB. With ISA-L's deflate it takes a third of OpenCV's time, and a tenth of Pillow's."""
    height, width, _ = pixels.shape
    rows, lines = pixels.reshape(height, -1), np.full((height, 1 + 3 * width), _PNG_UP_FILTER, np.uint8)
    lines[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    header = b"IHDR" + width.to_bytes(4) + height.to_bytes(4) + _PNG_8_BIT_RGB
    chunks = header, b"IDAT" + isal_zlib.compress(lines.data, 1), b"IEND"
    return _PNG_START + b"".join((len(c) - 4).to_bytes(4) + c + isal_zlib.crc32(c).to_bytes(4) for c in chunks)


def _portable_format(data: bytes) -> str | None:
    with open_picture(data) as image:
        is_8_bit = image.format == "JPEG" or (image.format == "PNG" and data[_PNG_BIT_DEPTH_AT] == 8)
        if not is_8_bit or image.mode not in ("RGB", "L"):
            return None
        return image.format if image.getexif().get(ExifTags.Base.Orientation, 1) == 1 else None


def _bare_jpeg(data: bytes) -> bytes:
    """Without EXIF, XMP, IPTC, comments, thumbnails, or the further pictures and films that phones append."""
    values, view = np.frombuffer(data, np.uint8), memoryview(data)  # a regular expression takes ten times as long
    escapes = np.flatnonzero(values[:-1] == 0xFF)
    parts: list[bytes | memoryview] = [data[:2]]
    at, in_scan = 2, False
    for start in escapes[_IS_MARKER[values[escapes + 1]]].tolist():
        if start < at:
            continue
        if in_scan:
            parts.append(view[at:start])
        if (kind := data[start + 1]) == _END:
            return b"".join([*parts, view[start : start + 2]])
        at, in_scan = start + 2 + int.from_bytes(data[start + 2 : start + 4]), kind == _SCAN
        segment = data[start:at]
        if kind == _JFIF and segment.startswith(b"JFIF\0", 4):
            parts.append(b"\xff\xe0\x00\x10" + segment[_JFIF_FIELDS].ljust(12, b"\0") + b"\0\0")
        elif kind < _JFIF or (kind in _COLOUR_SEGMENTS and segment.startswith(_COLOUR_SEGMENTS[kind], 4)):
            parts.append(segment)
    return b"".join([*parts, data[at:]] if in_scan else parts)


def _bare_png(data: bytes) -> bytes:
    parts, at, kind = [data[:_PNG_CHUNKS_AT]], _PNG_CHUNKS_AT, b""
    while at < len(data) and kind != b"IEND":
        kind, end = data[at + 4 : at + 8], at + 12 + int.from_bytes(data[at : at + 4])
        if kind in _PNG_PICTURE_CHUNKS:
            parts.append(data[at:end])
        at = end
    return b"".join(parts)
