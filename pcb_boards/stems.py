"""Pairing files by their stem. Where stems repeat, the folders decide: `a/1` is never `b/1`."""

from collections import defaultdict

Folders = frozenset[str]  # those that tell one file from another, as `folder_words` spells them


class StemIndex[Item]:
    def __init__(self) -> None:
        self._items: dict[str, dict[Folders, list[Item]]] = defaultdict(lambda: defaultdict(list))

    def add(self, stem: str, folders: Folders, item: Item) -> None:
        self._items[stem.casefold()][folders].append(item)

    def places(self, stem: str) -> list[Folders]:
        """Each set of folders that has this stem."""
        return list(self._items.get(stem.casefold(), ()))

    def has(self, stem: str, folders: Folders) -> bool:
        return folders in self._items.get(stem.casefold(), ())

    def find(self, stem: str, folders: Folders, *, may_lack_folders: bool = True) -> list[Item]:
        """The items of this stem whose folders share most with these. One side may have more, but never other ones."""
        by_folders = self._items.get(stem.casefold(), {})
        if folders in by_folders:
            return by_folders[folders]
        shared = {
            key: len(key & folders) for key in by_folders if folders <= key or (may_lack_folders and key <= folders)
        }
        most = max(shared.values(), default=0)
        return [item for key, count in shared.items() if count == most for item in by_folders[key]]

    def closest(self, stem: str, folders: Folders) -> list[Item]:
        """The items of this stem whose folders share most with these, whatever others they have."""
        by_folders = self._items.get(stem.casefold(), {})
        if folders in by_folders:
            return by_folders[folders]
        most = max((len(key & folders) for key in by_folders), default=0)
        return [item for key, items in by_folders.items() if len(key & folders) == most for item in items]
