"""Every kind of SOURCE, opened as one record."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pcb_boards.catalog import ENTRIES, Entry
from pcb_boards.images import find_images
from pcb_boards.parquet.reader import INDEX, fetch_dataset, is_built, open_built
from pcb_boards.paths import file_name
from pcb_boards.records import Source, SourceOptions
from pcb_boards.storage.cache import remembered
from pcb_boards.storage.files import StoredFile, files_at, list_files

_NO_OPTIONS = SourceOptions()
_NAMES = ", ".join(kind for kind, entry in ENTRIES.items() if entry.release or entry.generated)
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.zip)")


def open_source(source: str | Path | Source, options: SourceOptions = _NO_OPTIONS, *, to_split: bool = True) -> Source:
    """Open a folder or zip in any format, a built folder, a Hub dataset, or a dataset of the catalog by its name.

    Without `to_split`, cut and turned copies are not searched for, which saves decoding its photos.
    """
    if isinstance(source, Source):
        return _adjusted(source, options)
    if source == "synthetic":
        from pcb_boards.synthetic import synthetic_source

        return _adjusted(synthetic_source(), options)
    path = _locate(source)
    return _adjusted(open_built(path), options) if is_built(path) else _open_files(path, options, to_split)


def _locate(source: str | Path) -> Path:
    path, text = Path(source).expanduser(), str(source)
    if not text.strip():
        raise ValueError(f"the source is empty; name a folder or zip, or one of {_NAMES}")
    if path.exists():
        return path
    if (entry := ENTRIES.get(text.lower())) and entry.release:
        from pcb_boards.storage.download import download

        return download(entry, partial(_check_download, entry))
    if isinstance(source, str) and _HUB_ID.fullmatch(source) and not path.parent.exists():
        return fetch_dataset(source)
    raise FileNotFoundError(f"{source}: no such folder or zip, and not a Hub id or one of {_NAMES}")


def _check_download(entry: Entry, folder: Path) -> None:
    from pcb_boards.importing.samples import read_source

    assert entry.release
    source, wanted = read_source(list_files(folder), (), _NO_OPTIONS), (entry.release.photos, entry.release.boxes)
    photos, boxes = len(source.samples), sum(len(sample.shapes) for sample in source.samples)
    if (source.kind, photos, boxes) != (entry.kind, *wanted):
        raise ValueError(f"it has {photos:,} photos and {boxes:,} boxes, not {wanted[0]:,} and {wanted[1]:,}")


def _open_files(path: Path, options: SourceOptions, to_split: bool) -> Source:
    location = path.resolve()
    if location.is_file() and location.suffix.lower() in (".yaml", ".yml"):
        from pcb_boards.importing.named_settings import files_of_settings

        files, settings = files_of_settings(path.parent.resolve() / path.name)
    else:
        is_json = location.is_file() and location.suffix.lower() == ".json"
        files, settings = files_at(location) if is_json else list_files(location), None
        if is_json or {"results.json", "defects.csv"} <= {file.name for file in files}:
            from pcb_boards.importing.reviewed_files import reviewed_among

            files = reviewed_among(files, location)
    if any(file_name(file.name) == INDEX for file in files if file.member) or (location.is_file() and not files):
        raise ValueError(f"{path}: it holds no photos; if it is a zip of what `build` wrote, unpack it first")
    templates = _templates(options)

    def read() -> Source:
        from pcb_boards.importing.samples import read_source
        from pcb_boards.importing.summary import NoSamples

        try:
            return read_source(files, templates, options, settings, to_split=to_split)
        except NoSamples as error:
            raise ValueError(f"{path}: {error}") from None

    request = location, options, settings, to_split
    return remembered(request, dict.fromkeys(f.path for f in (*files, *templates)), read)


def _templates(options: SourceOptions) -> Sequence[StoredFile]:
    if not options.templates:
        return ()
    if templates := find_images(Path(options.templates).expanduser().resolve()):
        return templates
    raise ValueError(f"{options.templates}: no template images there")


def _adjusted(source: Source, options: SourceOptions) -> Source:
    """The options, for a source that comes ready made."""
    if options.photo_pattern:
        raise ValueError(f"{source.name}: its photos are already grouped; --photo-pattern is for annotated folders")
    if options.board_pattern or options.templates:
        from pcb_boards.importing.designs import with_designs, with_templates

        samples = with_designs(list(source.samples), options.board_pattern)
        source = replace(source, samples=tuple(with_templates(samples, _templates(options), required=True)))
    return source if options.offsets is None else replace(source, offsets=options.offsets)
