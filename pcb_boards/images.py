"""Photos as upright 8-bit RGB arrays."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from pcb_boards.files import list_files
from pcb_boards.records import ImageFile

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")


def read_image(file: ImageFile | str | Path) -> np.ndarray:
    """H x W x 3, RGB, uint8."""
    data = file.read_bytes() if isinstance(file, ImageFile) else Path(file).read_bytes()
    return np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"))


def find_images(path: str | Path) -> list[ImageFile]:
    """The images of a file, folder or zip, sorted by name."""
    return [file for file in list_files(Path(path)) if file.name.lower().endswith(SUFFIXES)]
