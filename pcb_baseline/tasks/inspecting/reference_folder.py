"""A reference as a folder: reference.json, reference.npz, a picture of the board, and perhaps a model and verdicts."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pcb_baseline.inspection.patches import PatchBank
from pcb_baseline.inspection.reference import Reference
from pcb_baseline.inspection.template import Template
from pcb_baseline.results.inspected import ReferenceSummary
from pcb_baseline.tasks.inspecting.inspection_model import store_model, stored_model
from pcb_baseline.tasks.inspecting.rejection_arrays import read_rejections, write_rejections

if TYPE_CHECKING:  # a line that only inspects need not wait for the readers of annotations
    from pcb_boards.formats.verdicts import ReviewedPhoto

FORMAT_VERSION = 1
KIND = "reference"
PICTURE = "board.jpg"
_SETTINGS, _ARRAYS = "reference.json", "reference.npz"
_PLAIN_FIELDS = ("scale", "clutter")


class Design(NamedTuple):
    reference: Reference
    summary: ReferenceSummary
    picture: bytes  # a JPEG of what was taken for the board
    reviewed: Sequence[ReviewedPhoto] = ()  # of one that was just learned
    folder: Path | None = None  # of one that was opened, which keeps its verdicts there


def reference_folders(path: str | Path) -> list[Path]:
    """The folder if it is a reference, or else those inside it."""
    folder = Path(path).expanduser()
    if (folder / _SETTINGS).is_file():
        return [folder]
    found = (file.parent for file in folder.glob(f"*/{_SETTINGS}")) if folder.is_dir() else ()
    return sorted(each for each in found if not each.name.startswith("."))


def write_design(design: Design, folder: Path) -> None:
    reference, template = design.reference, design.reference.template
    arrays = {"pixels": template.pixels, "board": template.board, "ignored": template.ignored}
    arrays["required"] = reference.required
    if reference.allowance is not None:
        arrays["allowance"] = reference.allowance
    if reference.patches:
        arrays["patch_pictures"] = np.array(reference.patches.pictures)
    np.savez_compressed(folder / _ARRAYS, **arrays)  # type: ignore[arg-type]
    settings = {
        "format_version": FORMAT_VERSION,
        "summary": design.summary,
        "halvings": template.halvings,
        "frame": reference.frame,
        "origin": reference.origin,
        "patch_threshold": reference.patches.threshold if reference.patches else None,
        "kind_scales": reference.kind_scales,
        "made_apart": reference.made_apart,
        "has_model": reference.model is not None,
        "has_rejections": reference.rejections is not None,
        **{name: float(getattr(reference, name)) for name in _PLAIN_FIELDS},
    }
    (folder / _SETTINGS).write_text(json.dumps(settings, indent=1))
    (folder / PICTURE).write_bytes(design.picture)
    if reference.model:
        store_model(reference.model, folder)
    if reference.rejections:
        write_rejections(reference.rejections, folder)


def read_design(folder: Path) -> Design:
    """It is named after its folder."""
    try:
        settings = json.loads((folder / _SETTINGS).read_bytes())
        if settings["format_version"] > FORMAT_VERSION:
            raise ValueError(f"{folder} was learned by a later release of pcb-defects; upgrade to use it")
        with np.load(folder / _ARRAYS) as file:
            arrays = dict(file)
        summary, name = {"copper_is_assumed": False} | settings["summary"], folder.resolve().name
        light_copper = summary["copper"] == "light" if summary["copper"] and not summary["copper_is_assumed"] else None
        template = Template(arrays["pixels"], arrays["board"], settings["halvings"], arrays["ignored"], light_copper)
        threshold = settings["patch_threshold"]
        reference = Reference(
            name,
            template,
            tuple(settings["frame"]),
            tuple(settings["origin"]),
            arrays["required"],
            arrays.get("allowance"),
            patches=threshold and PatchBank(list(arrays["patch_pictures"]), template.inspected, threshold),
            kind_scales=tuple(settings["kind_scales"]),
            made_apart=settings.get("made_apart", False),
            model=stored_model(folder) if settings["has_model"] else None,
            rejections=read_rejections(folder) if settings.get("has_rejections") else None,
            **{name: settings[name] for name in _PLAIN_FIELDS},
        )
        return Design(reference, summary | {"name": name}, (folder / PICTURE).read_bytes(), folder=folder.resolve())
    except (LookupError, TypeError, EOFError, OSError, zipfile.BadZipFile, zlib.error, json.JSONDecodeError) as error:
        raise ValueError(f"the reference {folder} is damaged ({error!r}); copy it or learn it again") from error
