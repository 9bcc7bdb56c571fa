"""Datasets as plain values, to compare."""

import numpy as np


def rows_of(dataset):
    """{split: rows} of a DatasetDict or its streaming kind, with each image as its mode, size and pixels."""
    return {
        str(split): [row | {"image": (row["image"].mode, row["image"].size, row["image"].tobytes())} for row in rows]
        for split, rows in dataset.items()
    }


def pixels_of(rows):
    return np.stack([np.asarray(row["image"]) for row in rows])
