"""How reference-1.zip was made, while references had format 1: `python make_reference_1.py OUT.zip`."""

import shutil
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from pcb_baseline import Inspector
from pcb_boards.images import read_image
from pcb_boards.synthetic import good_photo


def board(shot):
    """A corner of a board, with specks enough that its reference compares patches too."""
    pixels = read_image(good_photo(shot=shot))[100:300, 100:380].copy()
    for x, y in np.random.default_rng(shot).integers(20, 180, (5, 2)).tolist():
        cv2.circle(pixels, (x, y), 3, (255, 0, 255), -1)
    return pixels


with tempfile.TemporaryDirectory() as folder:
    Inspector.learn([board(shot) for shot in range(1, 5)]).save(Path(folder, "reference"))
    Image.fromarray(board(5)).save(Path(folder, "good.jpg"), quality=95)
    Image.fromarray(cv2.rectangle(board(5), (200, 80), (240, 120), (230, 230, 230), -1)).save(Path(folder, "bad.jpg"))
    shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", folder)
