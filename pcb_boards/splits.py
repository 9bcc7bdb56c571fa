"""Which photos go to train, val and test.

Every draw is a hash of names, so a source and a seed give the same split on any machine and in any folder.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import product

from pcb_boards.catalog import SPLIT_SHARES
from pcb_boards.records import SPLITS, Sample, Source

FOLDS = 5
FOLD_CONFIGS = tuple(f"unseen-boards-{fold}" for fold in range(FOLDS))
ALL_FOLDS = "unseen-boards"
SHIFTED = "shifted"  # the test defects of `paper`, under other captures
CONFIGS = ("paper", *FOLD_CONFIGS, SHIFTED, "boards")
_LEAST_VAL_SHARE = 0.08  # of the defects: a fold's val takes designs until it has this many
_HOW_TO_GIVE_DESIGNS = (
    "give --board-pattern (board_pattern= in Python), a regular expression whose group finds the design in a file's "
    "path: '([^/_]+)_[^/]*$' finds main in images/main_017.jpg"
)

_Photos = dict[str, list[Sample]]  # a photo's id, and its copies and derivatives


def draw(seed: int, *names: object) -> int:
    """A 64-bit number that depends on nothing but the seed and the names."""
    text = "/".join(map(str, (seed, *names)))
    return int.from_bytes(hashlib.sha256(text.encode(errors="surrogateescape")).digest()[:8])


def split_samples(source: Source, config: str = "paper", split_seed: int = 0) -> dict[str, list[Sample]]:
    """The source's samples by split, in the order of their photos' ids. An empty split is left out."""
    if reason := why_unavailable(source, config):
        raise ValueError(reason)
    split_seed = seed_in_use(source, split_seed)
    photos: _Photos = defaultdict(list)
    for sample in sorted(source.samples, key=lambda sample: (sample.photo, sample.name)):
        photos[sample.photo].append(sample)
    if config in FOLD_CONFIGS:
        split_of = _split_by_design(photos, FOLD_CONFIGS.index(config), split_seed)
    else:
        split_of = _split_by_photo(photos, split_seed)
    splits = {split: [s for photo in photos if split_of[photo] == split for s in photos[photo]] for split in SPLITS}
    return {split: samples for split, samples in splits.items() if samples and (config != SHIFTED or split == "test")}


def seed_in_use(source: Source, split_seed: int) -> int:
    """Seed 0 is a source's default split: the frozen one, or the one that a built folder was built with."""
    return split_seed or source.split_seed


def check_config(config: str) -> None:
    if config not in CONFIGS:
        raise ValueError(f"there is no config {config!r}; choose one of {', '.join(CONFIGS)}")


def why_unavailable(source: Source, config: str) -> str | None:
    """Why the source cannot give this config, or None if it can."""
    check_config(config)
    if config not in FOLD_CONFIGS:
        return None
    if unknown := [sample.name for sample in source.samples if sample.board is None]:
        files = f"{len(unknown)} of {len(source.samples)} files, such as {unknown[0]}"
        return f"unseen-boards splits by board design, which is unknown for {files}; {_HOW_TO_GIVE_DESIGNS}"
    designs = len({sample.board for sample in source.samples if sample.shapes})
    if designs < len(SPLITS):
        need = f"unseen-boards needs a design for each of train, val and test, and the source has {designs}"
        return f"{need}; if it has more, {_HOW_TO_GIVE_DESIGNS}"
    if designs <= FOLD_CONFIGS.index(config):
        return f"the source's {designs} designs fill only {FOLD_CONFIGS[0]} to {FOLD_CONFIGS[designs - 1]}"
    return None


def available_configs(source: Source) -> list[str]:
    """Every config that the source can give."""
    return [config for config in CONFIGS if not why_unavailable(source, config)]


def fold_configs(source: Source) -> list[str]:
    """The folds that `unseen-boards` stands for. A source that cannot give one is refused, with the reason."""
    if reason := why_unavailable(source, FOLD_CONFIGS[0]):
        raise ValueError(reason)
    return [config for config in FOLD_CONFIGS if not why_unavailable(source, config)]


