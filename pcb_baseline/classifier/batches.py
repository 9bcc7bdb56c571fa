"""Crops as `Trainer` reads them: a whole batch at a time."""

import copy
from collections import Counter
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch

from pcb_baseline.classifier.augmentation import SURROUNDINGS_SIZE, random_crops
from pcb_baseline.results.classified import Cue
from pcb_baseline.results.data_split import CropSplit
from pcb_baseline.runtime.preprocessing import Preprocessing
from pcb_boards.crop_sets import CropRow, store_crops
from pcb_boards.crop_store import CropStore
from pcb_boards.crops import CROP_SIZE, SURROUNDINGS

Batch = dict[str, torch.Tensor]
_MOST_REPEATS = 10
_FEW_DEFECTS = 500  # fewer are distorted into more shapes; with more, that only slows the learning


class TrainingCrops(torch.utils.data.Dataset):
    """An epoch shows each defect once, cut afresh. Rare classes come more often, as AP_c weighs all alike."""

    def __init__(self, rows: Sequence[CropRow], classes: Sequence[str], inputs: Preprocessing) -> None:
        self.defects = defects = [row for row in rows if row.offset == (0, 0)]
        self._surroundings = store_crops(defects, box_scale=SURROUNDINGS, size=SURROUNDINGS_SIZE)
        self._inputs = inputs
        self.cues: Sequence[Cue] = ()
        self._labels = torch.tensor([classes.index(row.label) for row in defects])
        boxes = np.array([row.box for row in defects], np.float32)
        self._offsets = max(abs(shift) for row in rows for shift in row.offset) / (boxes[:, 2:] - boxes[:, :2])
        counts = Counter(row.label for row in defects)
        repeats = {label: min(round(max(counts.values()) / count), _MOST_REPEATS) for label, count in counts.items()}
        self._epoch = np.repeat(np.arange(len(defects)), [repeats[row.label] for row in defects])

    def keeping(self, cues: Sequence[Cue]) -> Self:
        view = copy.copy(self)
        view.cues = cues
        return view

    def exact_crops(self) -> CropStore:
        return self._surroundings.centres(CROP_SIZE)

    def __len__(self) -> int:
        return len(self._epoch)

    def __getitems__(self, places: list[int]) -> Batch:
        chosen = self._epoch[places]
        surroundings = [self._surroundings[defect] for defect in chosen]
        crops = random_crops(surroundings, self._offsets[chosen], self.cues, distort=len(self.defects) < _FEW_DEFECTS)
        if self._inputs.size != crops.shape[-1]:
            crops = torch.nn.functional.interpolate(crops, self._inputs.size, mode="bilinear", antialias=True)
        return {"pixel_values": self._inputs.normalize(crops), "labels": self._labels[chosen]}


class FixedCrops(torch.utils.data.Dataset):
    """A split's crops as they are."""

    def __init__(self, split: CropSplit, inputs: Preprocessing) -> None:
        self._crops, self._inputs = split.crops, inputs
        self.labels = torch.tensor([split.source.classes.index(row.label) for row in split.rows])

    def __len__(self) -> int:
        return len(self.labels)

    def __getitems__(self, places: list[int]) -> Batch:
        crops = torch.from_numpy(np.stack([self._inputs.resize(self._crops[place]) for place in places]))
        pixel_values = self._inputs.normalize(crops.permute(0, 3, 1, 2).float())
        return {"pixel_values": pixel_values, "labels": self.labels[places]}
