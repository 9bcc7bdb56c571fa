"""What a page says that it was made from. Pages get mailed and published, so they never say where a file lies."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from pcb_boards.records import SourceOptions


def described(value: object) -> str:
    """A path by its last part, a list with commas, and settings as `name value`. None and False say nothing."""
    if value is None or value is False:
        return ""
    if isinstance(value, Path):
        return Path(os.path.normpath(value.expanduser().absolute())).name
    if isinstance(value, Mapping):
        return ", ".join(
            name.replace("_", " ") + ("" if setting is True else f" {text}")
            for name, setting in value.items()
            if (text := described(setting))
        )
    if isinstance(value, list | tuple):
        return ", ".join(filter(None, map(described, value)))
    return str(value)


def options_given(options: SourceOptions) -> dict[str, object]:
    """A source's options, as settings for `described`."""
    return asdict(options) | {
        "templates": options.templates and Path(options.templates),
        "no_offsets": options.offsets is False,
    }


def written() -> str:
    """When, and by which release."""
    from importlib import metadata

    try:
        release = f" {metadata.version('pcb-defects')}"
    except metadata.PackageNotFoundError:  # run from a clone that was not installed
        release = ""
    return f"{datetime.now().astimezone():%Y-%m-%d %H:%M %z}, by pcb-defects{release}"
