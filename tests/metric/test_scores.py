import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from sklearn import metrics

from pcb_precision import CLASSES, classification_scores, compare
from pcb_precision.classification import score_tally
from pcb_precision.tally import Tally

PREDICTED, ACTUAL = [0, 1, 1, 2, 0], [0, 0, 1, 2, 2]


@pytest.mark.filterwarnings("ignore:y_pred contains", "ignore:A single label")
@pytest.mark.parametrize("seed", range(40))
def test_against_scikit_learn(seed):
    random = np.random.default_rng(seed)
    ids = random.choice([8, 300, 10**12][seed % 3], random.integers(1, 8), replace=False) - 3
    size = 70_000 if seed < 3 else random.integers(1, 200)
    actual = random.choice(ids, size, p=random.dirichlet(np.ones(len(ids))))
    predicted = np.where(random.random(size) < 0.6, actual, random.choice(ids, size))
    scores = classification_scores(predicted, actual)

    present = scores["labels"]
    precision, recall, f1, support = metrics.precision_recall_fscore_support(
        actual, predicted, labels=present, zero_division=np.nan
    )
    assert present == sorted(set(actual))
    assert scores["average_precision_rate"] == pytest.approx(100 * metrics.balanced_accuracy_score(actual, predicted))
    assert scores["accuracy"] == pytest.approx(100 * metrics.accuracy_score(actual, predicted))
    assert scores["classification_precision_rate"] == pytest.approx(100 * recall)
    assert np.array(scores["precision"], float) == pytest.approx(100 * precision, nan_ok=True)
    assert scores["f1"] == pytest.approx(100 * f1)
    assert scores["support"] == support.tolist()
    matrix = metrics.confusion_matrix(actual, predicted, labels=scores["confusion_labels"])
    assert scores["confusion_matrix"] == matrix[: len(present)].tolist()
    assert scores == classification_scores(predicted.tolist(), actual.tolist())
    assert json.loads(json.dumps(scores, allow_nan=False)) == scores


@pytest.mark.parametrize("photos", [None, [5, 5, 6, 7, 8]])
@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        iter,
        pa.array,
        lambda ids: pd.Series(ids, index=range(9, 4, -1), dtype="Int64"),
        lambda ids: [float(number) for number in ids],
        lambda ids: [np.int8(number) for number in ids],
        lambda ids: list(torch.tensor(ids)),
        lambda ids: np.array(ids)[:, None],
        *(lambda ids, kind=kind: np.array(ids, kind) for kind in ("u1", "i1", "u8", "f2", "f8", object)),
        *(lambda ids, kind=kind: torch.tensor(ids).to(kind) for kind in (torch.int32, torch.bfloat16, torch.half)),
    ],
)
def test_any_container_of_ids(convert, photos):
    given = classification_scores(convert(PREDICTED), convert(ACTUAL), photos=photos and convert(photos))
    assert given == classification_scores(PREDICTED, ACTUAL, photos=photos)
    assert {type(label) for label in given["labels"]} == {int}


@pytest.mark.parametrize(
    "convert",
    [np.array, np.ndarray.tolist, list, lambda m: torch.tensor(m, requires_grad=True).bfloat16(), torch.tensor],
)
def test_logits(convert):
    logits = np.eye(4)[PREDICTED] * 3 - 5
    scores = classification_scores(convert(logits), ACTUAL)
    assert (scores["classification_precision_rate"], scores["coverage"]) == ([50, 100, 50], "3 of 4 classes")


