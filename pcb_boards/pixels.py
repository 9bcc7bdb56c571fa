"""Pictures in memory, of any depth and orientation, as upright 8-bit RGB arrays."""

from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

CAMERA_DEPTHS = (8, 10, 12, 14, 16)


class Turn(NamedTuple):
    """How stored pixels become upright: mirror them, then swap the axes."""

    mirror_x: bool = False
    mirror_y: bool = False
    swap: bool = False


UPRIGHT = Turn()
_EXIF_TURNS = {
    2: Turn(True, False, False),
    3: Turn(True, True, False),
    4: Turn(False, True, False),
    5: Turn(False, False, True),
    6: Turn(False, True, True),
    7: Turn(True, True, True),
    8: Turn(True, False, True),
}


def as_rgb(image: Image.Image | np.ndarray, bits: int | None = None) -> np.ndarray:
    """H x W x 3, RGB, uint8, from a PIL image or an array: grey, RGB or RGBA; uint8, uint16, bool or float in 0..1.

    `bits` is the camera's depth in 16-bit pixels. By default it is the least that holds the brightest value.
    """
    if isinstance(image, Image.Image):
        pixels = array_of(image)  # loading a TIFF turns it, so its orientation is asked afterwards
        return upright(as_rgb(pixels, bits), turn_of(image))
    if not isinstance(image, np.ndarray):
        raise ValueError(f"a picture is a PIL image or a NumPy array, not {type(image).__name__}")
    pixels = image[..., None] if image.ndim == 2 else image
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not pixels.size:
        raise ValueError(f"a picture is height x width, with 1, 3 or 4 channels last; this array is {image.shape}")
    pixels = _eight_bit(pixels[..., :3], bits)
    return np.repeat(pixels, 3, axis=2) if pixels.shape[2] == 1 else np.ascontiguousarray(pixels)


def depth_of(pixels: np.ndarray) -> int | None:
    """The least camera depth that holds the values of 16-bit pixels; None for any other type."""
    if not _is_16_bit(pixels):
        return None
    used = int(pixels.max()).bit_length()
    return next(bits for bits in CAMERA_DEPTHS if bits >= used)


def array_of(image: Image.Image) -> np.ndarray:
    """The pixels as stored: RGB, or deep grey, which Pillow's convert would clip."""
    if image.mode == "I":
        grey = np.asarray(image)
        if not 0 <= grey.min() <= grey.max() <= 65535:
            raise ValueError("its values are not within 0 to 65535; save it with 8 or 16 bits")
        return grey.astype(np.uint16)
    if image.mode.startswith(("I;", "F", "RGB")):
        return np.array(image)
    return np.array(image.convert("RGBA" if "transparency" in image.info else "RGB"))


def turn_of(image: Image.Image) -> Turn:
    """What the EXIF data asks for. Viewers and labelling tools show a photo with broken metadata as it is stored."""
    if not image.info.get("exif"):  # a TIFF has none here: its decoder turns it
        return UPRIGHT
    tags = Image.Exif()
    try:
        tags.load(image.info["exif"])
        return _EXIF_TURNS.get(tags.get(ExifTags.Base.Orientation, 1), UPRIGHT)
    except Exception:
        return UPRIGHT


def upright(pixels: np.ndarray, turn: Turn) -> np.ndarray:
    if turn == UPRIGHT:
        return pixels
    import cv2

    if turn.mirror_x or turn.mirror_y:
        pixels = cv2.flip(pixels, -1 if turn.mirror_x and turn.mirror_y else int(turn.mirror_x))
    return cv2.transpose(pixels) if turn.swap else pixels


def _is_16_bit(pixels: np.ndarray) -> bool:
    return pixels.dtype.kind == "u" and pixels.dtype.itemsize == 2


def _eight_bit(pixels: np.ndarray, bits: int | None) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    if _is_16_bit(pixels):
        return np.minimum(pixels >> ((bits or depth_of(pixels) or 16) - 8), 255).astype(np.uint8)
    if pixels.dtype.kind not in "bf":
        raise ValueError(f"a picture's values are uint8, uint16, bool or floats from 0 to 1, not {pixels.dtype}")
    if not 0 <= pixels.min() <= pixels.max() <= 1:
        raise ValueError("its values are not within 0 to 1, as floats must be; scale them, or use 8 or 16 bits")
    return np.rint(pixels * np.float32(255)).astype(np.uint8)
