import numpy as np
import pytest
from scipy.stats import binomtest

from pcb_precision import classification_scores, compare
from pcb_precision.classification import photo_table
from pcb_precision.ranking import rank_models


def interval(wrong, actual, photos=None):
    predictions = np.where(wrong, (actual + 1) % 6, actual)
    return classification_scores(predictions, actual, labels=range(6), photos=photos)["interval"]


def layout(photos_a_class, crops_a_photo):
    """Each crop's class and photo, with one class a photo as in HRIPCB."""
    classes = np.arange(len(photos_a_class)).repeat(photos_a_class)
    return classes.repeat(crops_a_photo), np.arange(len(classes)).repeat(crops_a_photo)


@pytest.mark.parametrize(("right", "size"), [(1, 2), (7, 20), (199, 200), (50, 50)])
def test_one_class_gives_wilsons_interval(right, size):
    expected = binomtest(right, size).proportion_ci(method="wilsoncc")
    assert interval(np.arange(size) >= right, np.zeros(size)) == pytest.approx([100 * end for end in expected])


@pytest.mark.parametrize(
    ("support", "rates"),
    [
        ([190] * 6, [0.9] * 6),
        ([190] * 6, [0.997] * 6),
        ([190] * 6, [0.9995] * 6),
        ([190] * 6, [1, 1, 1, 1, 0.9, 1]),
        ([300, 300, 8], [0.99, 0.99, 0.7]),
        ([300, 300, 8], [1, 1, 0.95]),
        ([5] * 6, [0.8] * 6),
    ],
)
def test_closed_form_covers(support, rates):
    random = np.random.default_rng(0)
    actual, _ = layout(support, 1)
    intervals = [interval(random.random(len(actual)) >= np.take(rates, actual), actual) for _ in range(1000)]
    assert np.mean([low <= 100 * np.mean(rates) <= high for low, high in intervals]) >= 0.94


