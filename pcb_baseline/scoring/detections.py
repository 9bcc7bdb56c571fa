"""A detector's boxes as a file has them, before they meet a dataset."""

from dataclasses import dataclass

import numpy as np

from pcb_precision.table import Column

PhotoName = int | str  # an image id, or a file's path or stem


@dataclass(frozen=True)
class Detections:
    photos: list[PhotoName]  # all that the file names, with boxes or without
    photo: np.ndarray  # each box's place among them
    classes: Column  # ids as int, and names as str
    boxes: np.ndarray  # N x 4
    scores: np.ndarray
    form: str  # what the four numbers are: a key of AS_XYWH
    in_fractions: bool = False  # of the photo's width and height
    first_id: int = 0  # of the first class
    not_inspected: int = 0
