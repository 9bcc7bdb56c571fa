"""Encoded pictures to their stored pixels. Pillow reads every header; the fastest faithful decoder does the rest."""

import io
import math
import re
import struct
import threading
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageFile, JpegImagePlugin, TiffImagePlugin

from pcb_boards.jpeg_bands import Band, bands_of
from pcb_boards.limits import MAX_PIXELS
from pcb_boards.pixel_limit import check_size, our_pixel_limit
from pcb_boards.pixels import array_of

_FORMATS = ("PNG", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM", "GIF", "QOI", "PCX", "SGI", "SUN", "DDS", "DIB")
_MAGIC_BYTES = 8
_FORMAT_WITHOUT_MAGIC = "TGA"
_THUMBNAIL_OR_MASK = 0b101  # bits of a TIFF page's NewSubfileType

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_LOST_DATA = re.compile(r"premature end|bad \w+ code|instead of RST|before marker 0xd[0-7]", re.IGNORECASE)
_UNREAD_DATA = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_MOST_PADDING = 64
_SMALL_JPEG, _MOST_KEPT = 1 << 17, 1 << 26  # bytes
_THREAD = threading.local()


@our_pixel_limit()
def open_picture(data: bytes) -> ImageFile.ImageFile:
    """The header."""
    if data.startswith(_JPEG_START):
        stream = io.BytesIO(data)
        image: ImageFile.ImageFile = JpegImagePlugin.JpegImageFile(stream)  # of an MPO, the photo alone
        if data.rfind(_JPEG_END, stream.tell()) < 0:
            raise ValueError("the JPEG is truncated")
    else:
        image = _open_by_magic(data)
    check_size(image.size)
    return image


def plain_jpeg_size(data: bytes) -> tuple[int, int] | None:
    """Of a whole grey or colour JPEG without EXIF data. For a crop, Pillow's header costs more than the pixels."""
    if not data.startswith(_JPEG_START) or not data.endswith(_JPEG_END) or len(data) > _SMALL_JPEG or b"Exif" in data:
        return None
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
    except ValueError, KeyError:
        return None
    return (width, height) if colours in ("Gray", "YCbCr") and width * height <= MAX_PIXELS else None


@our_pixel_limit()
def page_numbers(image: ImageFile.ImageFile) -> list[int]:
    """The frames that are pictures in their own right."""
    frames = range(getattr(image, "n_frames", 1))
    if not isinstance(image, TiffImagePlugin.TiffImageFile) or len(frames) == 1:
        return list(frames)
    pages = []
    for frame in frames:
        image.seek(frame)
        if not image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & _THUMBNAIL_OR_MASK:
            pages.append(frame)
    return pages or [0]


@our_pixel_limit()
def stored_pixels(image: ImageFile.ImageFile, data: bytes, frame: int = 0) -> np.ndarray:
    """One frame in its own depth, grey or RGB(A), not yet turned as its EXIF data asks."""
    if frame != image.tell():
        image.seek(frame)
        check_size(image.size)
    pixels = None
    if suits_libjpeg(image):
        pixels = jpeg_pixels(image.size, data)
    elif _suits_opencv(image, data):
        pixels = _by_opencv(data, frame)
    return array_of(image) if pixels is None else pixels


def suits_libjpeg(image: ImageFile.ImageFile) -> bool:
    return image.format == "JPEG" and image.mode != "CMYK"


def is_eight_bit(image: ImageFile.ImageFile, data: bytes) -> bool:
    """Whether the header alone rules out deeper values."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        return max(image.tag_v2.get(ExifTags.Base.BitsPerSample, (1,))) <= 8
    return data[24] <= 8 if image.format == "PNG" else image.format not in ("PPM", "JPEG2000")


def _open_by_magic(data: bytes) -> ImageFile.ImageFile:
    if len(data) < _MAGIC_BYTES:
        raise ValueError("not a JPEG, PNG or other picture, or one that is cut off" if data else "the file is empty")
    Image.init()
    for name in _FORMATS:
        reader, accepts = Image.OPEN.get(name, (None, None))
        if reader and accepts and accepts(data[:16]) is True:
            return reader(io.BytesIO(data), "")
    try:
        return Image.OPEN[_FORMAT_WITHOUT_MAGIC][0](io.BytesIO(data), "")
    except SyntaxError, IndexError, struct.error:
        raise ValueError("not a JPEG, PNG, BMP, TIFF, WebP or other picture that Pillow reads") from None


def jpeg_pixels(
    size: tuple[int, int], data: bytes, reduction: int = 1, into: np.ndarray | None = None
) -> np.ndarray | None:
    """Reports the damage that Pillow paints grey. None for a rare kind of JPEG, which Pillow may still read.

    A `reduction` of 2, 4 or 8 reads every byte too, but takes as little as half the time.
    """
    width, height = (math.ceil(side / reduction) for side in size)
    pixels = np.empty((height, width, 3), np.uint8) if into is None else into
    try:
        simplejpeg.decode_jpeg(data, min_height=height, min_width=width, buffer=pixels)
    except ValueError as error:
        unread = _UNREAD_DATA.search(str(error))  # said only after the last row is written
        if _LOST_DATA.search(str(error)) or (unread and not _is_padding(data, int(unread[1]))):
            raise
        if not unread:
            return None
    return pixels


def jpeg_rows(image: ImageFile.ImageFile, data: bytes, rows: Sequence[tuple[int, int]]) -> np.ndarray | None:
    """`jpeg_pixels` that are right only in these spans of rows, and only until this thread's next call."""
    assert isinstance(image, JpegImagePlugin.JpegImageFile)
    pixels = scratch_picture(image.size)

    def decodes(band: Band) -> bool:
        how = (1, pixels[band.top : band.top + band.height]) if band.is_wanted else (8, None)
        return jpeg_pixels((image.width, band.height), band.jpeg, *how) is not None

    with suppress(ValueError):  # whether the file is damaged is for the whole of it to say
        if set(map(decodes, bands_of(image, data, rows))) == {True}:
            return pixels
    return jpeg_pixels(image.size, data, into=pixels)


def scratch_picture(size: tuple[int, int]) -> np.ndarray:
    """This thread's own, with whatever it last held. Fresh memory for each photo would cost a tenth of its decoding."""
    count, kept = 3 * size[0] * size[1], getattr(_THREAD, "scratch", ())
    if len(kept) < count:
        kept = np.empty(count, np.uint8)
        _THREAD.scratch = kept if count <= _MOST_KEPT else ()
    return np.asarray(kept)[:count].reshape(size[1], size[0], 3)


def _is_padding(data: bytes, unread: int) -> bool:
    """Cameras pad the end of a frame. Anything else left over means that the decoder lost its place."""
    end = data.rfind(_JPEG_END)
    return unread <= _MOST_PADDING or len(set(data[end - _MOST_PADDING : end])) == 1


def _suits_opencv(image: ImageFile.ImageFile, data: bytes) -> bool:
    if image.mode.startswith("RGB") and not is_eight_bit(image, data):
        return True  # Pillow keeps only the high byte of deep colour
    if image.format == "TIFF":  # for a huge one, Pillow takes several times the memory
        return image.width * image.height > (Image.MAX_IMAGE_PIXELS or MAX_PIXELS)
    # Faster, but it prints warnings about a PNG's metadata and about a missing end.
    return image.format == "PNG" and data[24] == 8 and data[37:41] == b"IDAT" and data[-8:-4] == b"IEND"


def _by_opencv(data: bytes, frame: int) -> np.ndarray | None:
    import cv2

    encoded, flags = np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    if frame:
        done, frames = cv2.imdecodemulti(encoded, flags | cv2.IMREAD_COLOR, range=(frame, frame + 1))
        pixels = frames[0] if done else None
    else:
        pixels = cv2.imdecode(encoded, flags | cv2.IMREAD_COLOR)
    return None if pixels is None else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)
