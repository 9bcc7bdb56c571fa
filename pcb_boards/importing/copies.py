"""Which files are one photo, and keeping each photo in one split."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from pcb_boards.catalog import known_photo
from pcb_boards.importing.grouping import connected
from pcb_boards.importing.look_alikes import find_copies
from pcb_boards.importing.rules import apply_rule, origin, spelling
from pcb_boards.importing.summary import Summary
from pcb_boards.likeness import places_of, tolerance_of
from pcb_boards.paths import parent
from pcb_boards.records import SPLITS, Sample, Shape


class Photos(NamedTuple):
    samples: list[Sample]  # copies, derivatives and look-alikes have one `photo`, and all others their own
    originals: dict[str, int]  # by sample: equal only for those that are surely one photo
    pictures: dict[str, str]  # by sample: equal for the same pixels, also in a namesake that was saved again or resized


def identify_photos(
    samples: list[Sample], pattern: str | None, contents: Mapping[str, str], summary: Summary, *, may_be_moved: bool
) -> Photos:
    """Each sample comes with its stem as its `photo`. `contents` has the digest of each sample's pixels."""
    ruled = apply_rule("--photo-pattern", pattern, (s.image.name for s in samples)) if pattern else {}
    if pattern:
        summary.count("Files that --photo-pattern does not match", len(samples) - len(ruled))
    derived = {spelling(origin(sample.photo)) for sample in samples if origin(sample.photo) != sample.photo}

    def ties(sample: Sample) -> Iterator[Hashable]:
        yield "bytes", contents[sample.name]
        if known := known_photo(sample.photo):
            yield "known", known
        if sample.image.name in ruled:
            yield "rule", sample.board, ruled[sample.image.name]
        # A common name alone proves nothing: `train/1.jpg` and `test/1.jpg` are two photos.
        name = spelling(origin(sample.photo))
        yield ("origin", sample.board, name) if name in derived else ("stem", parent(sample.name), sample.photo)

    by_name = connected(map(ties, samples))
    group_of = {at: number for number, group in enumerate(by_name) for at in group}
    links: list[list[Hashable]] = [[group_of[at]] for at in range(len(samples))]
    guesses: list[list[Hashable]] = [[] for _ in samples]
    merged = {}
    copies = find_copies(samples, [link[0] for link in links], contents, may_be_moved=may_be_moved)
    for first, second, is_upright, is_sure in copies:
        (links if is_sure else guesses)[first].append(group_of[second])
        if is_sure and is_upright and samples[first].photo == samples[second].photo:
            merged[contents[samples[second].name]] = contents[samples[first].name]
    pictures = {name: merged.get(digest, digest) for name, digest in contents.items()}
    sure = connected(links)
    originals = {samples[at].name: number for number, group in enumerate(sure) for at in group}
    groups = [[samples[at] for at in group] for group in connected(map(chain, links, guesses, strict=True))]
    summary.count("Copies found by their content, each joined to its photo", len(by_name) - len(sure))
    summary.count("Pictures that look like a copy of another, and share its split", len(sure) - len(groups))
    names = [min(ruled.get(s.image.name) or known_photo(s.photo) or origin(s.photo) for s in group) for group in groups]
    repeats = Counter(names)
    named = (
        replace(sample, photo=name if repeats[name] == 1 else group[0].name)
        for group, name in zip(groups, names, strict=True)
        for sample in group
    )
    return Photos(sorted(named, key=lambda sample: sample.name), originals, pictures)


def drop_leaks(samples: list[Sample], originals: Mapping[str, int], summary: Summary) -> list[Sample]:
    """Where the source's own splits share a photo, keep it in the most held-out one only.

    A file that is surely a copy of one in a more held-out split is left out. One that only looks like it is moved.
    """
    of_photo, of_original = defaultdict(set), defaultdict(set)
    for sample in samples:
        of_photo[sample.photo].add(sample.split or "train")
        of_original[originals[sample.name]].add(sample.split or "train")
    kept = []
    for sample in samples:
        split, home = sample.split or "train", max(of_photo[sample.photo], key=SPLITS.index)
        if split != max(of_original[originals[sample.name]], key=SPLITS.index):
            summary.leave_out(
                sample.image.name, "its photo is also in a more held-out split", f"{sample.photo}, {home}"
            )
        elif split != home:
            summary.count("Files moved to the more held-out split of a picture that they look like")
            kept.append(replace(sample, split=home))
        else:
            kept.append(sample)
    shared = sum(len(found) > 1 for found in of_original.values())
    summary.count("Photos that the source's splits share, kept only in the most held-out", shared)
    return kept


def drop_repeats(samples: list[Sample], pictures: Mapping[str, str], summary: Summary) -> list[Sample]:
    """A picture that comes twice gives its defects once. The file with the most shapes, names and pixels stays."""

    def worth(sample: Sample) -> tuple[int, ...]:
        return len(sample.shapes), -sum(map(_is_unnamed, sample.shapes)), sample.size[0] * sample.size[1]

    kept: dict[str, list[Sample]] = defaultdict(list)
    for sample in sorted(samples, key=worth, reverse=True):
        same = kept[pictures[sample.name]]
        if twin := next((other for other in same if _repeats(sample, other)), None):
            summary.leave_out(sample.image.name, "another file has the same picture and labels", twin.image.name)
        else:
            summary.count("Files with the same picture as another but other labels, kept in its split", bool(same))
            same.append(sample)
    return sorted((sample for same in kept.values() for sample in same), key=lambda sample: sample.name)


def _repeats(sample: Sample, other: Sample) -> bool:
    if not sample.shapes or not other.shapes:
        return sample.shapes == other.shapes
    places, others = (places_of([shape.box for shape in each.shapes], each.size) for each in (sample, other))
    near = abs(places[:, None] - others).max(axis=2) <= max(tolerance_of(sample.size), tolerance_of(other.size))
    agree = [
        [_is_unnamed(shape) > _is_unnamed(each) or shape.label == each.label for each in other.shapes]
        for shape in sample.shapes
    ]
    return bool((near & agree).any(axis=1).all())


def _is_unnamed(shape: Shape) -> bool:
    return shape.label.startswith("class_")