@pytest.mark.parametrize(
    ("predictions", "references", "labels", "rates", "coverage"),
    [
        (["Spur", "missing hole"], np.array(["spur", "Missing-Hole"]), None, {"missing_hole": 100, "spur": 100}, 6),
        (["unknown", "short"], ["short", "short"], None, {"short": 50}, 6),
        (["unknown"], ["short"], None, {"short": 0}, 6),
        (["spur"], ["short"], None, {"short": 0}, 6),
        (["短路", "开路"], np.array(["短路".encode(), "开路".encode()]), None, {"开路": 100, "短路": 100}, None),
        (["02", "2"], ["2", "2"], None, {"2": 50}, None),
        ([0, 1], [0, 1], None, {0: 100, 1: 100}, None),
        ([1, 1], [0, 0], None, {0: 0}, 2),
        ([-1, 0], [0, 0], None, {0: 50}, None),
        ([True, False], [1, 1], None, {1: 50}, 2),
        ([0, None, 1], [0, -100, 1], None, {0: 100, 1: 100}, None),
        (np.array([0, 5, 1]), np.array([0, -100, 1]), None, {0: 100, 1: 100}, None),
        ([3, 4], ["Short", "short"], CLASSES, {"short": 50}, 6),
        (["b", 7], [1, 0], ["Z", "b"], {"z": 0, "b": 100}, None),
        ([1, 0], [1, 0], {"1": "b", "0": "z", "2": "c"}, {"z": 100, "b": 100}, 3),
        ([5, 7], [5, 5], [5, 7, 9], {5: 50}, 3),
    ],
)
def test_classes(predictions, references, labels, rates, coverage):
    scores = classification_scores(predictions, references, labels=labels)
    assert list(zip(scores["labels"], scores["classification_precision_rate"], strict=True)) == list(rates.items())
    assert scores["coverage"] == (coverage and f"{len(rates)} of {coverage} classes")


@pytest.mark.parametrize(
    ("predictions", "references", "options", "message"),
    [
        ([0.7, 1], [0, 1], {}, "predictions must be whole .* 0.7"),
        (np.array([0, 1]), np.array([0, 1.5]), {}, "references must be whole .* 1.5"),
        (np.array([0, np.nan]), np.array([0, 1]), {}, "nan"),
        (np.array([0, np.inf]), np.array([0, 1]), {}, "inf"),
        ([0, None], [0, 1], {}, "None"),
        (["short", " "], ["short", "spur"], {}, "one is ' '"),
        ([0, {}], [0, 1], {}, "one id or name"),
        ([0, 1], [0], {}, "2 predictions, 1 references"),
        ([0], [0], {"photos": [1, 2]}, "2 photos"),
        ([0], [0], {"photos": [None]}, "photos must name"),
        ([], [], {}, "no data"),
        (np.empty((0, 6)), np.empty(0), {"photos": []}, "no data"),
        ([0], [-100], {}, "no data"),
        (None, [0], {}, "list, array or tensor"),
        ("short", "short", {}, "list, array or tensor"),
        (["LABEL_0", "LABEL_1"], ["short", "spur"], {}, "no class in common"),
        (["LABEL_0", "LABEL_1"], [0, 1], {"labels": CLASSES}, "no class in common"),
        ([3, 4], ["short", "spur"], {}, "give labels="),
        (["0", "1"], [0, 1], {}, "ids and names are mixed"),
        ([0], [6], {"labels": CLASSES}, "not among the labels"),
        ([0], [0], {"labels": ["Short", "short"]}, "one class twice"),
        ([[0, np.nan]], [0], {}, "NaN"),
        ([[0, 1], [0]], [0, 1], {}, "differ in length"),
        ([[0, 1]], [2], {}, "no column"),
        ([[0, 1]], [1], {"labels": CLASSES}, "2 columns, but there are 6 labels"),
        ([0], [[0, 1]], {}, "one value an example"),
        (np.arange(6000), np.arange(6000), {}, "the limit is 5,000"),
    ],
)
def test_bad_input(predictions, references, options, message):
    with pytest.raises(ValueError, match=message):
        classification_scores(predictions, references, **options)


def test_tallies_merge_through_json():
    first = Tally().add_batch(["spur", "short"], ["spur", -100], photos=["a", "b"])
    first.merge(json.loads(json.dumps(Tally().add_batch(["short", "spur"], ["spur", "spur"], ["c", "a"]).state())))
    whole = Tally().add_batch(["spur", "short", "spur"], ["spur"] * 3, ["a", "c", "a"])
    from_parts, at_once = (score_tally(tally) for tally in (first, whole))
    assert from_parts == at_once


def test_compare_gives_the_difference_of_the_scores():
    result = compare(ACTUAL, PREDICTED, iter(ACTUAL))
    assert result["average_precision_rates"] == pytest.approx([100, 200 / 3])
    assert result["difference"] == pytest.approx(100 / 3)
    assert result["interval"][0] < result["difference"] < result["interval"][1]
