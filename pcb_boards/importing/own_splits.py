"""The source's own train, val and test: from folder names, `data.yaml`, annotation files and lists of photos."""

from collections import defaultdict
from collections.abc import Sequence

from pcb_boards.formats import split_lists, yolo
from pcb_boards.formats.yolo_project import Project, Settings, has_usual_name
from pcb_boards.importing.pairing import Pair, Pairing
from pcb_boards.importing.summary import Summary
from pcb_boards.paths import (
    IMAGE_FOLDERS,
    file_name,
    folder_words,
    is_image,
    parent,
    split_named,
    split_of,
    stem,
    without_suffix,
)
from pcb_boards.records import SPLITS
from pcb_boards.stems import StemIndex
from pcb_boards.storage.files import StoredFile

Members = dict[str, set[str]]  # a split, and the names of its pictures


class OwnSplits:
    def __init__(
        self,
        files: Sequence[StoredFile],
        photos: Sequence[StoredFile],
        pairing: Pairing,
        project: Project,
        summary: Summary,
    ) -> None:
        self.lists: set[str] = set()  # the files that were read as lists
        self.listed_with: dict[str, dict[str, str]] = defaultdict(dict)  # by list and photo: what else its line says
        self._pairing, self._named, self._summary = pairing, project.named, summary
        self._names = [photo.name for photo in photos]
        self._index = StemIndex[str]()
        for name in self._names:
            self._index.add(stem(name), folder_words(name), name)
        for annotation, image in pairing.pairs:  # a list may name a photo as its annotation does
            if not self._index.places(known_as := stem(without_suffix(annotation.name))):
                self._index.add(known_as, folder_words(image.name), image.name)
        self._others = [file for file in files if file.name not in pairing.files]
        is_yolo = project.named or any(annotation.format == yolo.FORMAT for annotation, _ in pairing.pairs)
        settings = {each.name: self._in_settings(each) for each in project.settings} if is_yolo else {}
        self.in_settings = _agreed(settings, "name one of them as the source")
        if self._named and not any(self.in_settings.values()) and self._named.split_paths:
            if not has_usual_name(self._named.name):
                raise ValueError(f"{self._named.name}: there is no photo in {self._named.split_paths[0][1]}")
            self._named = None
        families = () if self._named else split_lists.families(files, pairing.files | self.lists)
        in_lists = {family[0].name: self._in_lists([(file, None) for file in family]) for family in families}
        for name in in_lists.keys() & split_lists.rival_tables(file.name for file in files):
            summary.count(
                f"Photos split by {name}, the first table in its folder", sum(map(len, in_lists[name].values()))
            )
        self._in_plain_lists = _agreed(in_lists, "move all but one split's lists out of the source")

    def within_named_settings(self, pairs: list[Pair]) -> list[Pair]:
        """A named `data.yaml` chooses the photos. The usual one also keeps the folder of a split that it omits."""
        chosen = set().union(*self.in_settings.values())
        if not self._named or not chosen:
            return pairs
        omitted = {split for split in SPLITS if not self.in_settings[split] and has_usual_name(self._named.name)}
        chosen.update(image.name for _, image in pairs if split_of(image.name) in omitted)
        for name in {image.name for _, image in pairs} - chosen:
            self._summary.leave_out(name, "in no split of the named settings file", self._named.name)
        return [(annotation, image) for annotation, image in pairs if image.name in chosen]

    def of(self, pairs: list[Pair]) -> dict[str, str]:
        """The split of each picture that has one."""
        names = {image.name for _, image in pairs}
        members = {split: (self.in_settings[split] | self._in_plain_lists[split]) & names for split in SPLITS}
        placed = set().union(*self.in_settings.values())
        for annotation, image in pairs:
            if image.name not in placed:
                by_folder = split_of(image.name) or split_of(annotation.name)
                for split in self._pairing.splits.get(image.name) or ([by_folder] if by_folder else []):
                    members[split].add(image.name)
        for split in ("val", "test"):
            if members[split] == members["train"]:  # `train: images` and `val: images` hold nothing out
                members[split] = set()
        in_several = sum(map(len, members.values())) - len(set().union(*members.values()))
        self._summary.count("Files that the source puts in two splits, kept in the more held-out", in_several)
        splits = _most_held_out(members)
        if splits:
            self._summary.count("Files in none of the source's splits, taken as train", len(names) - len(splits))
        return splits

    def _in_settings(self, settings: Settings) -> Members:
        members: Members = {split: set() for split in SPLITS}
        home, lists = parent(settings.name), []
        for split, path in settings.split_paths:
            rooted = f"{settings.root}/{path}"
            if same_name := [file for file in self._others if file_name(file.name) == file_name(path)]:
                nearest = max(same_name, key=lambda file: len(folder_words(file.name) & folder_words(home + rooted)))
                lists.append((nearest, split))
            else:
                members[split] |= _under(rooted, home, self._names, whole=True) or _under(path, home, self._names)
        return {split: members[split] | names for split, names in self._in_lists(lists).items()}

    def _in_lists(self, lists: Sequence[tuple[StoredFile, str | None]]) -> Members:
        members: Members = defaultdict(set)
        for file, named_split in lists:
            for split, paths, rest in split_lists.read(file, named_split):
                self.lists.add(file.name)
                path = next((path for path in paths if self._index.places(stem(path))), None)
                if path is None:
                    self._summary.leave_out(file.name, "it lists a photo that is not there", paths[-1][:200])
                    continue
                found = self._index.closest(stem(path), folder_words(parent(file.name) + path) | {split})
                members[split].update(found)
                if rest and (len(paths) == 1 or not _is_one_name(paths)):
                    self.listed_with[file.name] |= dict.fromkeys(found, rest)
            self.lists.update([file.name] if file.name.lower().endswith(".txt") else ())
        members["train"] |= members[split_lists.TRAIN_OR_VAL] - members["val"]
        return {split: members[split] for split in SPLITS}


