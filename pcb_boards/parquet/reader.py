"""A folder written by `build`, here or on the Hub, as a source again.

Its photos are the `boards` config and its templates lie beside them. An index holds what the columns do not, so the
folder gives the same rows as the source that it was built from.
"""

import base64
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcb_boards.errors import first_line
from pcb_boards.records import ImageFile, Sample, Shape, Source, unpacked_shape

if TYPE_CHECKING:
    from pcb_boards.parquet.shards import Place

INDEX = "pcb-defects.json"
FORMAT_VERSION = 1


def is_built(folder: Path) -> bool:
    return (folder / INDEX).is_file()


def open_built(folder: Path) -> Source:
    try:
        return _read_index(json.loads((folder / INDEX).read_bytes()), folder.absolute())
    except (LookupError, TypeError, RecursionError, json.JSONDecodeError, UnicodeError) as error:
        raise ValueError(f"{folder}: {INDEX} is damaged ({error!r}); build the dataset again") from error


def fetch_dataset(repo_id: str) -> Path:
    """Download a Hub dataset into the Hub's cache. Of one that we built, the crops are not needed."""
    from huggingface_hub import snapshot_download

    try:
        # Every repo has a .gitattributes, which spares a warning that nothing matched.
        ours = [INDEX, "boards/*.parquet", "templates/*.parquet", ".gitattributes"]
        folder = Path(snapshot_download(repo_id, repo_type="dataset", allow_patterns=ours))
        return folder if is_built(folder) else Path(snapshot_download(repo_id, repo_type="dataset"))
    except Exception as error:  # the Hub client's errors, and its HTTP library's, share no narrower base
        cause = first_line(error)
        raise ValueError(f"{repo_id} is no file or folder here, and the Hub did not give it: {cause}") from error


def write_index(folder: Path, source: Source, split_seed: int, build: str, places: dict[ImageFile, Place]) -> None:
    """`places` says where each photo and template was stored; `build` is the digest of the whole."""

    def stored(file: ImageFile) -> dict[str, Any]:
        return {"name": file.name, "digest": file.digest(), "place": places[file]}

    samples = [
        vars(sample)
        | {
            "image": stored(sample.image),
            "template": sample.template and stored(sample.template),
            "shapes": [_shape_as_json(shape) for shape in sample.shapes],
            "ignored": [_shape_as_json(shape) for shape in sample.ignored],
        }
        for sample in source.samples
    ]
    index = {
        "format_version": FORMAT_VERSION,
        "build": build,
        "name": source.name,
        "kind": source.kind,
        "classes": source.classes,
        "label_order": source.label_order,
        "offsets": source.offsets,
        "split_seed": split_seed,
        "file_sizes": {name: (folder / name).stat().st_size for name in sorted({p.file for p in places.values()})},
        "samples": samples,
    }
    (folder / INDEX).write_text(json.dumps(index, separators=(",", ":")))


def _read_index(index: dict[str, Any], folder: Path) -> Source:
    from pcb_boards.parquet.shards import BuiltFile, Place

    if index["format_version"] > FORMAT_VERSION:
        raise ValueError(f"{folder} was built by a later release of pcb-defects; upgrade to read it")
    for name, size in index["file_sizes"].items():
        path = folder / name
        if (
            Path(name).parent.as_posix() not in ("boards", "templates")
            or not path.is_file()
            or path.stat().st_size != size
        ):
            raise ValueError(f"{path} is missing or is not the file that was built; copy or build the dataset again")

    def stored(file: dict[str, Any]) -> BuiltFile:
        place = Place(*file["place"])
        if place.file not in index["file_sizes"]:
            raise KeyError(place.file)
        return BuiltFile(file["name"], folder, place, file["digest"], index["build"])

    samples = tuple(
        Sample(
            **{key: sample[key] for key in ("name", "photo", "board", "split")},
            image=stored(sample["image"]),
            template=sample["template"] and stored(sample["template"]),
            shapes=tuple(_shape_from_json(**shape) for shape in sample["shapes"]),
            size=tuple(sample["size"]),
            ignored=tuple(_shape_from_json(**shape) for shape in sample.get("ignored", ())),
        )
        for sample in index["samples"]
    )
    settings = {key: index[key] for key in ("name", "kind", "offsets", "split_seed")}
    label_order = tuple(index.get("label_order", ()))
    return Source(samples=samples, classes=tuple(index["classes"]), label_order=label_order, **settings)


def _shape_as_json(shape: Shape) -> dict[str, Any]:
    mask = base64.b64encode(shape.packed_mask).decode() or None
    return {key: value for key, value in (vars(shape) | {"mask": mask}).items() if value is not None}


def _shape_from_json(label: str, box: list[int], outline: list[list[float]] | None = None, mask: str = "") -> Shape:
    x0, y0, x1, y1 = box
    corners = tuple((x, y) for x, y in outline) if outline else None
    return unpacked_shape(label, (x0, y0, x1, y1), corners, base64.b64decode(mask))
