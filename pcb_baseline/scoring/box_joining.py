"""Detections, tied to the photos and classes of a dataset's split."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pcb_baseline.results.detected import PhotoSplit
from pcb_baseline.scoring.detections import Detections, PhotoName
from pcb_baseline.scoring.file_ids import ids_of_paths
from pcb_boards.paths import posix, stem
from pcb_boards.photo_sets import PhotoRow, photo_rows, photos_digest, plan_photos, split_photos
from pcb_boards.records import Shape, Source
from pcb_boards.splits import ALL_FOLDS, seed_in_use
from pcb_precision import canonical_name
from pcb_precision.box_checks import AS_XYWH, check_numbers
from pcb_precision.boxes import OTHER, BoxSet, Truth, find_overlaps, from_corners
from pcb_precision.table_rows import as_class, some
from pcb_precision.vocabulary import NO_CLASS

_EXPORTS = "those of our export"
_CLEAR_MAJORITY = 0.75


@dataclass(frozen=True)
class JoinedBoxes:
    called: BoxSet
    by_id: bool  # whether any class was an id
    notes: list[str]


@dataclass(frozen=True)
class AnnotatedSplit:
    source: Source
    config: str
    name: str
    split_seed: int

    @cached_property
    def rows(self) -> list[PhotoRow]:
        return split_photos(self.source, self.config, self.name, self.split_seed)

    @cached_property
    def truth(self) -> Truth:
        samples = [row.sample for row in self.rows]
        return Truth(
            self.source.classes,
            self._box_set([sample.shapes for sample in samples]),
            self._box_set([sample.ignored for sample in samples]),
            np.array([sample.size for sample in samples], float),
            [sample.board for sample in samples],
            [sample.photo for sample in samples],
        )

    @cached_property
    def data(self) -> PhotoSplit:
        return {
            "name": self.source.name,
            "kind": self.source.kind,
            "config": self.config,
            "split": self.name,
            "split_seed": seed_in_use(self.source, self.split_seed),
            "digest": photos_digest(self.rows),
            "photos": len(self.rows),
            "defects": len(self.truth.defects),
        }

    def join(self, found: Detections, id_names: Sequence[str]) -> JoinedBoxes:
        """`id_names` are the user's names for the class ids 0, 1, ..., if any."""
        photo = self._places(found.photos)[found.photo]
        boxes = found.boxes * np.tile(self.truth.sizes[photo], 2) if found.in_fractions else found.boxes
        with np.errstate(invalid="ignore"):  # infinite coordinates are refused in the next line
            called = BoxSet(photo, AS_XYWH[found.form](boxes), found.classes.codes, found.scores)
        check_numbers(called, found.form)
        classes = self.source.classes
        said = [text if isinstance(text, int) else _name_or_id(text, classes) for text in found.classes.values]
        orders = {"those of --labels": id_names} if id_names else self._orders(found.first_id, said)
        whose, labels = self._best_order(called, said, orders)
        notes = [] if id_names or whose == _EXPORTS else [f"The class ids are read as {whose}."]
        by_id = not id_names and any(isinstance(label, int) for label in said)
        return JoinedBoxes(replace(called, label=labels[called.label]), by_id, notes)

    def _box_set(self, photos: list[tuple[Shape, ...]]) -> BoxSet:
        place = {name: index for index, name in enumerate(self.source.classes)}
        shapes = [shape for shapes in photos for shape in shapes]
        return BoxSet(
            np.repeat(np.arange(len(photos)), list(map(len, photos))),
            from_corners(np.array([shape.box for shape in shapes], float).reshape(-1, 4)),
            np.array([place.get(shape.label, len(place)) for shape in shapes], int),
            np.zeros(len(shapes)),
        )

    def _places(self, names: list[PhotoName]) -> np.ndarray:
        """Of these photos among the rows."""
        samples = _samples_named(names, self.rows)
        if None in samples:
            samples = self._samples_by_path(names, samples)
        place: dict[str | None, int] = {row.sample.name: index for index, row in enumerate(self.rows)}
        if strangers := {name: sample for name, sample in zip(names, samples, strict=True) if sample not in place}:
            raise ValueError(self._why_unknown(strangers, len(names)))
        if twice := [sample for sample, count in Counter(samples).items() if count > 1]:
            both = [name for name, sample in zip(names, samples, strict=True) if sample == twice[0]]
            raise ValueError(f"it has the photo {twice[0]} more than once, as {some(both)}")
        return np.array([place[sample] for sample in samples], int)

    def _samples_by_path(self, names: list[PhotoName], samples: list[str | None]) -> list[str | None]:
        """The rest may be of other splits, or named by a path from any root: the source's own, or the export's."""
        rows = photo_rows(self.source)
        anywhere = _samples_named(names, list(rows.values()))
        samples = [sample or other for sample, other in zip(samples, anywhere, strict=True)]
        paths = [name for name, sample in zip(names, samples, strict=True) if sample is None and isinstance(name, str)]
        known = ((name, name) for name in rows)
        found: dict[PhotoName, str] = dict(zip(paths, ids_of_paths(paths, known, "photo"), strict=True))
        # An exported file may have another stem than its original, and rows of `boards` have a `photo`.
        copies = Counter(row.sample.photo for row in rows.values())
        by_stem = {row.sample.photo: name for name, row in rows.items() if copies[row.sample.photo] == 1}
        by_stem |= {row.stem: name for name, row in rows.items()}
        for path in paths:
            if found[path] not in rows:
                found[path] = by_stem.get(path) or by_stem.get(stem(posix(path)), "")
        return [sample or found.get(name) or None for name, sample in zip(names, samples, strict=True)]

    def _why_unknown(self, strangers: dict[PhotoName, str | None], named: int) -> str:
        split = (
            f"the {self.name} split of {self.source.name} (config {self.config}, split seed {self.data['split_seed']})"
        )
        plan = {} if self.config == ALL_FOLDS else plan_photos(self.source, self.config, self.split_seed)
        split_of: dict[str | None, str] = {row.sample.name: name for name, rows in plan.items() for row in rows}
        where = Counter(split_of.get(sample) for sample in strangers.values())
        causes = [f"{count:,} in {name}" if name else f"{count:,} not in the dataset" for name, count in where.items()]
        hint = "; choose the photos with --config and --split" if any(where) else ""
        return (
            f"{len(strangers):,} of its {named:,} photos are not in {split}: "
            f"{', '.join(causes)} ({some(list(strangers))}){hint}"
        )

    def _orders(self, first_id: int, said: list[str | int]) -> dict[str, Sequence[str]]:
        """What class ids may stand for."""
        orders: dict[str, Sequence[str]] = {_EXPORTS: [*[""] * first_id, *self.source.classes]}
        if first_id and 0 in said:
            orders["those of our export, counted from 0"] = self.source.classes
        if own := self.source.label_order:
            orders["those of the source's label files"] = own
            if first_id and own[0]:
                orders["those of the source's label files, counted from 1"] = ["", *own]
        return orders

    def _best_order(
        self, called: BoxSet, said: list[str | int], orders: dict[str, Sequence[str]]
    ) -> tuple[str, np.ndarray]:
        """The place among the classes of each of `said`. Of two orders, the defects under the boxes must tell one."""
        classes = self.source.classes
        place = dict.fromkeys((OTHER, NO_CLASS), len(classes)) | {name: index for index, name in enumerate(classes)}
        readings: dict[tuple[int, ...], str] = {}
        for whose, order in orders.items():
            by_id = dict(enumerate(order))
            names = [by_id.get(label, "") if isinstance(label, int) else label for label in said]
            readings.setdefault(tuple(place.get(name, -1) for name in names), whose)
        possible = {whose: np.array(places, int) for places, whose in readings.items() if -1 not in places}
        if not possible:
            unknown = [label for label, at in zip(said, next(iter(readings)), strict=True) if at < 0]
            ids = ", ".join(f"{number} {name}" for number, name in enumerate(next(iter(orders.values()))) if name)
            raise ValueError(
                f"it has classes that {self.source.name} lacks ({some(unknown)}); the ids and names are {ids[:400]}; "
                "for other ids, name 0, 1, ... with --labels"
            )
        if len(possible) == 1:
            return possible.popitem()
        pairs = find_overlaps(called, self.truth.defects)
        pairs = pairs.where(pairs.iou >= 0.5)
        actual = self.truth.defects.label[pairs.drawn]
        fits = {whose: labels[called.label[pairs.called]] == actual for whose, labels in possible.items()}
        for whose, own in fits.items():
            if all((own & ~other).sum() >= _CLEAR_MAJORITY * (own ^ other).sum() for other in fits.values()):
                return whose, possible[whose]
        choices = ", or ".join(f"--labels {','.join(orders[whose])} for {whose}" for whose in possible)
        raise ValueError(f"its classes are ids, which {self.source.name} has in several orders; give {choices}")


def _name_or_id(text: str, classes: Sequence[str]) -> str | int:
    name = canonical_name(text)
    found = name if name in classes else as_class(name.removeprefix("label_"), ())
    return found if isinstance(found, int) else name


def _samples_named(names: list[PhotoName], rows: list[PhotoRow]) -> list[str | None]:
    """The samples that these name exactly: by image id, exported stem or path in the source."""
    known: dict[PhotoName, str] = {
        key: row.sample.name for row in rows for key in (row.image_id, row.stem, row.sample.name)
    }
    return list(map(known.get, names))
