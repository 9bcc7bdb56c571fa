import json

import numpy as np
import pytest
import torch
from support.counting import cells, count_drawn, drawn

from pcb_precision import ViewCounter, count_regions, count_views

SPILL = """
    ..........
    ..******..
    ..******..
    ..**AA**..
    ..**AA**..
    ..******..
    ..******..
    ..........
"""
BLANK = np.zeros((4, 6))

# tp, fn, fp, tn
WORKED_CASES = {
    "good view, 3 markings": ("*..*. ..... ..*..", {"view_labels": ["good"]}, (0, 0, 1, 0)),
    "bad view, nothing drawn, 4 markings": ("*..*. ..... *..*.", {"view_labels": ["bad"]}, (1, 0, 0, 0)),
    "a marking on the region and one off it": ("1A... 11... ....*", {}, (1, 0, 1, 0)),
    "5 regions, 3 marked, 2 stray markings": ("A.A.A.1.1 ......... .*.....*.", {}, (3, 2, 1, 0)),
    "2 markings on A, 1 on B, none on C": ("A1A.1A.11 ......... ....*....", {}, (2, 1, 1, 0)),
    "both marked, clean background": ("A1..A .....", {}, (2, 0, 0, 1)),
    "another class's regions are good": ("A.B.2 .....", {"defect_class": 1}, (1, 0, 1, 2)),
    "a marking that spills": (SPILL, {}, (1, 0, 1, 0)),
    "the same with a margin": (SPILL, {"margin": 2}, (1, 0, 0, 1)),
}
OUR_DECISIONS = {
    "a margin that is too small": (SPILL, {"margin": 1}, (1, 0, 1, 0)),
    "a margin that leaves no background": (SPILL, {"margin": 10**9}, (1, 0, 0, 0)),
    "corners connect": ("A.. .1. ..1", {}, (1, 0, 0, 1)),
    "a row's end does not touch the next row's start": ("..A 1..", {}, (1, 1, 0, 1)),
    "touching classes stay apart": ("A2.", {}, (1, 1, 0, 1)),
    "no background pixel": ("A1 11", {}, (1, 0, 0, 0)),
    "a hole is background": ("111 1*1 111", {}, (0, 1, 1, 0)),
    "equal is not above": ("A.*", {"threshold": 0.9}, (0, 1, 0, 1)),
    "equal in float32 is not above": ("1..", {"threshold": 0.1}, (0, 1, 0, 1)),
    "nor is the score itself": ("A.*", {"threshold": float(np.float32(0.9))}, (0, 1, 0, 1)),
    "no label and nothing drawn is good": ("...", {}, (0, 0, 0, 1)),
    "bad with nothing drawn, one class": ("*..", {"view_labels": ["Bad"], "defect_class": 1}, (1, 0, 0, 0)),
}


@pytest.mark.parametrize("case", WORKED_CASES | OUR_DECISIONS)
def test_region_counts(case):
    picture, options, expected = (WORKED_CASES | OUR_DECISIONS)[case]
    assert cells(count_drawn(picture, **options)) == expected


def test_trained_views_are_skipped():
    result = count_drawn("A.", "A.", "A.", count=count_views, trained=[True, False, True])
    assert cells(result) == (1, 0, 0, 0)
    assert (result["views"], result["trained_views_skipped"], result["counts"][0]["view"]) == (1, 2, 1)
    assert cells(count_drawn("A.", trained=[True])) == (0, 0, 0, 0)


def test_151_views():
    result = count_drawn(*[".."] * 136, ".*", *["A."] * 14, count=count_views)
    assert cells(result) == (14, 0, 1, 136)
    assert result["f1"] == pytest.approx(28 / 29)


def test_a_view_is_scored_wherever_its_highest_pixel_lies():
    assert cells(count_drawn("1.*", "B..", count=count_views, defect_class=1)) == (1, 0, 1, 0)


def test_the_chosen_plane_scores_every_count():
    planes = np.stack([drawn("A.2.*")[0], drawn("1.B..")[0]])
    result = count_regions([planes], [drawn("1.2..")[1]], labels=["Short", "spur"])
    assert cells(result) == (2, 0, 1, 0)
    assert {own["defect_class"]: cells(own) for own in result["per_class"]} == {
        "short": (1, 0, 1, 1),
        "spur": (1, 0, 0, 2),
    }


