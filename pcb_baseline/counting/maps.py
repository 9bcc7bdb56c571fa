"""Score maps and npy masks, read from files with the values that were saved in them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from pcb_boards.decoding import open_picture
from pcb_boards.limits import MAX_PIXELS
from pcb_boards.paths import is_image
from pcb_boards.pixel_limit import our_pixel_limit
from pcb_boards.storage.files import StoredFile, files_at
from pcb_precision.planes import is_softmax

Size = tuple[int, int]  # width, height

_NPY = ".npy"
_MAP_SUFFIXES = (_NPY, ".png", ".tif", ".tiff")


def is_npy(name: str) -> bool:
    return name.lower().endswith(_NPY)


def find_maps(scores: str | Path) -> list[StoredFile]:
    maps = [file for file in files_at(scores) if is_image(file.name) or is_npy(file.name)]
    if other := next((file for file in maps if not file.name.lower().endswith(_MAP_SUFFIXES)), None):
        raise ValueError(f"{other.name}: a score map must be npy, PNG or TIFF; name a folder that holds only those")
    if not maps:
        raise ValueError(f"{scores}: no score maps (npy, PNG or TIFF) there")
    return maps


def read_map(file: StoredFile) -> np.ndarray:
    """Planes x H x W. Images of 8 or 16 bits are read as 0..1; all other values stay as they are."""
    with _naming(file):
        planes = _read_npy(file) if is_npy(file.name) else _read_score_image(file.read_bytes())
        if planes.ndim not in (2, 3) or not planes.size or planes.dtype.kind not in "biuf":
            raise ValueError(f"a score map is H x W or C x H x W numbers, but this is {planes.shape} of {planes.dtype}")
        if planes.ndim == 3 and planes.shape[2] < min(planes.shape[:2]):
            if not is_softmax(np.moveaxis(planes, 2, 0)):
                raise ValueError(
                    f"its shape {planes.shape} is that of a colour heat map; scores are H x W or C x H x W"
                )
            planes = np.moveaxis(planes, 2, 0)
        return planes.reshape(-1, *planes.shape[-2:])


def read_npy_mask(file: StoredFile) -> np.ndarray:
    with _naming(file):
        mask = _read_npy(file)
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

    if not data:
        raise ValueError("not an image, but an empty file")
    with our_pixel_limit(), suppress(SyntaxError):  # Pillow's word for a kind of TIFF that it lacks
        header = open_picture(data)
        _check_size(header.width * header.height * getattr(header, "n_frames", 1))
    pages = cv2.imdecodemulti(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)[1]
    if not pages:
        raise ValueError("not an image, or a damaged one")
    planes = np.stack(list(map(_grey, pages)))
    return planes / np.float32(np.iinfo(planes.dtype).max) if planes.dtype in (np.uint8, np.uint16) else planes


def _grey(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 2:
        return pixels
    grey, channels = pixels[..., 0], pixels.shape[2]
    if channels >= 3 and not all(np.array_equal(grey, pixels[..., other], equal_nan=True) for other in (1, 2)):
        raise ValueError("it is a colour heat map, which no longer holds the scores; save them as npy or a grey image")
    if channels in (2, 4) and (alpha := pixels[..., -1]).min() != alpha.max() and ((alpha > 0) != (grey > 0)).any():
        raise ValueError("it is drawn in its transparency; save it as a plain grey image")
    return grey


def _check_size(values: int) -> None:
    if values > MAX_PIXELS:
        raise ValueError(f"its {values:,} values are past the limit of {MAX_PIXELS:,}")
