"""Tables of predictions as frameworks, spreadsheets and people save them."""

import csv
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score

from pcb_baseline import score
from pcb_baseline.results.spreadsheets import write_csv
from pcb_precision import CLASSES, classification_scores
from pcb_precision.table_formats import read_columns
from pcb_precision.table_headers import Wanted

# mouse_bite 1 of 2, short 1 of 1: AP_c is 75.
CLEAN = "label,prediction\nmouse_bite,mouse_bite\nmouse_bite,short\nshort,short\n"
COLUMNS = {"label": ["mouse_bite", "mouse_bite", "short"], "prediction": ["mouse_bite", "short", "short"]}
FRAME = pd.DataFrame(COLUMNS)

SAME_AS_CLEAN = {
    "clean.csv": CLEAN,
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "semicolons.csv": CLEAN.replace(",", ";"),
    "bars.txt": CLEAN.replace(",", "|"),
    "mark.CSV": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "no-last-line-end.csv": CLEAN.strip(),
    "spelling.csv": " LABEL , Prediction\nMouse bite , MOUSE-BITE\nmouse_bite,Short\n short\xa0,SHORT\n",
    "quotes-after-spaces.csv": '"label", "pred"\n"mouse_bite", "mouse_bite"\n"mouse_bite", "short"\n"short", "short"\n',
    "empty-rows.csv": "\n" + CLEAN.replace("\n", "\n\n,\n  \n,,,\n"),
    "title.csv": "Predictions,\nModel: a; b; c\nTarget,99\n\n" + CLEAN,
    "title-in-brackets.csv": "[draft] results\n" + CLEAN,
    "title-in-another-encoding.csv": ("Résultats\n" + CLEAN).encode("cp1252"),
    "long-cells.csv": FRAME.assign(embedding="é" * 140_000).to_csv(),
    "inches.csv": CLEAN.replace("\n", ',5"\n', 2).replace("short\n", "short,\n"),
    "excel-hint.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "joined.csv": CLEAN.replace("\nshort,", "\nlabel,prediction\nshort,"),
    "trailing-separator.csv": CLEAN.replace("\n", ",\n"),
    "scikit.csv": CLEAN.replace("label,prediction", "y_true,y_pred"),
    "words.csv": CLEAN.replace("label,prediction", "Ground truth,Predicted label"),
    "index.csv": FRAME.rename(columns={"label": "gold", "prediction": "pred"}).to_csv(),
    "notes.csv": FRAME.assign(note=['a, "b"\nc', "", "5;6"], photo="").to_csv(index=False),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True).replace("\n", "\r\n\r\n"),
    "uneven.jsonl": FRAME.to_json(orient="records", lines=True).replace('"short"}', '"short","logits":[1,2]}'),
    "lines.json": "\ufeff" + FRAME.to_json(orient="records", lines=True),
    **{f"{orient}.json": FRAME.to_json(orient=orient) for orient in ("records", "columns", "index", "split", "table")},
    "lists.json": json.dumps(COLUMNS | {"model": "mine"}),
    "nested.json": json.dumps({"model": "mine", "predictions": FRAME.to_dict("records")}),
    "plain.parquet": FRAME.to_parquet(),
    "categories.parquet": FRAME.astype("category").assign(logits=[[0.1, 0.2]] * 3).to_parquet(row_group_size=2),
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="predictions.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_any_way_of_saving_gives_the_same_score(saved, name):
    results = score(saved(SAME_AS_CLEAN[name], name))
    assert results["labels"] == ["mouse_bite", "short"]
    assert results["confusion_matrix"] == [[1, 1], [0, 1]]
    assert (results["average_precision_rate"], results["coverage"]) == (75, "2 of 6 classes")


@pytest.mark.parametrize(
    ("content", "options", "labels", "rates"),
    [
        ("y_true,y_pred\n0,0\n0,1\n1,1\n", {}, [0, 1], [50, 100]),
        ("y_true;y_pred\n0;0.0\n0,0;1.000e+00\n1;1\n-100;0\n", {}, [0, 1], [50, 100]),
        ("y_true,y_pred\n0,unknown\n0,0\n1,-1\n1,1\n", {}, [0, 1], [50, 50]),
        ("label,pred\nspur,0\nshort,0\n", {"labels": ["Spur", "Short"]}, ["spur", "short"], [100, 0]),
        ("label,pred\n0402,0402\n0603,0402\n", {}, ["0402", "0603"], [100, 0]),
        ("label,pred\n短路,短路\nnone,none\nnone,短路\n", {}, ["none", "短路"], [50, 100]),
        ("a,label\nspur,spur\n", {"label_column": "A", "prediction_column": "label"}, ["spur"], [100]),
        ("gold,defect\ndefect,defect\ngood,good\n", {"prediction_column": "defect"}, ["defect", "good"], [100, 100]),
        ("gold,label\nspur,short\n", {"prediction_column": "label"}, ["spur"], [0]),
        ('{"label": "spur", "pred": "spur"}', {}, ["spur"], [100]),
        (pd.DataFrame({"label": [0, 1], "pred": [0.0, 0.0]}).to_parquet(), {}, [0, 1], [100, 0]),
    ],
)
def test_ids_names_and_named_columns(saved, content, options, labels, rates):
    results = score(saved(content), **options)
    assert (results["labels"], results["classification_precision_rate"]) == (labels, rates)


