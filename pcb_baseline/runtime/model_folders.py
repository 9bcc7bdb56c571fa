"""Where a MODEL argument's files are, and what to call it."""

from pathlib import Path

from pcb_boards.errors import first_line
from pcb_boards.records import digest_of

ONNX_NAME = "model.onnx"
_NOT_NEEDED = ["*.h5", "*.msgpack", "*.ot", "*.tflite", "*/*"]  # other frameworks' weights, checkpoints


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
