"""Which label belongs to which score map, and which views a list names."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from pcb_baseline.counting.labels import Label, Labelled
from pcb_boards.formats.annotation import means_good
from pcb_boards.formats.parsing import located, read_lines
from pcb_boards.paths import IMAGE_FOLDERS, file_name, folder_words, folders, is_image, posix, without_suffix
from pcb_boards.records import ImageFile
from pcb_boards.splits import available_configs, split_samples
from pcb_boards.stems import StemIndex
from pcb_boards.storage.files import StoredFile

# These say what a folder holds, not which views.
_CONTAINERS = {
    *IMAGE_FOLDERS,
    *("scores", "maps", "anomaly_maps", "predictions", "data", "", "."),
    *("masks", "mask", "ground_truth", "gt", "labels", "annotations", "segmentationclass"),
}
_MOST_LISTED = 20


class Lists(NamedTuple):
    trained: str | Path | None
    good: str | Path | None
    bad: str | Path | None


class Pair(NamedTuple):
    map: StoredFile
    label: Label | None
    view_label: str | None
    trained: bool


def pair_up(
    maps: list[StoredFile], labelled: Labelled, lists: Lists, skip_unpaired: bool
) -> tuple[list[Pair], list[str]]:
    """The views to count, and notes on what was assumed or left out."""
    labels, paths = labelled.labels, [without_suffix(file.name) for file in maps]
    _refuse_repeats(maps, paths)
    label_of = _match(maps, paths, labels)
    unscored = set(range(len(labels))).difference(label_of.values())

    # A list may name a view that has a label and no map; those follow the maps.
    entries = [*([path] for path in paths), *(labels[index].paths for index in sorted(unscored))]
    unpaired: list[str] = []
    trained, good, bad = (_read_list(file, entries, unpaired) for file in lists)
    unscored = {index for position, index in enumerate(sorted(unscored), len(maps)) if position not in trained}
    in_good_folder = {index for index, path in enumerate(paths) if _in_good_folder(path)}
    for index in sorted((good | in_good_folder) & bad & set(range(len(maps)))):
        raise ValueError(f"{maps[index].name} is listed as bad, but is also listed as good or lies in a folder `good`")

    pairs, notes = [], []
    for index, file in enumerate(maps):
        view_label = "bad" if index in bad else "good" if index in good or index in in_good_folder else None
        if index in label_of or view_label or index in trained:
            label = labels[label_of[index]] if index in label_of else None
            pairs.append(Pair(file, label, view_label, index in trained))
        else:
            unpaired.append(f"{file.name}: a score map with no label (list good views with --good)")
    if taken_as_good := in_good_folder - good - trained - set(label_of):
        notes.append(f"Views with no label that count as good, being in a folder `good`: {len(taken_as_good):,}.")
    if unscored and (split := _whole_split(labelled, {labels[index].file for index in label_of.values()})):
        notes.append(f"The score maps are those of {split}; the source's other photos are not counted.")
    else:
        # Anomaly detectors train on such photos, and score only the rest.
        spare = {index for index in unscored if labels[index].is_good and _in_good_folder(labels[index].file)}
        notes += [f"Good photos with no score map, which are not counted: {len(spare):,}."] * bool(spare)
        unpaired += [f"{labels[index].file}: a label with no score map" for index in sorted(unscored - spare)]

    if unpaired and not (skip_unpaired and pairs):
        listed = unpaired if len(unpaired) <= _MOST_LISTED else [*unpaired[:_MOST_LISTED], "..."]
        advice = "files pair by relative path and stem; --skip-unpaired goes on without these"
        raise ValueError("\n  ".join([f"{len(unpaired):,} unpaired ({advice}):", *listed]))
    if unpaired:
        notes.append(f"Left out as unpaired: {len(unpaired):,} (such as {unpaired[0]}).")
    return pairs, notes


def photos_of(pairs: list[Pair], labelled: Labelled) -> dict[str, ImageFile]:
    """The photo of each view that is sure to have one, by the name of its score map."""
    index, photos = _index([without_suffix(file.name)] for file in labelled.photos), {}
    for pair in pairs:
        path = without_suffix(pair.map.name)
        found = index.find(file_name(path), _folders(path))
        if photo := (pair.label and pair.label.photo) or (labelled.photos[found[0]] if len(found) == 1 else None):
            photos[pair.map.name] = photo
    return photos


def _in_good_folder(path: str) -> bool:
    """Its own folder may be `Normal` or `OK`. Further up, only `good` is sure to be about the views."""
    return "good" in folder_words(path) or any(map(means_good, folders(path)[-1:]))


def _folders(path: str) -> frozenset[str]:
    return folder_words(path) - _CONTAINERS


def _index(entries: Iterable[Iterable[str]]) -> StemIndex[int]:
    """The position of each entry, by any of its paths."""
    index = StemIndex[int]()
    for position, paths in enumerate(entries):
        for path in paths:
            index.add(file_name(path), _folders(path), position)
    return index


def _refuse_repeats(maps: list[StoredFile], paths: list[str]) -> None:
    seen: dict[str, str] = {}
    for file, path in zip(maps, paths, strict=True):
        if seen.setdefault(path, file.name) != file.name:
            raise ValueError(f"{seen[path]} and {file.name} are two score maps of one view; keep one")


def _match(maps: list[StoredFile], paths: list[str], labels: list[Label]) -> dict[int, int]:
    index = _index(label.paths for label in labels)
    map_of: dict[int, int] = {}
    for position, path in enumerate(paths):
        found = set(index.find(file_name(path), _folders(path)))
        if _in_good_folder(path):  # its stem is likely to be that of a bad view too
            found = {label for label in found if _in_good_folder(labels[label].paths[0])}
        if len(found) > 1:
            found = {label for label in found if path in labels[label].paths} or found
        if len(found) > 1:
            rivals = ", ".join(labels[label].file for label in sorted(found)[:_MOST_LISTED])
            raise ValueError(f"{maps[position].name} fits several labels: {rivals}")
        for label in found:
            if map_of.setdefault(label, position) != position:
                rivals = f"{maps[map_of[label]].name} and {maps[position].name}"
                raise ValueError(f"{labels[label].file} fits several score maps: {rivals}")
    return {position: label for label, position in map_of.items()}


def _read_list(file: str | Path | None, entries: Sequence[Sequence[str]], unpaired: list[str]) -> set[int]:
    """The positions of the views that a text file names, one a line: by path, by stem or by folder."""
    if file is None:
        return set()
    with located(str(file)):
        lines = read_lines(StoredFile(str(file), str(Path(file).expanduser())))
        # A spreadsheet adds quotes and empty cells.
        names = [(number, name) for number, line in lines if (name := posix(line.strip('",; \t')))]
        if not names:
            raise ValueError("it lists no view")
    index, named = _index(entries), set[int]()
    for number, name in names:
        path = without_suffix(name) if is_image(name) or name.lower().endswith(".npy") else name
        # MVTec's train/good/000.png is not the good/000 of its test folder.
        is_unique = len(index.places(file_name(path))) == 1
        found = set(index.find(file_name(path), _folders(path), may_lack_folders=is_unique))
        if len(found) > 1:
            rivals = ", ".join(entries[position][0] for position in sorted(found)[:_MOST_LISTED])
            raise ValueError(f"{file}, line {number}: {name} fits several views ({rivals}); give its folder too")
        if not found and path == name:
            folder = f"/{name.strip('/').casefold()}/"
            found = {position for position, paths in enumerate(entries) if folder in f"/{paths[0].casefold()}"}
        if not found:
            unpaired.append(f"{file}, line {number}: {name} is no view or folder (a line holds one name and no more)")
        named |= found
    return named


def _whole_split(labelled: Labelled, scored: set[str]) -> str | None:
    """The split of the source whose photos are exactly those scored, as `inspect --source` leaves them."""
    if not (scored and (source := labelled.source)):
        return None
    for config in available_configs(source):
        for split, samples in split_samples(source, config).items():
            if scored == {sample.name for sample in samples}:
                return f"the {split} split of the config {config}"
            if scored == {sample.name for sample in samples if sample.template}:
                return f"the photos with a template in the {split} split of the config {config}"
    return None
