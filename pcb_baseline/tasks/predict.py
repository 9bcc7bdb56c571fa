"""`predict`: labels for files of ready crops."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from pcb_baseline.classifier.loading import load_classifier
from pcb_baseline.results.delivered import Labelled
from pcb_boards.images import name_images, read_image
from pcb_boards.records import ImageFile


def predict(model: str | Path, paths: str | Path | Iterable[str | Path], *, device: str = "auto") -> list[Labelled]:
    """The `image`, `label` and `confidence` of each crop in these files, folders or zips.

    It always names a defect, even for a crop that shows none.
    """
    named = [pair for path in ([paths] if isinstance(paths, str | Path) else paths) for pair in name_images(Path(path))]
    classifier = load_classifier(model, device)
    chances = classifier.probabilities([file for _, file in named], _read)
    return [
        {"image": name, "label": classifier.labels[best], "confidence": confidence}
        for (name, _), best, confidence in zip(named, chances.argmax(1).tolist(), chances.max(1).tolist(), strict=True)
    ]


def _read(files: Sequence[ImageFile]) -> list[np.ndarray]:
    return [read_image(file) for file in files]
