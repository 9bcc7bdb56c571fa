import numpy as np
import pytest

from pcb_precision.detection import detection_scores


def box(x0, y0, x1, y1, label="short"):
    return {"box": [x0, y0, x1, y1], "label": label}


DRAWN = [box(0, 0, 30, 30)]


@pytest.mark.parametrize(
    ("called", "drawn", "found", "false_calls", "class_accuracy", "f_score"),
    [
        ([box(0, 0, 30, 30, "Short")], DRAWN, 1, 0, 100, 100),
        ([box(0, 0, 30, 30, "spur")], DRAWN, 1, 0, 0, 0),
        ([box(10, 10, 20, 20)], DRAWN, 1, 0, 100, 0),  # on the defect, but too small to count for the F-score
        ([box(0, 0, 90, 30)], DRAWN, 1, 0, 100, 100),  # an IoU of 1/3
        ([box(0, 0, 91, 30)], DRAWN, 0, 1, None, 0),
        ([box(0, 0, 30, 30), box(1, 1, 30, 30)], DRAWN, 1, 1, 100, 200 / 3),
        ([box(0, 0, 40, 30)], [*DRAWN, box(10, 0, 40, 30)], 1, 0, 100, 200 / 3),
        ([], DRAWN, 0, 0, None, 0),
        (DRAWN, [], 0, 1, None, 0),
        ([], [], 0, 0, None, None),
    ],
)
def test_worked_cases(called, drawn, found, false_calls, class_accuracy, f_score):
    scores = detection_scores([called], [drawn])
    assert (scores["found"], scores["false_calls"], scores["class_accuracy"]) == (found, false_calls, class_accuracy)
    assert scores["f_score"] == pytest.approx(f_score)
    assert len(scores["boards"][0]["missed"]) == len(drawn) - found


def test_the_overlap_is_that_of_painted_masks():
    random = np.random.default_rng(0)
    for _ in range(100):
        corners = [[*start, *(start + random.integers(1, 20, 2))] for start in random.integers(0, 10, (2, 2))]
        masks = np.zeros((2, 30, 30), bool)
        for mask, (x0, y0, x1, y1) in zip(masks, corners, strict=True):
            mask[y0:y1, x0:x1] = True
        iou = random.uniform(0, 0.5)
        scores = detection_scores([[box(*corners[0])]], [[box(*corners[1])]], iou=iou)
        assert scores["f_score"] == 100 * (masks.all(axis=0).sum() / masks.any(axis=0).sum() > iou)


@pytest.mark.parametrize(("boards", "iou", "message"), [([[], []], 0.33, "2 boards"), ([[]], 33, "iou must")])
def test_bad_arguments(boards, iou, message):
    with pytest.raises(ValueError, match=message):
        detection_scores(boards, [[]], iou=iou)