# Errors strike single defects (two crops), or whole photos. At 0.005 most samples of the second kind score 100 %.
@pytest.mark.parametrize("crops_at_once", [2, 8])
@pytest.mark.parametrize("error_rate", [0.1, 0.02, 0.005])
def test_photo_interval_covers(error_rate, crops_at_once):
    random = np.random.default_rng(0)
    actual, photos = layout([22] * 6, 8)
    samples = (random.random((150, len(actual) // crops_at_once)) < error_rate).repeat(crops_at_once, axis=1)
    intervals = [interval(wrong, actual, photos) for wrong in samples]
    assert np.mean([low <= 100 - 100 * error_rate <= high for low, high in intervals]) >= 0.92


def test_a_perfect_score_keeps_a_width_that_copies_do_not_narrow():
    actual, photos = layout([20] * 6, 1)
    low, high = interval(False, actual, photos)
    assert 97 < low < 99 and high == 100
    assert interval(False, actual.repeat(10), photos.repeat(10)) == pytest.approx([low, high])
    assert low < interval(False, actual.repeat(10))[0] < 100


def test_with_many_errors_it_is_the_usual_bootstrap():
    random = np.random.default_rng(0)
    actual, photos = layout([100] * 6, 4)
    wrong = random.random(len(actual)) < random.beta(1, 4, 600)[photos]
    by_photo = 1 - wrong.reshape(6, 100, 4).mean(axis=2)
    drawn = [100 * np.take_along_axis(by_photo, random.integers(100, size=(6, 100)), 1).mean() for _ in range(3000)]
    assert interval(wrong, actual, photos) == pytest.approx(np.percentile(drawn, [2.5, 97.5]), abs=0.3)


def test_order_and_names_of_photos_change_nothing():
    random = np.random.default_rng(0)
    actual, photos = layout([10] * 6, 4)
    a, b = np.where(random.random((2, len(actual))) < 0.1, -1, actual)
    order = random.permutation(len(actual))
    renamed = [f"photo {photo}" for photo in photos[order]]
    assert classification_scores(a, actual, photos=photos) == classification_scores(
        a[order], actual[order], photos=renamed
    )
    assert compare(a, b, actual, photos=photos) == compare(a[order], b[order], actual[order], photos=renamed)


@pytest.mark.parametrize(("only_a_right", "only_b_right"), [(0, 0), (4, 0), (7, 0), (12, 6), (20, 6)])
def test_for_single_crops_compare_agrees_with_the_sign_test(only_a_right, only_b_right):
    actual = np.zeros(500, int)
    a, b = actual.copy(), actual.copy()
    b[:only_a_right] = a[100 : 100 + only_b_right] = 1
    a[300:400] = b[300:400] = 1  # shared errors, which an unpaired interval would be widened by
    low, high = compare(a, b, actual)["interval"]
    assert low < high
    assert (low > 0) == (binomtest(only_a_right, only_a_right + only_b_right or 1).pvalue < 0.05)


@pytest.mark.parametrize("crops_at_once", [2, 8])
@pytest.mark.parametrize("error_rates", [(0.02, 0.02), (0.01, 0.05), (0, 0.03), (0, 0.005)])
def test_paired_interval_covers(error_rates, crops_at_once):
    random = np.random.default_rng(0)
    actual, photos = layout([22] * 6, 8)
    covered = []
    for _ in range(120):
        shared, own_a, own_b = random.random((3, len(actual) // crops_at_once)).repeat(crops_at_once, axis=1)
        a, b = (
            np.where((shared < 0.02) | (own < rate), -1, actual)
            for own, rate in zip((own_a, own_b), error_rates, strict=True)
        )
        low, high = compare(a, b, actual, photos=photos)["interval"]
        covered.append(low <= 98 * (error_rates[1] - error_rates[0]) <= high)
    assert np.mean(covered) >= 0.92


def test_a_model_that_loses_on_many_photos_is_not_tied_for_losing_more_on_one():
    actual, photos = layout([22] * 6, 8)
    worse = np.where((np.arange(len(actual)) % 8 == 0) & (photos % 10 == 1), -1, actual)
    for also_lost in (0, 5):
        worse[:also_lost] = -1
        standings = rank_models([[photo_table(each, actual, photos=photos)] for each in (worse, actual)])
        assert [standing["tied_with_best"] for standing in standings] == [False, True]


@pytest.mark.parametrize("lost", [0.01, 0.02, 0.03])
def test_paired_interval_covers_where_one_model_slips_and_the_other_seldom_loses_whole_photos(lost):
    random = np.random.default_rng(0)
    actual, photos = layout([22] * 6, 8)
    covered = []
    for _ in range(200):
        wrong = (random.random(132) < lost).repeat(8), random.random(len(actual)) < 0.01
        low, high = compare(*np.where(wrong, -1, actual), actual, photos=photos)["interval"]
        covered.append(low <= 1 - 100 * lost <= high)
    assert np.mean(covered) >= 0.93


@pytest.mark.parametrize("seed", range(8))
def test_the_sign_test_is_scipys_over_photos(seed):
    random = np.random.default_rng(seed)
    actual, photos = layout([4**seed % 997 + 3] * 2, 4)
    right = random.random((2, len(actual))) < [[0.9], [0.87]]
    lead = np.bincount(photos, right[0]) - np.bincount(photos, right[1])
    ahead, behind = int((lead > 0).sum()), int((lead < 0).sum())
    test = compare(*np.where(right, actual, -1), actual, photos=photos)["sign_test"]
    expected = binomtest(ahead, ahead + behind).pvalue if ahead + behind else 1
    assert test == {"ahead": ahead, "behind": behind, "p_value": pytest.approx(expected)}


def test_a_model_is_not_put_behind_for_having_more_seeds():
    """Together its seeds slip on more photos than the other's one, though each slips as often."""
    actual, photos = layout([22] * 6, 8)
    slipped = [np.where(np.isin(np.arange(len(actual)), 8 * np.arange(at, 132, 11)), -1, actual) for at in range(7)]
    slipped[0][0] = actual[0]
    tables = [photo_table(each, actual, photos=photos) for each in slipped]
    assert rank_models([tables[:1], tables[1:]])[1]["tied_with_best"]


# Photos a class, and each class's recall.
MIXES = [
    ([30, 30, 30, 1, 1, 1], [0.55] * 6),
    ([30, 30, 30, 1, 2, 2], [0.95, 0.9, 0.99, 0.4, 0.7, 0.5]),
    ([30, 30, 30, 30, 30, 1], [0.99] * 5 + [0.8]),
    ([30, 10, 5, 3, 2, 1], [0.7] * 6),
    ([2] * 6, [0.4] * 6),
    ([5] * 6, [0.7] * 6),
]


def struck(random, rates, actual, photos, whole_photos):
    chance = random.random(len(actual))
    return (chance[photos] if whole_photos else chance) >= np.take(rates, actual)


@pytest.mark.parametrize("whole_photos", [False, True])
@pytest.mark.parametrize(("photos_a_class", "rates"), MIXES)
def test_photo_interval_covers_with_small_classes(photos_a_class, rates, whole_photos):
    random = np.random.default_rng(0)
    actual, photos = layout(photos_a_class, 4)
    intervals = [interval(struck(random, rates, actual, photos, whole_photos), actual, photos) for _ in range(120)]
    assert np.mean([low <= 100 * np.mean(rates) <= high for low, high in intervals]) >= 0.93
    assert np.ptp(intervals, axis=1).mean() < 65


@pytest.mark.parametrize(("support", "rates"), MIXES)
def test_closed_form_covers_with_small_classes(support, rates):
    random = np.random.default_rng(0)
    actual, photos = layout(support, 1)
    intervals = [interval(struck(random, rates, actual, photos, False), actual) for _ in range(1000)]
    assert np.mean([low <= 100 * np.mean(rates) <= high for low, high in intervals]) >= 0.93


@pytest.mark.parametrize(("photos_a_class", "rates"), MIXES)
def test_paired_interval_covers_with_small_classes(photos_a_class, rates):
    random = np.random.default_rng(0)
    actual, photos = layout(photos_a_class, 4)
    covered = []
    for _ in range(100):
        a, b = (np.where(struck(random, own, actual, photos, True), -1, actual) for own in (rates, [0.6] * 6))
        low, high = compare(a, b, actual, photos=photos, labels=range(6))["interval"]
        covered.append(low <= 100 * np.mean(rates) - 60 <= high)
    assert np.mean(covered) >= 0.93


def test_classes_of_hripcbs_size_get_no_more_than_the_rule_of_three():
    actual, photos = layout([22] * 6, 8)
    assert interval(False, actual, photos)[0] > 100 - 300 / 132


def test_one_large_photo_among_small_ones_is_a_small_class():
    photos = np.append(np.zeros(200, int), np.arange(1, 30))
    assert interval(photos > 0, np.zeros(len(photos), int), photos)[0] < 25


@pytest.mark.parametrize("photos_a_class", [[60, 60, 60, 60, 60, 5], [60, 60, 60, 8, 8, 8], [12] * 6])
def test_paired_interval_allows_for_lost_photos_beside_small_slips(photos_a_class):
    """Both models slip on single crops, and B loses whole photos of the last class, perhaps none in the sample."""
    random = np.random.default_rng(0)
    actual, photos = layout(photos_a_class, 4)
    covered = []
    for _ in range(150):
        slips = random.random((2, len(actual))) < 0.01
        slips[1] |= struck(random, [1] * 5 + [0.75], actual, photos, True)
        low, high = compare(*np.where(slips, -1, actual), actual, photos=photos)["interval"]
        covered.append(low <= 99 * 0.25 / 6 <= high)
    assert np.mean(covered) >= 0.93


def test_a_flawless_design_gets_about_the_exact_interval_of_its_photos():
    actual, photos = layout([2] * 6, 8)
    exact = 100 * binomtest(12, 12).proportion_ci().low
    assert exact < interval(False, actual, photos)[0] < exact + 5
