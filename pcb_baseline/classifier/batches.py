"""Crops as `Trainer` reads them: a whole batch at a time."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch

from pcb_boards.crop_sets import CropRow

from .augmentation import random_crops
from .preprocessing import Preprocessing

Batch = dict[str, torch.Tensor]
_MOST_REPEATS = 10


class TrainingCrops(torch.utils.data.Dataset):
    """An epoch shows each defect once, cut afresh. Rare classes come more often, as AP_c weighs all alike."""

    def __init__(
        self, defects: Sequence[CropRow], surroundings: np.ndarray, classes: Sequence[str], inputs: Preprocessing
    ) -> None:
        self._surroundings, self._inputs = surroundings, inputs
        self._labels = torch.tensor([classes.index(row.label) for row in defects])
        boxes = np.array([row.box for row in defects], np.float32)
        self._box_sizes = boxes[:, 2:] - boxes[:, :2]
        counts = Counter(row.label for row in defects)
        repeats = {label: min(round(max(counts.values()) / count), _MOST_REPEATS) for label, count in counts.items()}
        self._epoch = np.repeat(np.arange(len(defects)), [repeats[row.label] for row in defects])

    def __len__(self) -> int:
        return len(self._epoch)

    def __getitems__(self, places: list[int]) -> Batch:
        chosen = self._epoch[places]
        crops = random_crops([self._surroundings[defect] for defect in chosen], self._box_sizes[chosen])
        if self._inputs.size != crops.shape[-1]:
            crops = torch.nn.functional.interpolate(crops, self._inputs.size, mode="bilinear", antialias=True)
        return {"pixel_values": self._inputs.normalize(crops), "labels": self._labels[chosen]}


class FixedCrops(torch.utils.data.Dataset):
    """A split's crops as they are."""

    def __init__(
        self, rows: Sequence[CropRow], crops: np.ndarray, classes: Sequence[str], inputs: Preprocessing
    ) -> None:
        self._crops, self._inputs = crops, inputs
        self._labels = torch.tensor([classes.index(row.label) for row in rows])

    def __len__(self) -> int:
        return len(self._labels)

    def __getitems__(self, places: list[int]) -> Batch:
        crops = torch.from_numpy(np.stack([self._inputs.resize(self._crops[place]) for place in places]))
        pixel_values = self._inputs.normalize(crops.permute(0, 3, 1, 2).float())
        return {"pixel_values": pixel_values, "labels": self._labels[places]}
