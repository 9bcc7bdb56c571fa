"""File paths as the ids of crops: from any root, with either slash, with or without the suffix."""

from collections.abc import Iterable, Sequence

from pcb_boards.paths import folder_words, posix, stem
from pcb_boards.stems import StemIndex


def ids_of_paths(paths: Sequence[str], known: Iterable[tuple[str, str]], what: str = "crop") -> list[str]:
    """Each path's id, given pairs of a path and its id. A path that fits none stays as it is."""
    index, words = StemIndex[tuple[str, str]](), set[str]()
    for written, name in known:
        path = posix(written)
        words |= (folders := folder_words(path))
        index.add(stem(path), folders, (f"/{path}", name))

    def id_of(written: str) -> str:
        path = posix(written)
        # Folders that no known path has lie above the root, and tell nothing.
        found = index.find(stem(path), folder_words(path) & words)
        names = {name for end, name in found if f"/{path}".endswith(end)} or {name for _, name in found}
        if len(names) > 1:
            rivals = ", ".join(map(repr, sorted(names)[:3]))
            other_way = "each row's crop_id" if what == "crop" else "its name in our export"
            raise ValueError(f"{written!r} fits several {what}s ({rivals}); give its folders too, or {other_way}")
        return names.pop() if names else written

    return list(map(id_of, paths))
