"""A network's background plane, and pixels that are neither defect nor background."""

import numpy as np
import pytest
from support.counting import cells, drawn, random_view, slow_cells, slow_counts

from pcb_precision import count_regions, count_views

SCORES, MASK = drawn("AA...... AA...... ........ ....22.. ....22.. .......*")
DEFECTS = np.stack([SCORES * 0.95, np.full_like(SCORES, 0.05)])
SOFTMAX = np.concatenate([1 - DEFECTS.sum(axis=0, keepdims=True), DEFECTS])


@pytest.mark.parametrize(
    ("planes", "labels"),
    [
        (SOFTMAX, None),
        (SOFTMAX.astype(np.float16), ["a", "b"]),
        (SOFTMAX, {0: "Background", 1: "a", 2: "b"}),
        (SOFTMAX[[1, 2, 0]], ["a", "b", "background"]),
        (np.concatenate([[SCORES * 0 + 0.8], DEFECTS]), ["background", "a", "b"]),
    ],
)
def test_the_background_plane_is_no_defect(planes, labels):
    result = count_regions([planes], [MASK], labels=labels)
    assert [cells(own) for own in (result, *result["per_class"])] == [(1, 1, 1, 0), (1, 0, 1, 1), (0, 1, 0, 2)]


@pytest.mark.parametrize(
    ("planes", "labels", "cause"),
    [
        (SOFTMAX[[1, 2, 0]], None, "plane 2, not plane 0, seems to be the background"),
        (np.log(SOFTMAX * [[[1]], [[0.1]], [[0.1]]]) - (MASK > 0), None, "background's logits"),
        (np.log(SOFTMAX), ["background", "a", "b"], "apply softmax"),
    ],
)
def test_a_background_plane_that_cannot_be_taken_off_is_refused(planes, labels, cause):
    with pytest.raises(ValueError, match=cause):
        count_regions([planes], [MASK], labels=labels, threshold=0)


@pytest.mark.parametrize("seed", range(20))
def test_ignored_pixels_count_as_if_they_were_cut_off(seed):
    random = np.random.default_rng(seed)
    scores, mask = random_view(random, 1, 2)
    wider = [
        np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, 3)], constant_values=fill)
        for array, fill in [(scores, 1), (mask, 0), (mask * 0, 1)]
    ]
    for by_region, count in enumerate((count_views, count_regions)):
        result = count([wider[0]], [wider[1]], ignored=[wider[2]], area_threshold=0.5)
        assert cells(result) == slow_cells(slow_counts(scores, mask, by_region), 0.5)
        assert result["area"] == count([scores], [mask], area_threshold=0.5)["area"]


def test_ignored_shapes_spare_the_regions_under_them():
    everything = [{"box": [0, 0, 8, 6]}]
    assert cells(count_regions([SCORES], [MASK], ignored=[everything])) == (1, 1, 0, 0)
    assert cells(count_views([SCORES], [[]], ignored=[everything])) == (0, 0, 0, 0)
