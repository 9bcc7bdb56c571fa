from collections import Counter
from dataclasses import replace

import pytest
from support.plans import hripcb_like, random_source, sample, source_of

from pcb_boards.splits import FOLD_CONFIGS, available_configs, split_samples
from pcb_precision import CLASSES


def photos_of(splits):
    return {split: {sample.photo for sample in samples} for split, samples in splits.items()}


def labels_of(samples):
    return Counter(shape.label for sample in samples for shape in sample.shapes)


@pytest.mark.parametrize("seed", range(25))
def test_every_file_is_in_one_split_with_its_photo_whatever_the_order(seed):
    source = random_source(seed)
    for config in set(available_configs(source)) - {"shifted"}:
        splits = split_samples(source, config, seed)
        assert list(splits) == ["train", "val", "test"]
        assert sorted(s.name for part in splits.values() for s in part) == sorted(s.name for s in source.samples)
        assert sum(map(len, photos_of(splits).values())) == len({sample.photo for sample in source.samples})
        assert split_samples(replace(source, samples=source.samples[::-1]), config, seed) == splits
    assert set(labels_of(split_samples(source, "paper", seed)["train"])) == set(labels_of(source.samples))


def test_each_class_is_split_in_the_papers_proportions():
    source = hripcb_like()
    whole, splits = labels_of(source.samples), split_samples(source)
    for split, share in (("train", 0.609), ("val", 0.197), ("test", 0.194)):
        for label, count in labels_of(splits[split]).items():
            assert count / whole[label] == pytest.approx(share, abs=0.015)


def test_boards_is_split_as_paper_and_another_seed_draws_another_split():
    source = hripcb_like()
    assert split_samples(source, "boards") == split_samples(source, "paper")
    frozen, other = (photos_of(split_samples(source, "paper", seed))["test"] for seed in (0, 1))
    assert len(frozen & other) < len(frozen) / 2


@pytest.mark.parametrize("seed", range(10))
def test_each_design_is_tested_in_one_fold_and_never_seen_there(seed):
    source = random_source(seed)
    tested = []
    for config in set(available_configs(source)) & set(FOLD_CONFIGS):
        designs = {split: {s.board for s in part} for split, part in split_samples(source, config, seed).items()}
        assert sum(map(len, designs.values())) == len(set.union(*designs.values()))
        tested += designs["test"]
    assert sorted(tested) == sorted({sample.board for sample in source.samples})


@pytest.mark.parametrize(
    ("own", "sizes"),
    [
        ({"train": 10, "val": 30, "test": 2}, {"train": 10, "val": 30, "test": 2}),
        ({"train": 50, "test": 7}, {"train": 40, "val": 10, "test": 7}),
        ({"train": 50, "val": 7}, {"train": 40, "val": 7, "test": 10}),
        ({None: 50, "test": 7}, {"train": 40, "val": 10, "test": 7}),
        ({"train": 100}, {"train": 61, "val": 20, "test": 19}),
        ({"test": 18}, {"test": 18}),
        ({"train": 1, "test": 4}, {"train": 1, "test": 4}),
        ({None: 3}, {"train": 1, "val": 1, "test": 1}),
        ({None: 2}, {"test": 2}),
        ({"train": 1}, {"test": 1}),
    ],
)
def test_own_splits_are_kept_and_missing_ones_cut_from_train(own, sizes):
    source = source_of(sample(f"{split}{at}", ["short"], split=split) for split in own for at in range(own[split]))
    splits = split_samples(source)
    assert {split: len(samples) for split, samples in splits.items()} == sizes
    assert all(sample.split in (split, "train", None) for split in splits for sample in splits[split])


@pytest.mark.parametrize("seed", range(10))
def test_val_never_takes_a_classs_last_photo(seed):
    rare = [sample(label, [label, "short"], split="train") for label in CLASSES]
    common = [sample(f"c{at}", ["short"], split="train") for at in range(5)]
    splits = split_samples(source_of([*rare, *common, sample("t", ["spur"], split="test")]), "paper", seed)
    assert set(labels_of(splits["train"])) == set(CLASSES)
    assert splits["val"]


def test_a_class_with_three_photos_is_in_every_split():
    source = source_of(sample(f"{label}{at}", [label] * 4) for label in CLASSES for at in range(3))
    assert [set(labels_of(samples)) for samples in split_samples(source).values()] == [set(CLASSES)] * 3


@pytest.mark.parametrize(
    ("boards", "config", "message", "folds"),
    [
        ([None] * 6, "unseen-boards-0", "unknown for 6 of 6 files.*--board-pattern", 0),
        ([*"abcde", None], "unseen-boards-0", "unknown for 1 of 6 files, such as p5.jpg", 0),
        ("aabb", "unseen-boards-0", "a design for each of train, val and test, and the source has 2", 0),
        ("abc", "unseen-boards-3", "3 designs fill only unseen-boards-0 to unseen-boards-2", 3),
        ("abcde", "unseen-boards-5", "no config 'unseen-boards-5'; choose one of paper", 5),
    ],
)
def test_a_config_that_the_source_cannot_give_says_why(boards, config, message, folds):
    source = source_of(sample(f"p{at}", ["short"], board=board) for at, board in enumerate(boards))
    with pytest.raises(ValueError, match=message):
        split_samples(source, config)
    assert available_configs(source) == ["paper", *FOLD_CONFIGS[:folds], "shifted", "boards"]