def _split_by_design(photos: _Photos, fold: int, seed: int) -> dict[str, str]:
    design_of = {photo: samples[0].board for photo, samples in photos.items()}
    defects: Counter[str | None] = Counter()
    for photo, samples in photos.items():
        defects[design_of[photo]] += len(_labels(samples))
    # Designs with only good photos come last, so that each fold tests some defects.
    designs = sorted(defects, key=lambda design: (not defects[design], draw(seed, "board", design)))
    split_of = dict.fromkeys(designs, "train") | dict.fromkeys(designs[fold::FOLDS], "test")
    spare = [design for design in designs[fold:] + designs[:fold] if split_of[design] == "train" and defects[design]]
    in_val = 0
    for design in spare[:-1]:
        if in_val < _LEAST_VAL_SHARE * defects.total():
            split_of[design] = "val"
            in_val += defects[design]
    return {photo: split_of[design] for photo, design in design_of.items()}


def _split_by_photo(photos: _Photos, seed: int) -> dict[str, str]:
    labels = {photo: _labels(samples) for photo, samples in photos.items()}
    split_of = {photo: max((s.split or "train" for s in photos[photo]), key=SPLITS.index) for photo in photos}
    missing = [split for split in ("test", "val") if split not in split_of.values()]
    pool = _Pool({photo: labels[photo] for photo in photos if split_of[photo] == "train"}, seed)
    for split in missing:
        split_of |= dict.fromkeys(pool.take(SPLIT_SHARES[split]), split)
    if len(missing) == 2 and {split_of[photo] for photo in photos if labels[photo]} != set(SPLITS):
        return dict.fromkeys(photos, "test")  # too small to train on, but a model can still be evaluated on it
    return split_of


class _Pool:
    """Training photos, from which the other splits are cut class by class."""

    def __init__(self, labels: dict[str, list[str]], seed: int) -> None:
        self._labels = labels
        self._photos_left = Counter(label for names in labels.values() for label in set(names))
        self._weight = {photo: len(names) or 1 for photo, names in labels.items()}
        self._taken: set[str] = set()
        # A photo with several classes counts for its rarest; good photos are a class of their own.
        strata = defaultdict(list)
        for photo in sorted(labels, key=lambda photo: draw(seed, "photo", photo)):
            rarest = min(labels[photo], key=lambda label: (self._photos_left[label], label), default="")
            strata[rarest].append(photo)
        self._strata = [strata[label] for label in sorted(strata)]

    def take(self, share: float) -> list[str]:
        """Remove photos with `share` of each class's defects, as nearly as whole photos allow."""
        chosen: list[list[str]] = []
        seen = taken = 0
        for stratum in self._strata:
            seen += sum(self._weight[photo] for photo in stratum)  # a class's rounding is carried to the next
            chosen.append([])
            for photo in stratum:
                fits = taken + self._weight[photo] / 2 <= share * seen
                owed_one = not chosen[-1] and len(stratum) >= len(SPLITS)
                if (fits or owed_one) and self._can_leave(photo):
                    self._move(photo, out=True)
                    chosen[-1].append(photo)
                    taken += self._weight[photo]
        gap = round(share * seen) - taken
        for stratum, picks in zip(self._strata, chosen, strict=True):
            gap = self._swap_to_close(gap, stratum, picks)
        return [photo for picks in chosen for photo in picks]

    def _swap_to_close(self, gap: int, stratum: list[str], picks: list[str]) -> int:
        """Trade one of `picks` for a photo with more or fewer defects, if that narrows the gap; return what is left."""
        others = self._one_per_weight(photo for photo in stratum if self._can_leave(photo))
        for back, out in product(self._one_per_weight(reversed(picks)), others):
            change = self._weight[out] - self._weight[back]
            if abs(gap - change) < abs(gap):
                self._move(back, out=False)
                self._move(out, out=True)
                picks[picks.index(back)] = out
                return gap - change
        return gap

    def _one_per_weight(self, photos: Iterable[str]) -> list[str]:
        first: dict[int, str] = {}
        for photo in photos:
            first.setdefault(self._weight[photo], photo)
        return list(first.values())

    def _can_leave(self, photo: str) -> bool:
        """Training keeps the last photo of every class."""
        return photo not in self._taken and all(self._photos_left[label] > 1 for label in self._labels[photo])

    def _move(self, photo: str, *, out: bool) -> None:
        self._taken ^= {photo}
        for label in set(self._labels[photo]):
            self._photos_left[label] += -1 if out else 1


def _labels(samples: list[Sample]) -> list[str]:
    return [shape.label for sample in samples for shape in sample.shapes]
