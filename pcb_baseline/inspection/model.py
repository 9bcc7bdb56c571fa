"""A trained model, as far as the inspection uses it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pcb_baseline.inspection.refiner import Refiner
from pcb_baseline.inspection.template import Template
from pcb_baseline.runtime.classifying import Classifier
from pcb_baseline.runtime.tones import are_familiar, tones_of
from pcb_precision import canonical_name

_FAMILIAR_WITHIN = 28  # grey levels, in each channel of a crop's two tones


@dataclass(frozen=True)
class Model:
    classifier: Classifier
    refiner: Refiner | None = None
    tones: list[Any] | None = None  # of the crops that it was trained on, if it records them
    location: Path | None = None

    @property
    def classes(self) -> list[str]:
        return [canonical_name(label) for label in self.classifier.labels]

    def knows(self, template: Template, crop: np.ndarray) -> bool:
        """Whether it was trained on such boards. On others, a classifier is as sure as it is wrong."""
        if self.refiner and not self.refiner.knows(template):
            return False
        if self.tones and not template.is_scan:
            return are_familiar(tones_of(crop), self.tones, _FAMILIAR_WITHIN)
        if self.tones:  # a crop of a scan may be nearly all of one tone
            return are_familiar(np.array([[0] * 3, [255] * 3]), self.tones, 2 * _FAMILIAR_WITHIN)
        return self.refiner is not None
