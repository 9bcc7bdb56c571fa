"""The source's own train, val and test: from folder names, `data.yaml`, COCO file names and lists of photos."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pcb_boards.formats.parsing import located, read_lines
from pcb_boards.importing.pairing import Pairing
from pcb_boards.importing.summary import Summary
from pcb_boards.paths import (
    IMAGE_FOLDERS,
    file_name,
    folder_words,
    parent,
    posix,
    split_named,
    split_of,
    stem,
    without_suffix,
)
from pcb_boards.records import SPLITS
from pcb_boards.storage.files import StoredFile

Members = dict[str, set[str]]  # a split, and the names of its pictures
_LIST_SEPARATOR = re.compile(r"[\s,;|]+")


def own_splits(
    pairing: Pairing, files: Sequence[StoredFile], settings: list[tuple[str, str, str]], summary: Summary
) -> dict[str, str]:
    """The split of each picture that has one. `settings` are the entries of YOLO's settings files."""
    names = [image.name for _, image in pairing.pairs]
    members: Members = {split: set() for split in SPLITS}
    for settings_file, split, path in settings:
        members[split] |= _under(path, parent(settings_file), names)
    placed = set().union(*members.values())
    for annotation, image in pairing.pairs:
        by_folder = split_of(image.name) or split_of(annotation.name)
        if image.name not in placed:
            for split in pairing.splits.get(image.name) or ([by_folder] if by_folder else []):
                members[split].add(image.name)
    _add_lists(members, pairing, _lists(files, pairing, settings), summary)

    for split in ("val", "test"):
        if members[split] == members["train"]:  # `train: images` and `val: images` hold nothing out
            members[split] = set()
    in_several = sum(map(len, members.values())) - len(set().union(*members.values()))
    summary.count("Files that the source puts in two splits, kept in the more held-out", in_several)
    splits = {name: split for split in SPLITS for name in members[split]}
    if splits:
        summary.count("Files in none of the source's splits, taken as train", len(names) - len(splits))
    return splits


def _under(path: str, home: str, names: list[str]) -> set[str]:
    """The pictures in a folder that may be named as on another computer: the longest ending that exists here."""
    parts = [part for part in path.casefold().split("/") if part not in ("", ".", "..")]
    parts = ["images" if part == "labels" else part for part in parts]
    inside = {name: "/" + name.removeprefix(home).casefold() for name in names}
    for start in range(len(parts)):
        if start and split_named(parts[start - 1]) and not any(map(split_named, parts[start:])):
            break  # `valid/images` is not just any `images`
        ending = "/" + "/".join(parts[start:]) + "/"
        found = {name for name in names if inside[name].startswith(ending)}
        if not found and not IMAGE_FOLDERS.issuperset(parts[start:]):
            found = {name for name in names if ending in inside[name]}
        if found:
            return found
    return set()


def _lists(
    files: Sequence[StoredFile], pairing: Pairing, settings: list[tuple[str, str, str]]
) -> Iterator[tuple[str, StoredFile]]:
    """Text files that list a split's photos, such as `ImageSets/Main/val.txt`."""
    labels = {annotation.name for annotation, _ in pairing.pairs}
    texts = [file for file in files if file.name.lower().endswith(".txt") and file.name not in labels]
    if main := [file for file in texts if {"imagesets", "main"} <= folder_words(file.name)]:
        texts = main  # VOC's other tasks have splits of their own
    for file in texts:
        named = {split for _, split, path in settings if file_name(path) == file_name(file.name)}
        by_name = split_named(without_suffix(file_name(file.name)))
        for split in sorted(named) or ([by_name] if by_name else []):
            yield split, file


def _add_lists(members: Members, pairing: Pairing, lists: Iterator[tuple[str, StoredFile]], summary: Summary) -> None:
    by_stem: dict[str, set[str]] = defaultdict(set)
    for annotation, image in pairing.pairs:
        for known_as in (image.name, without_suffix(annotation.name)):
            by_stem[stem(known_as).casefold()].add(image.name)
    train_or_val: set[str] = set()
    for split, file in lists:
        with located(file.name):
            lines = read_lines(file)
        listed = train_or_val if split == "train" and "val" in file_name(file.name).lower() else members[split]
        for _, line in lines:
            entries = posix(line.strip('"')), posix(_LIST_SEPARATOR.split(line)[0].strip('"'))
            entry = next((entry for entry in entries if stem(entry).casefold() in by_stem), None)
            if entry is None:
                summary.leave_out(file.name, "it lists a photo that is not among the annotated ones", entries[1][:200])
                continue
            words = folder_words(parent(file.name) + entry) | {split}
            shared = {name: len(words & folder_words(name)) for name in by_stem[stem(entry).casefold()]}
            most = max(shared.values())
            listed.update(name for name, count in shared.items() if count == most)
    members["train"] |= train_or_val - members["val"]
