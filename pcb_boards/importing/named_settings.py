"""A `data.yaml` that is named as the source: where its files are."""

import os
from dataclasses import replace
from pathlib import Path

from pcb_boards.formats.yolo_project import Settings, read_settings
from pcb_boards.storage.files import StoredFile, list_files


def files_of_settings(path: Path) -> tuple[list[StoredFile], Settings]:
    """The files of the folders that it points to, and its settings with every path that exists named as they are."""
    settings = read_settings(StoredFile(path.name, str(path)))
    base = _base(path.parent, settings.root)
    places = [(split, entry, Path(os.path.normpath(base / entry))) for split, entry in settings.split_paths]
    homes = sorted({_home(place, base) for *_, place in places if place.exists()} or {base})
    homes = [home for home in homes if not any(other in home.parents for other in homes)]
    root = Path(os.path.commonpath(homes))
    files = [
        replace(file, name=(home.relative_to(root) / file.name).as_posix())
        for home in homes
        for file in list_files(home)
    ]
    values = {key: value for key, value in settings.values.items() if key in ("names", "nc", "kpt_shape")}
    for split, entry, place in places:
        is_here = place.exists() and place.is_relative_to(root)
        values.setdefault(split, []).append(place.relative_to(root).as_posix() if is_here else entry)
    return files, Settings(path.name, values)


def _base(folder: Path, root: str) -> Path:
    """Its `path`. One from another computer is looked for beside the file, by its last name."""
    options = (folder / Path(root).expanduser(), folder / Path(root).name)
    return next((option.resolve() for option in options if option.is_dir()), folder)


def _home(place: Path, base: Path) -> Path:
    """The folder that has a split's pictures and, beside `images`, its labels."""
    if place.is_relative_to(base):
        return base
    images = next((folder for folder in (place, *place.parents) if folder.name == "images"), None)
    return images.parent if images else place if place.is_dir() else place.parent