def _is_one_name(paths: tuple[str, ...]) -> bool:
    """Whether the whole line is a picture's path, blanks and all."""
    return is_image(paths[0]) and not is_image(paths[-1])


def _most_held_out(members: Members) -> dict[str, str]:
    return {name: split for split in SPLITS for name in members[split]}


def _agreed(by_file: dict[str, Members], advice: str) -> Members:
    """Several files may each split a part of the source, but rival folds must not be merged."""
    said: dict[str, tuple[str, str]] = {}
    for file, members in by_file.items():
        for name, split in _most_held_out(members).items():
            other_split, other = said.setdefault(name, (split, file))
            if other_split != split:
                raise ValueError(f"{name} is {other_split} by {other} but {split} by {file}; {advice}")
    return {split: set().union(*(members[split] for members in by_file.values())) for split in SPLITS}


def _under(path: str, home: str, names: list[str], *, whole: bool = False) -> set[str]:
    """The pictures in a folder that may be named as on another computer: the longest ending that exists here."""
    parts = [part for part in path.casefold().split("/") if part not in ("", ".", "..")]
    parts = ["images" if part == "labels" else part for part in parts]
    inside = {name: "/" + name.removeprefix(home).casefold() for name in names if name.startswith(home)}
    inside = inside or {name: "/" + name.casefold() for name in names}
    if path.strip("/") == ".":
        return set(inside)
    for start in range(min(len(parts), 1) if whole else len(parts)):
        if start and split_named(parts[start - 1]) and not any(map(split_named, parts[start:])):
            break  # `valid/images` is not just any `images`
        ending = "/" + "/".join(parts[start:]) + "/"
        found = {name for name, inner in inside.items() if inner.startswith(ending)}
        if not found and not whole and not IMAGE_FOLDERS.issuperset(parts[start:]):
            found = {name for name in names if ending in f"/{name.casefold()}"}
        if found:
            return found
    return set()
