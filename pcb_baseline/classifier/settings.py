"""What defines a training run: the one set of settings of `train` and `benchmark`."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from pcb_boards.records import SourceArguments, SourceOptions

DEFAULT_MODEL, SCRATCH_MODEL = "default", "scratch"
OWN_MODELS = (DEFAULT_MODEL, SCRATCH_MODEL)
PRETRAINED_REPO = "timm/resnet18.a1_in1k"  # the default model's first filters


@dataclass(frozen=True)
class Settings:
    config: str = "paper"
    seed: int = 0
    split_seed: int = 0
    model: str | None = None  # None: DEFAULT_MODEL, or SCRATCH_MODEL for synthetic boards
    epochs: int | None = None  # None: as many as fill the recipe's number of steps
    shots: int | None = None  # training defects a class; None: all
    image_size: int | None = None
    inspector: bool = True
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.epochs is not None and self.epochs < 1:
            raise ValueError(f"epochs must be at least 1, not {self.epochs}")
        if self.image_size is not None and not 16 <= self.image_size <= 1024:
            raise ValueError(f"the image size must be from 16 to 1024, not {self.image_size}")
        if not 0 <= self.seed < 2**32:
            raise ValueError(f"the seed must be from 0 to {2**32 - 1}, not {self.seed}")
        if self.shots is not None and self.shots < 1:
            raise ValueError(f"shots must be at least 1, not {self.shots}")
        if self.config == "shifted":
            raise ValueError("the config shifted is only a test; train on paper, whose benchmark scores it too")
        if self.config == "boards":
            raise ValueError("the config boards has whole photos; a classifier needs paper or unseen-boards")

    @property
    def outside_model(self) -> str | None:
        """The folder or Hub id to start from, unless the network is our own."""
        return None if self.model in OWN_MODELS else self.model


class RunArguments(SourceArguments, total=False):
    """Settings and SourceOptions as the keyword arguments of a function."""

    config: str
    seed: int
    split_seed: int
    model: str | Path | None
    epochs: int | None
    shots: int | None
    image_size: int | None
    inspector: bool
    device: str


def read_arguments(arguments: RunArguments) -> tuple[Settings, SourceOptions]:
    others: dict[str, Any] = dict(arguments)
    given = {field.name: others.pop(field.name) for field in fields(Settings) if field.name in others}
    given["model"] = str(given["model"]) if given.get("model") else None
    return Settings(**given), SourceOptions(**others)
