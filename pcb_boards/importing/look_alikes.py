"""Copies found by content.

A hash of the whole picture would not do, since two boards of one design differ only in their defects. So a photo is
known by the same classes at the same places, and then the same pixels there. `moved_copies` finds those whose places
have changed. Ready crops and good boards have none, and are compared whole.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from pcb_boards.crop_sets import check_photos
from pcb_boards.importing.board_copies import copies_of_boards
from pcb_boards.importing.crop_copies import copies_of_crops
from pcb_boards.importing.crowds import ALL_BUT_SAME, Copy, believed
from pcb_boards.importing.defect_patches import Patches
from pcb_boards.importing.grouping import connected
from pcb_boards.importing.layout_copies import layout_matches, same_layouts
from pcb_boards.importing.moved_copies import moved_matches
from pcb_boards.importing.shared_areas import IDENTICAL
from pcb_boards.records import Sample


def find_copies(
    samples: Sequence[Sample], photos: Sequence[Hashable], contents: Mapping[str, str], *, may_be_moved: bool = True
) -> Iterator[Copy]:
    """Pairs of samples, by position. `photos` says which are known to be one already, and `contents` are digests."""
    labels = {shape.label for sample in samples for shape in sample.shapes}
    any_class = len({label.startswith("class_") for label in labels}) > 1  # a number may stand for any name
    classes = [tuple(sorted("" if any_class else shape.label for shape in sample.shapes)) for sample in samples]
    whole, located = defaultdict[tuple[str, ...], list[int]](list), list[int]()
    for at, sample in enumerate(samples):
        (located if sample.shapes and not sample.is_crop else whole[classes[at]]).append(at)

    def distinct(members: list[int]) -> list[int]:
        kept = list({(contents[samples[at].name], classes[at]): at for at in members}.values())
        return kept if len({photos[at] for at in kept}) > 1 else []

    for own_class, members in whole.items():
        if unlike := distinct(members):
            yield from _whole_copies(samples, unlike, are_crops=bool(own_class))
        elif not own_class:  # no crop is cut from a good board, so nothing else would show its damage
            check_photos([samples[at] for at in members])
    located = distinct(located)
    pictures = [samples[at] for at in located]
    patches = Patches(pictures) if pictures and may_be_moved else None  # first, since it saves decoding them again
    matches = list(layout_matches(samples, map(distinct, same_layouts(samples, located)), classes))
    if patches:
        ties = [[photo] for photo in photos]
        for copy in (match.copy for match in matches if match.correlation >= ALL_BUT_SAME):
            ties[copy.first].append(photos[copy.second])
        group_of = {at: number for number, group in enumerate(connected(ties)) for at in group}
        for match in moved_matches(pictures, patches, [group_of[at] for at in located], any_class):
            copy = match.copy._replace(first=located[match.copy.first], second=located[match.copy.second])
            matches.append(match._replace(copy=copy))
    yield from believed(matches, samples, photos)


def _whole_copies(samples: Sequence[Sample], members: list[int], *, are_crops: bool) -> Iterator[Copy]:
    for match in (copies_of_crops if are_crops else copies_of_boards)([samples[at] for at in members]):
        first, second = members[match.first], members[match.second]
        # Names such as 000.png repeat in every folder of good boards, whose shots may be all but the same.
        is_sure = are_crops and match.distance <= IDENTICAL and samples[first].photo == samples[second].photo
        yield Copy(first, second, match.is_upright, is_sure)
