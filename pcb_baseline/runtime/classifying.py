"""Anything that turns crops into probabilities, in batches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np

from pcb_baseline.runtime.preprocessing import Preprocessing
from pcb_boards.workers import map_photos

BATCH_SIZE = 32


class ClassifierMetadata(TypedDict):
    """What `export` stores in a classifier's ONNX file."""

    format_version: int
    labels: list[str]
    preprocessing: Mapping[str, Any]  # the fields of Preprocessing
    model_digest: str
    record: Mapping[str, object] | None
    tones: NotRequired[list[Any] | None]  # of the boards that the user says it knows, in place of the record's


@dataclass(frozen=True)
class Classifier:
    labels: list[str]
    logits: Callable[[Sequence[np.ndarray]], np.ndarray]  # one batch of RGB pictures of any size to N x C
    uses_all_cores: bool = False  # if not, batches run side by side
    tones: list[Any] | None = None  # from its metadata

    def probabilities(self, crops: Any, read: Callable[[Any], list[np.ndarray]] = list) -> np.ndarray:
        """N x C for N pictures. `read` turns a slice of `crops` into pixels, so that files are read as they are due."""

        def classify(start: int) -> np.ndarray:
            return self.logits(read(crops[start : start + BATCH_SIZE]))

        starts = range(0, len(crops), BATCH_SIZE)
        batches: Any
        if self.uses_all_cores:
            from tqdm import tqdm

            batches = map(classify, tqdm(starts, "Classifying", unit=" batches", leave=False, delay=1, disable=None))
        else:
            batches = map_photos(classify, starts)
        logits = np.concatenate([np.empty((0, len(self.labels))), *batches])
        if not np.isfinite(logits).all():
            raise ValueError("the model's output is not a number; its weights are damaged")
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def onnx_classifier(session: Any, metadata: ClassifierMetadata) -> Classifier:
    resize = Preprocessing(**metadata["preprocessing"]).resize

    def logits(pictures: Sequence[np.ndarray]) -> np.ndarray:
        return session.run(None, {"pixels": np.stack([resize(picture) for picture in pictures])})[0]

    return Classifier(metadata["labels"], logits, tones=metadata.get("tones"))
