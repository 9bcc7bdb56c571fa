"""A MODEL argument as something that classifies crops. Models trained here run in onnxruntime, without torch."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pcb_boards.errors import first_line
from pcb_boards.records import digest_of
from pcb_boards.workers import map_photos

from .preprocessing import Preprocessing

ONNX_NAME = "model.onnx"
METADATA_KEY = "pcb-defects"
BATCH_SIZE = 32
_NOT_NEEDED = ["*.h5", "*.msgpack", "*.ot", "*.tflite", "*/*"]  # other frameworks' weights, checkpoints


@dataclass(frozen=True)
class Classifier:
    labels: list[str]
    logits: Callable[[Sequence[np.ndarray]], np.ndarray]  # one batch of RGB pictures of any size to N x C
    uses_all_cores: bool = False  # if not, batches run side by side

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


def load_classifier(model: str | Path) -> Classifier:
    """Open a transformers image classifier (a folder or a Hub id), or a file written by `export`."""
    folder = model_folder(model)
    if folder is None:
        return onnx_classifier(*open_onnx(Path(model).expanduser()))
    if exported := current_export(folder):
        return onnx_classifier(*exported)
    from .networks import torch_classifier

    return torch_classifier(folder)


def model_folder(model: str | Path) -> Path | None:
    """The model's folder, downloaded if it is on the Hub. None for an ONNX file."""
    path = Path(model).expanduser()
    if path.is_file():
        return None
    if not path.is_dir():
        path = _download(str(model))
    for folder in (path, path / "model"):  # the second is in a folder written by `benchmark`
        if (folder / "config.json").is_file():
            return folder
    raise ValueError(f"{model} is not a transformers model: it has no config.json")


def model_name(model: str | Path) -> str:
    """A name for results and cards, which must not give away a local path."""
    path = Path(model).expanduser()
    return path.resolve().name if path.exists() else str(model)


def model_digest(folder: Path) -> str:
    """Changes with the weights, the classes or the preprocessing."""
    files = [*sorted(folder.glob("model*.safetensors")), folder / "config.json", folder / "preprocessor_config.json"]
    return digest_of("".join(digest_of(file.read_bytes()) for file in files if file.exists()).encode())


def current_export(folder: Path) -> tuple[Any, dict[str, Any]] | None:
    """The folder's ONNX copy, unless the model has been changed since it was made."""
    if not (folder / ONNX_NAME).is_file():
        return None
    try:
        session, metadata = open_onnx(folder / ONNX_NAME)
    except ValueError:  # another tool's export
        return None
    return (session, metadata) if metadata["model_digest"] == model_digest(folder) else None


def open_onnx(file: Path | bytes) -> tuple[Any, dict[str, Any]]:
    """A one-thread session, and what `export` stored with it."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        return session, json.loads(session.get_modelmeta().custom_metadata_map[METADATA_KEY])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise ValueError(f"{file!s:.200} is not an ONNX file written by `pcb-defects export`") from error


def onnx_classifier(session: Any, metadata: dict[str, Any]) -> Classifier:
    resize = Preprocessing(**metadata["preprocessing"]).resize

    def logits(pictures: Sequence[np.ndarray]) -> np.ndarray:
        return session.run(None, {"pixels": np.stack([resize(picture) for picture in pictures])})[0]

    return Classifier(metadata["labels"], logits)


def _download(repo_id: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(repo_id, ignore_patterns=[*_NOT_NEEDED, "*.bin"]))
        if not any(folder.glob("*.safetensors")):
            snapshot_download(repo_id, ignore_patterns=_NOT_NEEDED)
    except Exception as error:  # the Hub client passes its HTTP library's errors on
        cause = first_line(error)
        raise ValueError(f"{repo_id} is not a local model, and the Hub did not give it: {cause}") from error
    return folder
