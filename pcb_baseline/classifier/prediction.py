"""Labels for files of ready crops."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pcb_boards.images import find_images, read_image
from pcb_boards.records import ImageFile

from .loading import load_classifier


def predict(model: str | Path, paths: str | Path | Iterable[str | Path]) -> list[dict[str, Any]]:
    """The `image`, `label` and `confidence` of each crop in these files, folders or zips.

    It always names a defect, even for a crop that shows none.
    """
    names: list[str] = []
    files: list[ImageFile] = []
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        found = find_images(path)
        if not found:
            raise ValueError(f"{path} is no image and holds none")
        is_one_image = found[0].name == path.name and not path.is_dir()
        names += [str(path)] if is_one_image else [f"{path}/{file.name}" for file in found]
        files += found
    classifier = load_classifier(model)
    chances = classifier.probabilities(files, _read)
    return [
        {"image": name, "label": classifier.labels[best], "confidence": confidence}
        for name, best, confidence in zip(names, chances.argmax(1).tolist(), chances.max(1).tolist(), strict=True)
    ]


def _read(files: Sequence[ImageFile]) -> list[np.ndarray]:
    return [read_image(file) for file in files]
