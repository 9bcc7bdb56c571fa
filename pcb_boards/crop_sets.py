"""The rows of the crop configs: planned from the annotations alone, then cut from the photos."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from pcb_boards.catalog import ENTRIES
from pcb_boards.crop_store import Crops, CropStore
from pcb_boards.crops import CROP_SIZE, crop, pixel_box, scale_box
from pcb_boards.images import check_image
from pcb_boards.records import Box, Sample, Source
from pcb_boards.shifts import SHIFTS, Cut
from pcb_boards.splits import ALL_FOLDS, SHIFTED, draw, fold_configs, seed_in_use, split_samples
from pcb_boards.surroundings import read_around
from pcb_boards.workers import map_photos

_MOVES = (*range(-10, -4), *range(5, 11))
_LARGEST_BOX_SCALE = 10


@dataclass(frozen=True, slots=True)
class CropRow:
    sample: Sample
    crop_id: str
    label: str
    box: Box  # as annotated
    offset: tuple[int, int]
    shift: str = ""  # its capture, in the config `shifted`

    @property
    def photo(self) -> str:
        return self.sample.photo

    @property
    def board(self) -> str | None:
        return self.sample.board

    @property
    def moved_box(self) -> Box:
        (x0, y0, x1, y1), (dx, dy) = self.box, self.offset
        return x0 + dx, y0 + dy, x1 + dx, y1 + dy


def plan_crops(
    source: Source, config: str = "paper", split_seed: int = 0, shots: int | None = None
) -> dict[str, list[CropRow]]:
    """Each split's rows, with no pixel read. A split without defects is left out.

    With `shots`, train keeps that many defects of each class.
    """
    check_shots(shots, config)
    split_seed = seed_in_use(source, split_seed)
    files_of_photo = Counter(sample.photo for sample in source.samples)
    published_sizes = _published_sizes(source) if config == "paper" else None
    plan = {}
    for split, samples in split_samples(source, config, split_seed).items():
        exact = [
            CropRow(sample, f"{stem}_d{index}", shape.label, shape.box, (0, 0))
            for sample in samples
            for stem in [sample.photo if files_of_photo[sample.photo] == 1 else sample.name]
            for index, shape in enumerate(sample.shapes)
        ]
        if not exact:
            continue
        size = published_sizes[split] if published_sizes else 2 * len(exact)
        if config == SHIFTED:
            plan[split] = shifted_rows(exact)
        else:
            plan[split] = _with_moved_crops(exact, size, split_seed) if source.offsets else exact
    if shots and "train" in plan:
        plan["train"] = _few_shots(plan["train"], shots, split_seed)
    return plan


def shifted_rows(rows: Iterable[CropRow]) -> list[CropRow]:
    """Each exact crop among `rows`, under every shift."""
    return [
        CropRow(row.sample, f"{row.crop_id}_{shift}", row.label, row.box, row.offset, shift)
        for row in rows
        if row.offset == (0, 0)
        for shift in SHIFTS
    ]


def check_shots(shots: int | None, config: str) -> None:
    if shots is not None and (not isinstance(shots, int) or shots < 1):
        raise ValueError(f"shots must be a whole number from 1, not {shots}")
    if shots and config in (SHIFTED, "boards"):
        raise ValueError(f"shots chooses among training crops, and the config {config} has none")


def split_rows(source: Source, config: str, split: str, split_seed: int) -> list[CropRow]:
    """A split's rows, or those of "all". The config `unseen-boards` pools the test splits of all folds."""
    if config == ALL_FOLDS:
        if split != "test":
            raise ValueError(f"only the test splits of unseen-boards can be pooled; for {split}, name one fold")
        return [row for fold in fold_configs(source) for row in split_rows(source, fold, split, split_seed)]
    if config == "boards":
        raise ValueError("the config boards has whole photos, not crops; choose paper or unseen-boards")
    plan = plan_crops(source, config, split_seed)
    if split == "all":
        return [row for rows in plan.values() for row in rows]
    if split not in plan:
        raise ValueError(f"{source.name} has no {split} split in the config {config}; it has {', '.join(plan)}")
    return plan[split]


def rows_digest(rows: Iterable[CropRow]) -> str:
    """Names a split by its ids, labels, boxes and offsets: scores compare if and only if their digests are equal."""
    content = sorted((row.crop_id, row.label, row.box, row.offset) for row in rows)
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def cut_crops(rows: Sequence[CropRow], *, box_scale: float = 1.0, size: int = CROP_SIZE) -> np.ndarray:
    """N x size x size x 3, in the order of `rows`. Each photo is decoded once; `box_scale` widens the moved box."""
    crops = np.empty((len(rows), size, size, 3), np.uint8)
    _fill(crops, rows, box_scale, size)
    return crops


def store_crops(rows: Sequence[CropRow], *, box_scale: float = 1.0, size: int = CROP_SIZE) -> CropStore:
    """`cut_crops` for rows that may be too many for memory."""
    crops = CropStore(len(rows), size)
    _fill(crops, rows, box_scale, size)
    return crops


