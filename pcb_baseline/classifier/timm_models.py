"""What is particular to timm's models. transformers wraps them, and reads their preprocessing from config.json."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from PIL import Image

from pcb_baseline.runtime.model_folders import read_config
from pcb_baseline.runtime.preprocessing import Preprocessing


def require_timm(model: str | Path) -> None:
    if not (find_spec("timm") and find_spec("torchvision")):
        raise ValueError(f"{model} is a timm model, which needs timm and torchvision: run `pip install timm`")


def timm_arguments(folder: Path) -> dict[str, Any]:
    """For `from_pretrained`. timm stores the head's size among its arguments, and the wrapper would pass it twice."""
    stored = read_config(folder).get("model_args") or {}
    return {"model_args": {name: value for name, value in stored.items() if name != "num_classes"}}


def timm_preprocessing(processor: Any) -> Preprocessing:
    """What `timm.data.create_transform` does to a picture that is to be classified."""
    config = processor.data_config
    side, resample = config["input_size"][-1], Image.Resampling.__members__.get(config["interpolation"].upper())
    return Preprocessing(
        side,
        list(config["mean"]),
        list(config["std"]),
        int(Image.Resampling.BILINEAR if resample is None else resample),
        shortest_edge=None if config["crop_mode"] == "squash" else int(side / config["crop_pct"]),
        rounds_centre=True,
    )


def store_preprocessing(config: Any, inputs: Preprocessing) -> None:
    """Make timm's processor only resize, as ours does. It would otherwise enlarge a crop and cut off its rim."""
    stock = {key: value for key, value in config.pretrained_cfg.items() if not key.startswith("test_")}
    config.pretrained_cfg = stock | {
        "input_size": [3, inputs.size, inputs.size],
        "crop_pct": 1.0,
        "crop_mode": "squash",
        "interpolation": Image.Resampling(inputs.resample).name.lower(),
    }