REFUSED = {
    "it is empty": "",
    "it has no rows": "label,prediction\n",
    "no prediction column .*'guess'.*--prediction-column": "label,guess\nspur,spur\n",
    "'label' and 'gold' could each be the label": "gold,label,pred\nspur,spur,spur\n",
    "prediction is missing in 1 of its rows, first in data row 4": CLEAN + "Total,\n",
    "label is missing": CLEAN + "NaN,short\n",
    "prediction is missing in 1 of its rows, first in data row 2": '[{"label": 1, "pred": 1}, {"label": 1}]',
    "prediction is missing in 1": pd.DataFrame({"label": ["a", "a"], "pred": ["a", None]}).to_parquet(),
    "photo is missing": "photo,label,pred\na,spur,spur\n,spur,spur\n",
    "has 3 cells, not 2": CLEAN + "short,short,short\n",
    "opens a quote": 'label,pred,note\nspur,spur,"open\nspur,short,\n',
    "control character": CLEAN + "short\0,short\n",
    "'0.83' is a fraction": "label,pred\n1,0.83\n",
    "several values": '[{"label": 1, "pred": [1, 0]}]',
    "ids and names are mixed.*give --labels": "label,pred\nspur,4\n",
    "'short' and 'short.' seem to be one class": CLEAN + "short.,short\n",
    "no class in common": "label,pred\nspur,crack\n",
    "repeated rows for 1 of its crops \\('a'\\)": "crop_id,label,pred\na,spur,spur\na,spur,spur\n",
    "6,000 different values": "label,pred\n" + "".join(f"c{row},c1\n" for row in range(6000)),
    "not UTF-8": (CLEAN + "défaut,short\n").encode("cp1252"),
    "UTF-8 text": CLEAN.encode("utf-16"),
    "not valid JSON ": '[{"label": "spur",',
    "not valid JSON Lines": '{"label": 1, "pred": 1}\n{"label": 1,\n',
    "nested too deeply": "[" * 100_000,
    "neither a list of records": "[[1, 2], [1, 1]]",
    "cannot be read as a table": FRAME.to_parquet()[:-20],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(saved, cause):
    with pytest.raises(ValueError, match=f"predictions.csv: .*{cause}"):
        score(saved(REFUSED[cause]))


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_scikit_learn_overall_and_by_design(saved, seed):
    random = np.random.default_rng(seed)
    photos = random.integers(0, 60, 900)
    frame = pd.DataFrame({"photo": photos, "board": [f"0{photo % 3}" for photo in photos]})
    frame["label"] = random.choice(CLASSES, len(frame))
    frame["pred"] = np.where(random.random(len(frame)) < photos / 60, frame.label, random.choice(CLASSES, len(frame)))
    results = score(saved(frame.to_csv(index=False)))

    assert list(results["boards"]) == ["00", "01", "02"]
    for scores, rows in [(results, frame), *((results["boards"][name], rows) for name, rows in frame.groupby("board"))]:
        assert scores["average_precision_rate"] == pytest.approx(100 * balanced_accuracy_score(rows.label, rows.pred))
    by_photo = classification_scores(frame.pred, frame.label, photos=frame.photo)["interval"]
    assert results["interval"] == pytest.approx(by_photo)
    assert np.ptp(by_photo) > np.ptp(score(saved(frame[["label", "pred"]].to_csv()))["interval"])


def test_our_crop_ids_tell_which_rows_share_a_photo(saved):
    rows = [(f"p_{n // 4}", f"_d{n % 4 // 2}{'_m1' * (n % 2)}", "spur" if n < 8 else "short") for n in range(80)]
    alone = score(saved("crop_id,label,pred\n" + "".join(f"{p}{d},short,{c}\n" for p, d, c in rows)))
    told = score(saved("photo,label,pred\n" + "".join(f"{p},short,{c}\n" for p, _, c in rows), "told.csv"))
    assert (alone["interval_method"], alone["interval"]) == ("photos", told["interval"])


def test_a_design_with_no_valid_prediction_scores_zero(saved):
    results = score(saved("board,label,pred\nA,dent,dent\nB,dent,other\n"))
    assert [scores["average_precision_rate"] for scores in results["boards"].values()] == [100, 0]


def test_formulas_are_written_as_text_and_read_back(tmp_path):
    names = ["=1+1", "+x", "-x", "@SUM(A1)", "\uff1d1", "'=quoted", "it's", 'a,"b"']
    write_csv(tmp_path / "t.csv", ["prediction", "confidence"], [(name, -0.5) for name in [*names, "\t=1"]])
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        cells, numbers = zip(*list(csv.reader(file))[1:], strict=True)
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@", "\uff1d")) for cell in cells)
    assert set(numbers) == {"-0.5"}
    assert read_columns(tmp_path / "t.csv", Wanted(("prediction",)))["prediction"].tolist() == [*names, "=1"]


def test_a_csv_of_someone_else_is_not_replaced(saved):
    with pytest.raises(ValueError, match="did not write"):
        write_csv(saved(CLEAN), ["crop_id", "label"], [])


@pytest.mark.parametrize("name", ["clean.csv", "lines.jsonl", "plain.parquet"])
def test_the_command_loads_no_heavy_library(saved, name):
    command = [sys.executable, "-X", "importtime", "-m", "pcb_baseline.cli", "score", saved(SAME_AS_CLEAN[name], name)]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["average_precision_rate"] == 75
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert loaded.isdisjoint({"pandas", "datasets", "evaluate", "torch", "cv2"})


def test_the_command_prints_the_answer_or_one_message(cli, saved, tmp_path):
    assert "AP_c 75.00 (95 % interval" in (printed := cli("score", saved(CLEAN)).stdout)
    assert "2 of 6 classes" in printed
    assert "97.74" not in printed
    refused = cli("score", tmp_path / "absent.csv")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert refused.stderr == f"error: {tmp_path / 'absent.csv'} is not a file\n"
