"""The command that repeats a run."""

import shlex
from dataclasses import asdict, fields
from pathlib import Path

from pcb_baseline.classifier.settings import Settings
from pcb_boards.records import SourceOptions


def command_line(job: str, source: str | Path, settings: Settings, options: SourceOptions) -> str:
    """Local paths become placeholders, since it goes into a card. The device is no part of the recipe."""
    words = ["pcb-defects", job, _public(source, "SOURCE"), "--out", "OUT"]
    values = asdict(settings) | asdict(options)
    del values["device"]
    if settings.outside_model:
        values["model"] = _public(settings.outside_model, "BASE_MODEL")
    values["templates"] = options.templates and "TEMPLATES"
    defaults = {field.name: field.default for field in (*fields(settings), *fields(options))}
    for name, value in values.items():
        flag = name.replace("_", "-")
        if value != defaults[name] or name in ("config", "seed"):
            words += (
                [f"--{flag}" if value else f"--no-{flag}"] if isinstance(value, bool) else [f"--{flag}", str(value)]
            )
    return shlex.join(words)


def _public(name: str | Path, placeholder: str) -> str:
    return placeholder if Path(name).expanduser().exists() else str(name)
