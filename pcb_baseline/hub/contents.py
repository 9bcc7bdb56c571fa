"""Which files of a folder go to the Hub. Only known names do, so whatever else lies there stays at home."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from pcb_baseline.hub.model_card import names_hub_datasets, outside_model_card
from pcb_baseline.hub.secrets import find_secret
from pcb_baseline.hub.space import static_space
from pcb_baseline.runtime.model_folders import find_model
from pcb_boards.parquet.reader import INDEX, is_built, open_built
from pcb_boards.storage.outputs import MANIFEST

METRIC_NAME = "pcb_precision"
_SENT = {
    "dataset": rf"{re.escape(INDEX)}|(paper|unseen-boards-\d|shifted|boards|templates)"
    r"/[a-z]+-\d[\d\-of]*\.parquet",
    "model": r"(config|preprocessor_config|training|model\.safetensors\.index)\.json|model(-\d+-of-\d+)?\.safetensors"
    r"|(model|second_look)\.onnx|\.eval_results/[^/]+\.yaml",
    "space": r"\w+\.py|requirements\.txt|index\.html",
}
_NUMBERS_ONLY = (".parquet", ".safetensors")
# Some releases of transformers note in config.json where a model was loaded from.
_LOADED_FROM = re.compile(rb'("_?name_or_path":\s*)"(?![\w-]+/[\w.-]+")(?:[^"\\]|\\.)+"')


@dataclass(frozen=True)
class Contents:
    repo_type: str
    files: dict[str, Path | bytes]  # by their path in the repo
    left_out: list[str]
    space_sdk: str | None

    @property
    def landmark(self) -> str:
        """A file that any earlier upload of this kind has too."""
        return next(name for name in (INDEX, f"{METRIC_NAME}.py", "training.json", "config.json") if name in self.files)

    def replaces(self, name: str) -> bool:
        """Whether a file of this name in the repo belongs to an earlier upload, and must not outlive it."""
        return bool(re.fullmatch(_SENT[self.repo_type], name))


def gather(folder: Path, repo_id: str, token: str | None, *, gradio: bool = False) -> Contents:
    """The files to send, with those that the Hub needs and the folder lacks. A token or a local path is an error."""
    folder, repo_type = _identify(folder)
    if repo_type == "space" and repo_id.rpartition("/")[2] != METRIC_NAME:
        raise ValueError(f"evaluate.load would not find the metric in {repo_id}; name the repo OWNER/{METRIC_NAME}")
    if gradio and repo_type != "space":
        raise ValueError(f"--gradio is for the metric, and {folder} is a {repo_type}")
    if repo_type == "dataset":
        _refuse_positions(folder)
    files: dict[str, Path | bytes] = {}
    left_out = set()
    for path in sorted([*folder.glob("*"), *folder.glob("*/*")]):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and re.fullmatch(rf"README\.md|LICENSE|{_SENT[repo_type]}", name) and _hub_takes(path):
            files[name] = path if path.suffix in _NUMBERS_ONLY else _checked(path, folder, token)
        elif name != MANIFEST:
            left_out.add(name)
    if repo_type == "model" and not any(name.endswith(".safetensors") for name in files):
        raise ValueError(f"{folder} has no model.safetensors; save the model with `save_pretrained`")
    if repo_type == "model" and "README.md" not in files:
        files["README.md"] = outside_model_card(folder, repo_id).encode(errors="backslashreplace")
    if repo_type == "space" and not gradio:
        files |= static_space(folder, repo_id)
    folders_sent = {name.partition("/")[0] for name in files if "/" in name}
    shown = [name for name in left_out - folders_sent if "/" not in name or name.partition("/")[0] in folders_sent]
    return Contents(repo_type, files, sorted(shown), {"space": "gradio" if gradio else "static"}.get(repo_type))


def _identify(folder: Path) -> tuple[Path, str]:
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    if is_built(folder):
        return folder, "dataset"
    if (folder / f"{METRIC_NAME}.py").is_file():
        return folder, "space"
    if model := find_model(folder):
        return model, "model"
    raise ValueError(f"{folder} is not a dataset written by `build`, a transformers model, or the {METRIC_NAME} folder")


def _refuse_positions(folder: Path) -> None:
    """The first release built photos in with their metadata."""
    from pcb_boards.sharing import tells_its_position

    samples = sorted(open_built(folder).samples, key=lambda sample: sample.photo)  # as they are stored
    for file in dict.fromkeys(file for sample in samples for file in (sample.image, sample.template) if file):
        if tells_its_position(file):
            raise ValueError(
                f"{folder}: {file.name} has the GPS position at which it was taken; "
                f"`pcb-defects build {shlex.quote(str(folder))} --out NEW` gives the same rows without it"
            )


def _hub_takes(path: Path) -> bool:
    return path.parent.name != ".eval_results" or names_hub_datasets(path)


def _checked(path: Path, folder: Path, token: str | None) -> bytes:
    content = path.read_bytes()
    if path.name.endswith("config.json"):
        content = _LOADED_FROM.sub(rb'\1""', content)
    if secret := find_secret(content, folder, token):
        raise ValueError(f"{path} holds {secret}; take it out, then publish again")
    return content
