import json
import weakref

import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics import precision_recall_curve, roc_auc_score
from support.counting import cells, random_view, slow_cells, slow_counts

from pcb_precision import ViewCounter, count_regions, count_views


def random_views(seed, number=6):
    random = np.random.default_rng(seed)
    classes = int(random.integers(1, 4))
    planes = int(random.choice([1, classes]))
    return [random_view(random, planes, classes) for _ in range(number)], classes


@pytest.mark.parametrize("seed", range(60))
def test_every_count_matches_the_slow_rule(seed):
    views, classes = random_views(seed)
    margin, threshold = (0, 0, 1, 2, 9, 17)[seed % 6], (0.1, 0.3, 0.7, 0.9, 0.5)[seed % 5]
    counter = ViewCounter(margin=margin).add_batch(*zip(*views, strict=True))
    for by_region, count in (True, counter.regions), (False, counter.views):
        for chosen in None, *range(1, classes + 1):
            result = count(threshold, defect_class=chosen)
            expected = [slow_counts(*view, by_region, chosen, margin) for view in views]
            for index, own in enumerate(expected):
                rows = [row for row in result["counts"] if row["view"] == index]
                found = [(r["actual"] == "bad", float(np.float32(r["score"])), r["region"] and r["box"]) for r in rows]
                assert sorted((bad, score, box or []) for bad, score, box in found) == sorted(own)
            assert cells(result) == slow_cells([c for own in expected for c in own], threshold)
            wider = [c for view in views for c in slow_counts(*view, by_region, chosen, margin + 3)]
            assert result["spill"]["false_calls"] == result["fp"] - slow_cells(wider, threshold)[2]
            if chosen:
                assert cells(result) in [cells(own) for own in result["per_class"] if own["defect_class"] == chosen]


@pytest.mark.parametrize("seed", range(10))
def test_a_peak_is_a_background_pixel_with_the_score(seed):
    views, _ = random_views(seed)
    for row in count_regions(*zip(*views, strict=True), margin=seed % 3)["counts"]:
        if row["peak"]:
            (scores, mask), (x, y) = views[row["view"]], row["peak"]
            assert scores[:, y, x].max() == np.float32(row["score"])
            assert not ndimage.maximum_filter(mask, 2 * (seed % 3) + 1)[y, x]


@pytest.mark.parametrize("density", [0.3, 0.42, 0.6])
def test_a_mask_of_noise(density):
    random = np.random.default_rng(0)
    scores, mask = random.random((1, 120, 130), np.float32), (random.random((120, 130)) < density).view(np.uint8)
    found = [row["score"] for row in count_regions([scores], [mask])["counts"]]
    assert sorted(found) == sorted(score for _, score, _ in slow_counts(scores, mask, True))


@pytest.mark.parametrize("margin", [0, 2])
def test_a_large_view_with_few_regions(margin):
    scores, mask = np.zeros((1, 900, 1100), np.float32), np.zeros((900, 1100), np.uint8)
    mask[:5, :5] = mask[-5:, -5:] = mask[400:410, 500:505] = 1
    scores[0, 402, 505:512] = np.linspace(0.9, 0.3, 7)
    result = count_regions([scores], [mask], margin=margin)
    assert [row["score"] for row in result["counts"]] == [c[1] for c in slow_counts(scores, mask, True, margin=margin)]
    assert result["spill"]["false_calls"] == (margin == 2)


@pytest.mark.parametrize("seed", range(10))
def test_curves_match_scikit_learn(seed):
    counter = ViewCounter().add_batch(*zip(*random_views(seed, 20)[0], strict=True))
    result = counter.regions("best")
    bad, scores = zip(*((row["actual"] == "bad", row["score"]) for row in result["counts"]), strict=True)
    precision, recall, _ = precision_recall_curve(bad, scores)
    assert result["roc"]["area"] == pytest.approx(roc_auc_score(bad, scores))
    assert result["f1"] == pytest.approx((2 * precision * recall / (precision + recall + 1e-30)).max())
    assert result["threshold_fitted"] and not counter.regions(result["threshold"])["threshold_fitted"]
    assert (sum(result["histogram"]["bad"]), sum(result["histogram"]["good"])) == (sum(bad), len(bad) - sum(bad))
    curve = result["roc"]
    for threshold, *point in zip(curve["thresholds"], curve["recall"], curve["false_call_rate"], strict=True):
        assert [counter.regions(threshold)[key] for key in ("recall", "false_call_rate")] == point


def test_the_best_threshold_parts_neighbouring_floats():
    low = np.nextafter(np.float16(0.5), np.float16(1))
    scores = [np.full((1, 1), score) for score in (low, np.nextafter(low, np.float16(1)))]
    assert cells(count_views(scores, [[[0]], [[1]]], threshold="best")) == (1, 0, 0, 1)


@pytest.mark.parametrize("seed", range(10))
def test_areas_are_pooled_over_pixels(seed):
    views, classes = random_views(seed, 12)
    counter = ViewCounter(area_threshold=0.3).add_batch(*zip(*views, strict=True))
    for chosen in None, *range(1, classes + 1):
        planes = [s.max(axis=0) if chosen is None or len(s) == 1 else s[chosen - 1] for s, _ in views]
        marked = np.concatenate([plane.ravel() > 0.3 for plane in planes])
        actual = np.concatenate([(mask == chosen if chosen else mask > 0).ravel() for _, mask in views])
        area = counter.regions(defect_class=chosen)["area"]
        hits = (marked & actual).sum()
        assert (area["precision"], area["recall"]) == (hits / marked.sum(), hits / actual.sum())


def test_counters_merge_through_json():
    scores, masks = zip(*random_views(3)[0], strict=True)
    trained, settings = [False, True] * 3, {"margin": 1, "area_threshold": 0.5}
    first = ViewCounter(**settings).add_batch(scores[:2], masks[:2], trained=trained[:2])
    second = ViewCounter(**settings).add_batch(scores[2:], masks[2:], trained=trained[2:])
    first.merge(json.loads(json.dumps(second.state())))
    assert first.regions() == count_regions(scores, masks, trained=trained, **settings)
    with pytest.raises(ValueError, match="cannot join"):
        first.merge(ViewCounter().add_batch(scores, masks).state())


def test_no_pixels_are_kept():
    alive = []

    def maps():
        for _ in range(20):
            scores = np.zeros((8, 8))
            alive.append(weakref.ref(scores))
            assert sum(reference() is not None for reference in alive) <= 3
            yield scores

    counter = ViewCounter().add_batch(maps(), [np.eye(8)] * 20)
    assert len(counter) == 20
    assert all(reference() is None for reference in alive)
