"""Which files are one photo, and keeping each photo in one split."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from pcb_boards.catalog import known_photo
from pcb_boards.importing.rules import apply_rule
from pcb_boards.importing.summary import Summary
from pcb_boards.paths import parent
from pcb_boards.records import SPLITS, Sample

_DERIVED = re.compile(r"(?:(?:[_.](?:jpe?g|png|bmp|tiff?|webp))*\.rf\.[0-9a-z]+|_roi_?\d+)$", re.IGNORECASE)
_PUNCTUATION = re.compile(r"\W")


def origin(name: str) -> str:
    """The stem of the picture that Roboflow's copies and `_roi_N` crops were made from."""
    while (shorter := _DERIVED.sub("", name)) and shorter != name:
        name = shorter
    return name


def identify_photos(samples: list[Sample], pattern: str | None, summary: Summary) -> list[Sample]:
    """Give copies and derivatives one `photo`, and all others their own. Each sample comes with its stem there."""
    ruled = apply_rule("--photo-pattern", pattern, (s.image.name for s in samples)) if pattern else {}
    if pattern:
        summary.count("Files that --photo-pattern does not match", len(samples) - len(ruled))
    derived = {_spelling(origin(sample.photo)) for sample in samples if origin(sample.photo) != sample.photo}

    def ties(sample: Sample) -> Iterator[Hashable]:
        yield "bytes", sample.image.digest()
        if known := known_photo(sample.photo):
            yield "known", known
        if sample.image.name in ruled:
            yield "rule", sample.board, ruled[sample.image.name]
        # A common name alone proves nothing: `train/1.jpg` and `test/1.jpg` are two photos.
        name = _spelling(origin(sample.photo))
        yield ("origin", sample.board, name) if name in derived else ("stem", parent(sample.name), sample.photo)

    groups = [[samples[index] for index in group] for group in _connected(map(ties, samples))]
    distinct = len({sample.image.digest() for sample in samples})
    summary.count("Files identical to another, and so of the same photo", len(samples) - distinct)
    names = [min(ruled.get(s.image.name) or known_photo(s.photo) or origin(s.photo) for s in group) for group in groups]
    repeats = Counter(names)
    named = (
        replace(sample, photo=name if repeats[name] == 1 else group[0].name)
        for group, name in zip(groups, names, strict=True)
        for sample in group
    )
    return sorted(named, key=lambda sample: sample.name)


def drop_leaks(samples: list[Sample], summary: Summary) -> list[Sample]:
    """Where the source's own splits share a photo, keep it in the most held-out one only."""
    splits = defaultdict(set)
    for sample in samples:
        splits[sample.photo].add(sample.split or "train")
    kept = []
    for sample in samples:
        home = max(splits[sample.photo], key=SPLITS.index)
        if (sample.split or "train") == home:
            kept.append(sample)
        else:
            summary.leave_out(
                sample.image.name, "its photo is also in a more held-out split", f"{sample.photo}, {home}"
            )
    shared = sum(len(found) > 1 for found in splits.values())
    summary.count("Photos that the source's splits share, kept only in the most held-out", shared)
    return kept


def _spelling(name: str) -> str:
    """Roboflow turns the dots and spaces of a name into hyphens."""
    return _PUNCTUATION.sub("-", name.casefold())


def _connected(ties: Iterable[Iterable[Hashable]]) -> list[list[int]]:
    """The groups of items that any chain of common ties joins, by union-find."""
    leader: list[int] = []
    first_with: dict[Hashable, int] = {}

    def find(item: int) -> int:
        while leader[item] != item:
            leader[item] = leader[leader[item]]
            item = leader[item]
        return item

    for item, keys in enumerate(ties):
        leader.append(item)
        for key in keys:
            leader[find(item)] = find(first_with.setdefault(key, item))
    groups = defaultdict(list)
    for item in range(len(leader)):
        groups[find(item)].append(item)
    return list(groups.values())