def test_white_marks_defects_of_any_class():
    scores, mask = drawn("A..")
    result = count_regions([np.stack([scores * 0, scores])], [mask * 255])
    assert (cells(result), result["per_class"], result["counts"][0]["label"]) == ((1, 0, 0, 1), [], None)
    assert cells(count_regions([scores], [mask * 255], defect_class=1)) == (1, 0, 0, 1)


def test_spill_is_told_apart_from_other_false_calls():
    result = count_drawn(SPILL, "A.......*")
    assert (result["fp"], result["precision"]) == (2, 0.5)
    assert result["spill"] == {"margin": 3, "false_calls": 1, "precision": pytest.approx(2 / 3)}


def test_two_thresholds():
    scores = [np.full((1, 1), score) for score in (0.3, 0.5, 0.7, 0.8, 0.2, 0.6, 0.9, 0.95)]
    result = count_views(scores, [[]] * 8, view_labels=["good"] * 4 + ["bad"] * 4, threshold=0.3, upper_threshold=0.7)
    assert result["matrix"] == [[1, 2, 1], [1, 1, 2]]
    rates = [result[key] for key in ("precision", "recall", "escape_rate", "false_call_rate", "review_rate")]
    assert rates == [2 / 5, 2 / 4, 1 / 4, 1 / 4, 3 / 8]


def test_a_ratio_of_nothing_is_none():
    result = count_drawn("...", area_threshold=0.5)
    assert [result[key] for key in ("precision", "recall", "f1", "escape_rate", "roc", "best")] == [None] * 6
    assert result["area"]["precision"] is None
    assert json.loads(json.dumps(result, allow_nan=False)) == result


def test_rows_lead_to_each_error():
    region, background = count_drawn("..... .11.. ....*", names=["a.png"])["counts"]
    assert region.items() >= {"view": "a.png", "region": 1, "box": [1, 1, 3, 2], "outcome": "fn"}.items()
    assert background.items() >= {"kind": "background", "peak": [4, 2], "actual": "good", "outcome": "fp"}.items()


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([{"box": [0, 0, 2, 2]}, {"box": [2, 0, 4, 2]}], (1, 1, 0, 1)),
        ([{"box": [0, 0, 2, 2]}, {"box": [1, 1, 3, 3]}], (2, 0, 0, 1)),
        ([{"box": [1.9, 1.9, 1.2, 1.2], "class": "Short"}], (1, 0, 0, 1)),
        ([{"box": [-5, -5, 1, 1], "label": 2, "note": "cut off"}], (0, 1, 1, 0)),
        ([{"polygon": [[0, 0], [4, 0], [0, 4]]}], (1, 0, 0, 1)),
        ([{"polygon": [[4, 0], [4, 4], [0, 4]]}], (0, 1, 1, 0)),
        ([{"box": [0, 0, 2, 2], "mask": [[1, 1], [1, 0]]}], (0, 1, 1, 0)),
    ],
)
def test_each_drawn_shape_is_one_region(shapes, expected):
    assert cells(count_regions([drawn("...... .*.... ...... ......")[0]], [shapes])) == expected


@pytest.mark.parametrize(
    "convert",
    [
        lambda scores, mask: (scores.tolist(), mask.tolist()),
        lambda scores, mask: (np.asfortranarray(scores), np.asfortranarray(mask)),
        lambda scores, mask: (scores.astype(">f8"), mask.astype(np.int64)),
        lambda scores, mask: (scores.astype(np.float16), mask.astype(np.float32)),
        lambda scores, mask: (scores > 0.5, mask > 0),
        lambda scores, mask: (np.where(scores > 0.5, scores, -0.0), mask * 255),
        lambda scores, mask: (torch.tensor(scores[None], requires_grad=True).bfloat16(), torch.tensor(mask[None])),
    ],
)
def test_any_kind_of_array(convert):
    scores, mask = convert(*drawn("A.1.. ....*"))
    assert cells(count_regions([scores], [mask])) == (1, 1, 1, 0)


