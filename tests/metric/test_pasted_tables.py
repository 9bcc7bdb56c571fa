"""What is pasted into the app gives the result, or the message, of a file with the same cells."""

import json
import re

import pytest

from pcb_baseline import score
from pcb_precision.pasted_tables import read_pasted
from pcb_precision.table_headers import Wanted
from pcb_precision.table_rows import as_predictions, score_table

IDS = [f"c{row}" for row in range(7)]
LABELS = ["dent", "dent", "dent", "scratch", "scratch", "缺孔", "缺孔"]
PREDICTED = ["dent", "scratch", "dent", "scratch", "unknown", "缺孔", "缺孔"]
PHOTOS = list("aabbccd")


def lines(*columns, header=None, between="\t", step=1):
    rows = [between.join(cells) for cells in zip(*columns, strict=True)][::step]
    return "\n".join([header, *rows] if header else rows) + "\n"


def pasted(predictions, references="", photos="", named=None):
    texts = {"prediction": predictions, "label": references, "photo": photos}
    return score_table(as_predictions(read_pasted(texts, Wanted(("prediction", "label"), named or {})), []), None)


@pytest.fixture
def saved(tmp_path):
    def run(*columns):
        header = ",".join(["prediction", "label", "photo"][: len(columns)])
        (tmp_path / "a.csv").write_text(lines(*columns, header=header, between=","))
        return score(tmp_path / "a.csv")

    return run


WHOLE = lines(IDS, LABELS, PREDICTED, header="crop_id\tY True\ty_pred")
WITHOUT_PHOTOS = {
    "columns": (lines(PREDICTED), lines(LABELS)),
    "headers": (lines(PREDICTED, header="Prediction"), lines(LABELS, header="Ground truth")),
    "one header": (lines(PREDICTED, header="pred"), lines(LABELS)),
    "titles": ("Run 3\n\n" + lines(PREDICTED, header='"pred"'), "\ufeff" + lines(LABELS, header="label") + "\n\n"),
    "an empty row": (lines([*PREDICTED[:2], "", *PREDICTED[2:]]), lines([*LABELS[:2], " ", *LABELS[2:]])),
    "joined files": (lines([*PREDICTED, "pred"], header="pred"), lines([*LABELS, "gt"], header="gt")),
    "lists": (", ".join(PREDICTED), "\uff0c".join(["label", *LABELS])),
    "Python's lists": (str(PREDICTED), json.dumps(LABELS, ensure_ascii=False)),
    "ids in another order": (
        lines(IDS, PREDICTED, header="crop_id,prediction", between=","),
        lines(IDS, LABELS, header="id\tlabel", step=-1),
    ),
    "pandas' index": (
        lines(IDS, PREDICTED, header="\tpred"),
        lines(IDS, LABELS, header=",label", between=",", step=-1),
    ),
    "ids on one side": (lines(IDS, PREDICTED, header="crop_id\tprediction"), lines(LABELS)),
    "answers": (lines([json.dumps({name: 0.9, "x": 0.1}) for name in PREDICTED], header="scores"), lines(LABELS)),
    "one table": (WHOLE, ""),
    "one table in the second box": (" ", WHOLE),
    "one table twice": (WHOLE, WHOLE),
    "records": (json.dumps([{"label": a, "pred": b} for a, b in zip(LABELS, PREDICTED, strict=True)]), ""),
}
WITH_PHOTOS = {
    "a third box": (lines(PREDICTED), lines(LABELS), lines(PHOTOS, header="photo")),
    "in the table": (lines(PREDICTED, LABELS, PHOTOS, header="pred;gold;photo", between=";"),),
    "beside the references": (
        lines(IDS, PREDICTED, header="id\tpred"),
        lines(IDS, LABELS, PHOTOS, header="id\tlabel\tphoto", step=-1),
    ),
}


@pytest.mark.parametrize("case", WITHOUT_PHOTOS | WITH_PHOTOS)
def test_any_way_of_pasting_gives_the_files_result(saved, case):
    expected = saved(PREDICTED, LABELS, *[PHOTOS] * (case in WITH_PHOTOS))
    result = pasted(*(WITHOUT_PHOTOS | WITH_PHOTOS)[case])
    assert result == {key: expected[key] for key in result}


@pytest.mark.parametrize("gap", ["", "N/A", "0.5"])
@pytest.mark.parametrize("row", [0, 3, 6])
def test_a_cell_with_no_class_gives_the_files_message(saved, gap, row):
    predicted = [*PREDICTED[:row], gap, *PREDICTED[row + 1 :]]
    with pytest.raises(ValueError) as refusal:
        saved(predicted, LABELS)
    for join in (lines, ",".join):
        with pytest.raises(ValueError, match=re.escape(str(refusal.value).partition("a.csv: ")[2])):
            pasted(join(predicted), join(LABELS))


@pytest.mark.parametrize(
    ("predictions", "references", "cause"),
    [
        (lines(PREDICTED, header="Vorhersage"), lines(LABELS, header="Wahrheit"), "If it is a header"),
        (lines(PREDICTED, header="label"), lines(LABELS, header="label"), "If it is a header"),
        (lines(LABELS, header="label"), lines(PREDICTED, header="prediction"), "If it is a header"),
        (lines(IDS, PREDICTED, between=" "), lines(IDS, LABELS, between=" "), "start with an id"),
        (lines(IDS, PREDICTED, header="pred"), lines(IDS, LABELS, header="label"), "start with an id"),
        (lines(IDS, PREDICTED), lines(IDS, LABELS), "Predictions: it has no prediction column"),
        (lines(IDS, PREDICTED, header="nr\tpred"), lines(IDS, LABELS, header="nr\tlabel"), "no id column"),
        (lines(IDS, PREDICTED, header="id\tpred"), "id\tlabel\nc0\tdent", "no row for 6 of the 7 crops of Predictions"),
        (lines(PREDICTED), lines(LABELS[1:]), "7 predictions, 6 references"),
        (lines(PREDICTED), "", "give predictions and references"),
        ("", "", "give predictions and references"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(predictions, references, cause):
    with pytest.raises(ValueError, match=cause):
        pasted(predictions, references)


def test_unusual_headers_can_be_named_and_a_class_is_no_header():
    boxes = lines(IDS, PREDICTED, header="nr\tnet"), lines(IDS, LABELS, header="nr\tsoll", step=-1)
    named = {"crop_id": "nr", "prediction": "net", "label": "soll"}
    assert pasted(*boxes, named=named) == pasted(lines(PREDICTED), lines(LABELS))
    assert pasted("true\nfalse\nfalse", "true\ntrue\nfalse")["support"] == [1, 2]
