"""What defines a training run."""

import shlex
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from pcb_baseline.runtime.model_folders import model_name
from pcb_boards.catalog import ENTRIES
from pcb_boards.records import Source, SourceOptions

DEFAULT_MODEL, SCRATCH_MODEL = "default", "scratch"
OWN_MODELS = (DEFAULT_MODEL, SCRATCH_MODEL)


@dataclass(frozen=True)
class Settings:
    config: str = "paper"
    seed: int = 0
    split_seed: int = 0
    model: str = DEFAULT_MODEL
    epochs: int | None = None  # None: as many as fill the recipe's number of steps
    image_size: int | None = None
    inspector: bool = True

    def __post_init__(self) -> None:
        if self.epochs is not None and self.epochs < 1:
            raise ValueError(f"epochs must be at least 1, not {self.epochs}")
        if self.image_size is not None and not 16 <= self.image_size <= 1024:
            raise ValueError(f"the image size must be from 16 to 1024, not {self.image_size}")
        if not 0 <= self.seed < 2**32:
            raise ValueError(f"the seed must be from 0 to {2**32 - 1}, not {self.seed}")
        if self.config == "boards":
            raise ValueError("the config boards has whole photos; a classifier needs paper or unseen-boards")

    @property
    def model_name(self) -> str:
        return self.model if self.model in OWN_MODELS else model_name(self.model)


def choose_model(model: str | Path | None, source: Source) -> str:
    """Synthetic boards are the offline demonstration, so their default needs no download."""
    return str(model or (SCRATCH_MODEL if ENTRIES[source.kind].generated else DEFAULT_MODEL))


def command_line(job: str, source: str | Path, settings: Settings, options: SourceOptions) -> str:
    """The command that repeats a run. Local paths become placeholders, since it goes into a card."""
    words = ["pcb-defects", job, _public(source, "SOURCE"), "--out", "OUT"]
    values = asdict(settings) | asdict(options)
    if settings.model not in OWN_MODELS:
        values["model"] = _public(settings.model, "BASE_MODEL")
    values["templates"] = options.templates and "TEMPLATES"
    defaults = {field.name: field.default for field in (*fields(settings), *fields(options))}
    for name, value in values.items():
        flag = name.replace("_", "-")
        if value != defaults[name] or name in ("config", "seed", "model"):
            words += (
                [f"--{flag}" if value else f"--no-{flag}"] if isinstance(value, bool) else [f"--{flag}", str(value)]
            )
    return shlex.join(words)


def _public(name: str | Path, placeholder: str) -> str:
    return placeholder if Path(name).expanduser().exists() else str(name)
