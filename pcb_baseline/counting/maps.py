"""Score maps and masks, read from files with the values that were saved in them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from pcb_boards.limits import MAX_PIXELS
from pcb_boards.paths import is_image
from pcb_boards.storage.files import StoredFile, files_at

Size = tuple[int, int]  # width, height

_NPY = ".npy"
_MAP_SUFFIXES = (_NPY, ".png", ".tif", ".tiff")


def holds_pixels(file: StoredFile) -> bool:
    return is_image(file.name) or file.name.lower().endswith(_NPY)


def find_maps(scores: str | Path) -> list[StoredFile]:
    maps = list(filter(holds_pixels, files_at(scores)))
    if other := next((file for file in maps if not file.name.lower().endswith(_MAP_SUFFIXES)), None):
        raise ValueError(f"{other.name}: a score map must be npy, PNG or TIFF; name a folder that holds only those")
    if not maps:
        raise ValueError(f"{scores}: no score maps (npy, PNG or TIFF) there")
    return maps


def read_map(file: StoredFile) -> np.ndarray:
    """Planes x H x W. Images of 8 or 16 bits are read as 0..1; all other values stay as they are."""
    with _naming(file):
        planes = _read_npy(file) if file.name.lower().endswith(_NPY) else _read_score_image(file.read_bytes())
        if planes.ndim not in (2, 3) or not planes.size or planes.dtype.kind not in "biuf":
            raise ValueError(f"a score map is H x W or C x H x W numbers, but this is {planes.shape} of {planes.dtype}")
        if planes.ndim == 3 and planes.shape[2] < min(planes.shape[:2]):
            raise ValueError(f"its shape {planes.shape} is that of a colour heat map; scores are H x W or C x H x W")
        return planes.reshape(-1, *planes.shape[-2:])


def read_mask(file: StoredFile) -> np.ndarray:
    with _naming(file):
        mask = _read_npy(file) if file.name.lower().endswith(_NPY) else _read_mask_image(file.read_bytes())
        if mask.ndim != 2 or not mask.size:
            raise ValueError(f"a mask is H x W, but this is {mask.shape}")
        return mask


def resize(planes: np.ndarray, size: Size) -> np.ndarray:
    """Growing repeats the nearest score and shrinking keeps the highest: blending would lower a narrow peak."""
    for axis, new in zip((2, 1), size, strict=True):
        old = planes.shape[axis]
        if new > old:
            planes = planes.take((2 * np.arange(new) + 1) * old // (2 * new), axis=axis)
        elif new < old:
            planes = np.maximum.reduceat(planes, np.arange(new) * old // new, axis=axis)
    return planes


@contextmanager
def _naming(file: StoredFile) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise ValueError(f"{file.name}: not an image, or a damaged one") from None
    except Exception as error:  # decoders raise errors of many types
        raise ValueError(f"{file.name}: {getattr(error, 'strerror', None) or error}") from error


def _read_npy(file: StoredFile) -> np.ndarray:
    try:
        if file.member:
            array = np.lib.format.read_array(io.BytesIO(file.read_bytes()))
        else:
            array = np.lib.format.open_memmap(file.path, "r")
    except ValueError as error:
        raise ValueError(f"not a whole npy file of numbers ({error})") from None
    _check_size(array.size)
    # Models leave axes of length 1 for the batch and the channel.
    while array.ndim > 2 and 1 in (array.shape[0], array.shape[-1]):
        array = array[0] if array.shape[0] == 1 else array[..., 0]
    return array


def _read_score_image(data: bytes) -> np.ndarray:
    # OpenCV, since Pillow reads neither 64-bit floats nor all 16 bits of grey that was saved as colour.
    import cv2

    with suppress(UnidentifiedImageError), Image.open(io.BytesIO(data)) as header:
        _check_size(header.width * header.height * getattr(header, "n_frames", 1))
    pages = cv2.imdecodemulti(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)[1] if data else []
    if not pages:
        raise UnidentifiedImageError
    refusal = "it is a colour heat map, which no longer holds the scores; save them as npy or as a grey image"
    planes = np.stack([_grey(page, refusal) for page in pages])
    return planes / np.float32(np.iinfo(planes.dtype).max) if planes.dtype in (np.uint8, np.uint16) else planes


def _read_mask_image(data: bytes) -> np.ndarray:
    with Image.open(io.BytesIO(data)) as image:
        _check_size(image.width * image.height)
        if getattr(image, "n_frames", 1) > 1:
            raise ValueError("a mask has one page, with k for class k")
        pixels = np.asarray(image.convert("RGB") if _is_white_first(image) else image)
        mask = _grey(pixels, "it is in colour; a mask is grey (0 and 1, 0 and 255, or class ids) or has a palette")
        # Small values would pass for class ids.
        if image.format == "JPEG" and ((mask > 0) & (mask < 255)).any():
            raise ValueError(f"JPEG has blurred this mask into {len(np.unique(mask))} values; save it as PNG")
    # Pillow's booleans are 0 and 255 underneath.
    return mask.view(np.uint8) if mask.dtype == bool else mask


def _is_white_first(image: Image.Image) -> bool:
    """Tools that shrink a PNG give black and white a palette in either order, and the indices are then no class ids."""
    if image.mode != "P" or not (palette := image.getpalette()):
        return False
    colours = np.reshape(palette, (-1, 3))
    used = colours[np.flatnonzero(image.histogram()).clip(max=len(colours) - 1)]
    return bool(colours[0].any() and sorted(used.tolist()) == [[0, 0, 0], [255, 255, 255]])


def _grey(pixels: np.ndarray, refusal: str) -> np.ndarray:
    if pixels.ndim == 2:
        return pixels
    grey, channels = pixels[..., 0], pixels.shape[2]
    if channels >= 3 and not all(np.array_equal(grey, pixels[..., other], equal_nan=True) for other in (1, 2)):
        raise ValueError(refusal)
    if channels in (2, 4) and (alpha := pixels[..., -1]).min() != alpha.max() and ((alpha > 0) != (grey > 0)).any():
        raise ValueError("it is drawn in its transparency; save it as a plain grey image")
    return grey


def _check_size(values: int) -> None:
    if values > MAX_PIXELS:
        raise ValueError(f"its {values:,} values are past the limit of {MAX_PIXELS:,}")