def cut_photo(rows: Sequence[CropRow], box_scale: float = 1.0, size: int = CROP_SIZE) -> Iterator[np.ndarray]:
    """The crops of rows that share one sample."""
    shifts = [SHIFTS.get(row.shift) for row in rows]
    scales = (box_scale * (shift.box_scale if shift else 1) for shift in shifts)
    boxes = [
        row.moved_box if s == 1 else pixel_box(scale_box(row.moved_box, s)) for row, s in zip(rows, scales, strict=True)
    ]
    pixels = read_around(rows[0].sample, set(boxes))
    cuts = {box: crop(pixels, box, size) for box in set(boxes)}  # most of a defect's shifts share one box
    for row, shift, box in zip(rows, shifts, boxes, strict=True):
        box_size = box[2] - box[0], box[3] - box[1]
        yield shift.change(Cut(cuts[box], box_size, draw(0, "shift", row.crop_id))) if shift else cuts[box]


def _fill(crops: Crops, rows: Sequence[CropRow], box_scale: float, size: int) -> None:
    check_box_scale(box_scale)
    places = defaultdict(list)
    for place, row in enumerate(rows):
        places[row.sample.name, row.sample.image].append(place)

    def fill(group: list[int]) -> None:
        for place, pixels in zip(group, cut_photo([rows[place] for place in group], box_scale, size), strict=True):
            crops[place] = pixels

    for _ in map_photos(fill, list(places.values()), "Cutting crops"):
        pass


def check_box_scale(box_scale: float) -> None:
    if not 0 < box_scale <= _LARGEST_BOX_SCALE:
        raise ValueError(f"box_scale must be above 0 and at most {_LARGEST_BOX_SCALE}, not {box_scale}")


def check_photos(samples: Sequence[Sample]) -> None:
    """Decode every photo, and raise one error that lists all that cannot be decoded."""
    for _ in map_photos(check_image, [sample.image for sample in samples]):
        pass


def by_sample(rows: Iterable[CropRow]) -> Iterator[list[CropRow]]:
    """Runs of rows that share a sample, which is how `plan_crops` orders them."""
    return (list(run) for _, run in groupby(rows, key=lambda row: row.sample.name))


def is_whole_release(source: Source) -> bool:
    """Whether it is a named dataset as published, and not a part of it or other boards in its format."""
    release = ENTRIES[source.kind].release
    counts = len(source.samples), sum(len(sample.shapes) for sample in source.samples)
    return release is not None and counts == (release.photos, release.boxes)


def _published_sizes(source: Source) -> dict[str, int] | None:
    """They hold only for the whole of a named dataset, split by us."""
    is_unsplit = not any(sample.split for sample in source.samples)
    return ENTRIES[source.kind].split_sizes if is_whole_release(source) and is_unsplit else None


def _few_shots(rows: list[CropRow], shots: int, seed: int) -> list[CropRow]:
    """The first defects of each class in a hashed order, with their moved crops. So fewer shots are among more."""
    defects: list[list[CropRow]] = []
    for row in rows:  # a defect's moved crops follow its exact one
        if row.offset == (0, 0):
            defects.append([])
        defects[-1].append(row)
    taken: Counter[str] = Counter()
    chosen = set()
    for exact, *_ in sorted(defects, key=lambda crops: draw(seed, "shot", crops[0].crop_id)):
        taken[exact.label] += 1
        if taken[exact.label] <= shots:
            chosen.add(exact.crop_id)
    return [row for crops in defects if crops[0].crop_id in chosen for row in crops]


def _with_moved_crops(exact: list[CropRow], size: int, seed: int) -> list[CropRow]:
    """Deal out moved crops, one to each defect in turn, until there are `size` rows."""
    rounds, spare = divmod(size - len(exact), len(exact))
    first_in_turn = sorted((row.crop_id for row in exact), key=lambda name: draw(seed, "turn", name)) if spare else []
    one_more = set(first_in_turn[:spare])
    return [crop for row in exact for crop in (row, *_moved(row, rounds + (row.crop_id in one_more)))]


def _moved(row: CropRow, count: int) -> Iterator[CropRow]:
    """Copies of the row, each moved another way and kept inside the photo. A box with no room gets none."""
    (x0, y0, x1, y1), (width, height) = row.box, row.sample.size
    across = [move for move in _MOVES if -x0 <= move <= width - x1] or [0]
    down = [move for move in _MOVES if -y0 <= move <= height - y1] or [0]
    ways = len(across) * len(down)
    # The split seed plays no part, so one crop_id is one picture in every config and split.
    first = draw(0, "offset", row.crop_id)
    for turn in range(min(count, ways)):
        y, x = divmod((first + 37 * turn) % ways, len(across))  # 37 is prime to `ways`, so no way comes twice
        if across[x] or down[y]:
            yield CropRow(row.sample, f"{row.crop_id}_m{turn + 1}", row.label, row.box, (across[x], down[y]))
