import pickle

import numpy as np
import pytest
from scipy import ndimage
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score

from pcb_boards.crop_sets import cut_crops, plan_crops, rows_digest
from pcb_boards.images import read_image
from pcb_boards.splits import CONFIGS, available_configs
from pcb_boards.synthetic import good_photo, synthetic_source
from pcb_boards.synthetic.painting import Design, layers_of, layers_with, metal
from pcb_precision import CLASSES


@pytest.fixture(scope="module")
def source():
    return synthetic_source()


def nets_and_gaps(pixels):
    return ndimage.label(pixels, np.ones((3, 3)))[1], ndimage.label(~pixels)[1]


@pytest.mark.parametrize("seed", range(4))
def test_no_two_nets_of_a_design_touch(seed):
    for index in range(2):
        design = Design(seed, index)
        layout = design.layout
        unconnected_pads = sum(cell not in layout.track_at for cell in layout.pads)
        mounting_holes = 4
        assert len(layout.tracks) > 30
        assert nets_and_gaps(metal(layers_of(design)))[0] == len(layout.tracks) + unconnected_pads + mounting_holes


@pytest.mark.parametrize(
    ("label", "more_nets", "more_holes", "adds_metal"),
    [
        ("missing_hole", 0, -1, True),
        ("mouse_bite", 0, 0, False),
        ("open_circuit", 1, 0, False),
        ("short", -1, 0, True),
        ("spur", 0, 0, True),
        ("spurious_copper", 1, 0, True),
    ],
)
def test_each_defect_does_to_the_copper_what_its_name_says(source, label, more_nets, more_holes, adds_metal):
    for sample in [sample for sample in source.samples if sample.shapes[0].label == label]:
        design = sample.image.design
        for defect, shape in zip(sample.image.defects, sample.shapes, strict=True):
            x0, y0, x1, y1 = shape.box
            before, after = metal(layers_of(design)[:, y0:y1, x0:x1]), metal(layers_with(design, defect))
            (nets, gaps), (nets_after, gaps_after) = nets_and_gaps(before), nets_and_gaps(after)
            assert nets_after - nets == more_nets, (sample.name, shape.box)
            if not more_nets:
                assert gaps_after - gaps == more_holes, (sample.name, shape.box)
            assert shape.mask.sum() >= 15
            assert (after[shape.mask] == adds_metal).all()
            assert shape.mask[3:-3, 3:-3].sum() == shape.mask.sum()


def test_a_photo_differs_from_its_template_at_the_masks_and_nowhere_else(source):
    for sample in source.samples[::13]:
        photo, template = (read_image(file).astype(float) for file in (sample.image, sample.template))
        change = np.abs(photo / photo.mean() - template / template.mean()).max(axis=2) * template.mean()
        marked = np.zeros(change.shape, bool)
        for shape in sample.shapes:
            x0, y0, x1, y1 = shape.box
            marked[y0:y1, x0:x1] |= shape.mask
            assert np.median(change[y0:y1, x0:x1][shape.mask]) > 35
        assert change[~ndimage.binary_dilation(marked, iterations=3)].max() < 35


def test_good_photos_are_other_shots_of_the_template(source):
    template = read_image(source.samples[0].template).astype(int)
    first, second = (read_image(good_photo(0, shot=shot)) for shot in (1, 2))
    assert (first != second).mean() > 0.5
    assert 0 < np.abs(first - template).mean() < 10
    good = [
        sample for sample in synthetic_source(designs=2, photos_per_class=1, good_photos=3).samples if not sample.shapes
    ]
    assert len(good) == 6


def test_neither_colour_nor_box_size_gives_the_class_away(source):
    plan = plan_crops(source)
    rows = {"train": plan["train"], "test": plan["val"] + plan["test"]}
    labels = {split: [row.label for row in rows[split]] for split in rows}
    sizes = {split: [(r.box[2] - r.box[0], r.box[3] - r.box[1]) for r in rows[split]] for split in rows}
    colours = {split: cut_crops(rows[split]).mean(axis=(1, 2)) for split in rows}
    for features, ceiling in ((sizes, 0.23), (colours, 0.45)):  # chance is 0.17
        forest = RandomForestClassifier(30, min_samples_leaf=3, random_state=0).fit(features["train"], labels["train"])
        assert balanced_accuracy_score(labels["test"], forest.predict(features["test"])) < ceiling


def test_the_default_source_is_frozen_and_gives_every_config(source):
    assert source.classes == tuple(CLASSES)
    assert available_configs(source) == list(CONFIGS)
    assert {split: (len(rows), rows_digest(rows)) for split, rows in plan_crops(source).items()} == {
        "train": (1312, "cf3441f83a4397a4"),
        "val": (424, "c70edb992216ccab"),
        "test": (418, "e7f5bd5a3fecb91e"),
    }


def test_the_seed_alone_decides_the_pictures():
    first, again, other = (synthetic_source(seed, designs=1, photos_per_class=1).samples[0] for seed in (1, 1, 2))
    assert first.image.read_bytes() == pickle.loads(pickle.dumps(again)).image.read_bytes() != other.image.read_bytes()
    assert first.image.digest() == again.image.digest() != other.image.digest()