def test_scores_are_never_rescaled():
    scores, mask = drawn("A.1")
    result = count_regions([scores * 100 - 50], [mask], threshold=0)
    assert [row["score"] for row in result["counts"]] == pytest.approx([40, -40, -40])
    assert cells(result) == (1, 1, 0, 1)


@pytest.mark.parametrize(
    ("scores", "masks", "options", "message"),
    [
        ([], [], {}, "no data"),
        ([BLANK], [BLANK, BLANK], {}, "lengths differ"),
        (iter([BLANK]), iter([BLANK, BLANK]), {}, "lengths differ"),
        (iter([BLANK, BLANK]), iter([BLANK, BLANK]), {"trained": [False]}, "lengths differ"),
        (iter([BLANK]), iter([BLANK]), {"trained": [False, False]}, "lengths differ"),
        (BLANK, BLANK, {}, "H x W or C x H x W"),
        ([BLANK], [BLANK.T], {}, "mask of that size"),
        ([BLANK], [None], {}, "reference is None"),
        ([BLANK, [[0, np.nan]]], [[], []], {}, "view 1: .* NaN"),
        ([[[0, -np.nan]]], [[[0, 1]]], {"threshold": 0.5}, "NaN"),
        ([[[0, np.inf]]], [[]], {"threshold": 0.5}, "infinite"),
        ([[[0.5, 1.5]]], [[]], {}, "threshold must be given"),
        ([[[0.5, -0.1]]], [[]], {}, "threshold must be given"),
        ([BLANK], [BLANK + 0.5], {}, "fractions"),
        ([BLANK], [BLANK - 1], {}, "negatives"),
        ([BLANK], [BLANK + np.nan], {}, "NaN"),
        ([BLANK], [np.arange(24).reshape(4, 6) * 11], {}, "24 different values, as if blurred"),
        ([[[0, 0]]], [[[1, 255]]], {}, "the values 0, 1, 255"),
        ([[BLANK, BLANK]], [BLANK + 3], {}, "no class 3"),
        ([[BLANK, BLANK], BLANK], [[], []], {}, "view 1: its map has 1 planes"),
        ([[BLANK, BLANK]], [[]], {"labels": ["a", "b", "c"]}, "2 planes, but there are 3 labels"),
        ([[BLANK, BLANK]], [[{"box": [0, 0, 1, 1], "label": "spur"}]], {}, "give labels="),
        ([[BLANK, BLANK]], [[]], {"view_labels": ["bad"], "defect_class": 1}, "unknown which"),
        ([[BLANK, BLANK]], [BLANK + 255], {"defect_class": 1}, "unknown which"),
        ([BLANK], [BLANK + 1], {"view_labels": ["good"]}, "labelled good, but has a drawn region"),
        ([BLANK], [[]], {"view_labels": ["fine"]}, '"good" or "bad"'),
        ([BLANK], [[]], {"trained": ["False"]}, "True or False"),
        ([BLANK], [[]], {"defect_class": 0}, "count from 1"),
        ([BLANK], [[{"box": [0, 0, 1, 1], "label": "spur"}]], {"defect_class": "spurr"}, "the classes are"),
        ([BLANK], [[{"box": [9, 9, 12, 12]}]], {}, "covers no pixel"),
        ([BLANK], [[{"bbox": [0, 0, 1, 1], "category": 0}]], {}, "'bbox', 'category'"),
        ([BLANK], [[{"box": [0, 0, 1]}]], {}, "a drawn shape is"),
        ([BLANK], [[]], {"margin": 1.5}, "whole number"),
        ([BLANK], [[]], {"threshold": (0.3, 0.7)}, "upper_threshold="),
        ([BLANK], [[]], {"threshold": np.nan}, "finite number"),
        ([BLANK], [[]], {"threshold": 0.6, "upper_threshold": 0.4}, "is below"),
        ([BLANK], [[]], {"threshold": "best"}, "no count is actually bad"),
    ],
)
def test_bad_input(scores, masks, options, message):
    with pytest.raises(ValueError, match=message):
        count_regions(scores, masks, **options)


def test_a_failed_batch_adds_nothing():
    counter = ViewCounter()
    with pytest.raises(ValueError, match="NaN"):
        counter.add_batch([BLANK, BLANK + np.nan], [[], []])
    assert len(counter) == 0
