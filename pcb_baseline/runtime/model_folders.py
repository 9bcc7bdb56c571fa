"""Where a MODEL argument's files are, and what to call it."""

import json
from pathlib import Path
from typing import Any

from pcb_boards.errors import first_line
from pcb_boards.records import digest_of

ONNX_NAME = "model.onnx"
BENCHMARK_MODEL = "model"  # the model's folder inside one that `benchmark` wrote
_NOT_NEEDED = ["*.h5", "*.msgpack", "*.ot", "*.tflite", "*/*"]  # other frameworks' weights, checkpoints


def model_folder(model: str | Path) -> Path | None:
    """The model's folder, downloaded if it is on the Hub. None for an ONNX file."""
    path = Path(model).expanduser()
    if path.is_file():
        return None
    if not path.is_dir():
        path = _download(str(model))
    if folder := find_model(path):
        return folder
    raise ValueError(f"{model} is not a transformers model: it has no config.json")


def find_model(folder: Path) -> Path | None:
    """The folder if it is a model's, or the model's inside it if `benchmark` wrote it."""
    return next((each for each in (folder, folder / BENCHMARK_MODEL) if (each / "config.json").is_file()), None)


def read_config(folder: Path) -> dict[str, Any]:
    """transformers' config.json."""
    try:
        return dict(json.loads((folder / "config.json").read_bytes()))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{folder / 'config.json'} is not a JSON object: {error}") from None


def config_labels(folder: Path) -> list[str]:
    """The classes that config.json names, in transformers' way or in timm's."""
    config = read_config(folder)
    return list(map(str, config.get("label_names") or config.get("id2label", {}).values()))


def is_timm(folder: Path) -> bool:
    return "pretrained_cfg" in read_config(folder)


def has_processor(folder: Path) -> bool:
    """timm keeps its preprocessing in config.json."""
    return (folder / "preprocessor_config.json").is_file() or is_timm(folder)


def model_name(model: str | Path) -> str:
    """A name for results and cards, which must not give away a local path."""
    path = Path(model).expanduser()
    return path.resolve().name if path.exists() else str(model)


def model_digest(folder: Path) -> str:
    """Changes with the weights, the classes or the preprocessing."""
    files = [*sorted(folder.glob("model*.safetensors")), folder / "config.json", folder / "preprocessor_config.json"]
    return digest_of("".join(digest_of(file.read_bytes()) for file in files if file.exists()).encode())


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
