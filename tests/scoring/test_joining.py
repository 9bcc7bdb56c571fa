"""Predictions checked against a dataset, against each other, and beside the paper."""

import json

import pandas as pd
import pytest

from pcb_baseline import score
from pcb_baseline.results import wording
from pcb_baseline.scoring.scores import summarize
from pcb_boards.crop_sets import plan_crops, rows_digest
from pcb_boards.sources import open_source
from pcb_boards.synthetic import synthetic_source, write_voc
from pcb_precision import CLASSES, compare


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_voc(synthetic_source(designs=3, photos_per_class=1), tmp_path_factory.mktemp("boards") / "voc")


@pytest.fixture(scope="module")
def rows(source):
    return plan_crops(open_source(source))["test"]


@pytest.fixture
def frame(rows):
    """Right but for the spurs, in another order than the dataset's."""
    frame = pd.DataFrame([(row.crop_id, row.photo, row.label) for row in rows], columns=["crop_id", "photo", "label"])
    return frame.assign(prediction=frame.label.replace("spur", "short")).sample(frac=1, random_state=0)


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="a.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda frame: frame[["crop_id", "prediction"]], {}),
        (lambda frame: frame.assign(label=frame.prediction, photo=range(len(frame))), {}),
        (lambda frame: frame.assign(prediction=frame.prediction.map(CLASSES.index)), {}),
        (lambda frame: frame.assign(prediction=frame.prediction.map(CLASSES[::-1].index)), {"labels": CLASSES[::-1]}),
        (lambda frame: frame.rename(columns={"crop_id": "key"}), {"id_column": "key"}),
    ],
)
def test_labels_and_photos_come_from_the_dataset(source, rows, frame, saved, change, options):
    expected = score(saved(frame))
    results = score(saved(change(frame)), source=source, **options)
    assert results["classification_precision_rate"] == [100, 100, 100, 100, 0, 100]
    assert results["interval"] == pytest.approx(expected["interval"])
    assert (results["data"]["digest"], results["data"]["crops"]) == (rows_digest(rows), len(rows))
    assert "paper" not in results


def test_labels_that_are_not_the_datasets_are_pointed_out(source, frame, saved, caplog):
    score(saved(frame.assign(label=frame.prediction)), source=source)
    assert f"{sum(frame.label == 'spur')} of its labels are not the dataset's" in caplog.text


def test_json_may_map_crop_ids_to_predictions(source, frame, tmp_path):
    (tmp_path / "a.json").write_text(frame.set_index("crop_id").label.to_json())
    assert score(tmp_path / "a.json", source=source)["average_precision_rate"] == 100


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda frame: frame[2:], {}, "no row for 2 of the"),
        (lambda frame: pd.concat([frame, frame[:1]]), {}, "repeated rows for 1"),
        (lambda frame: pd.concat([frame, frame[:1].assign(crop_id="x")]), {}, r"1 ids that are not in .*\('x'\)"),
        (lambda frame: frame, {"split": "val"}, "not in the val split"),
        (lambda frame: frame, {"split": "dev"}, "has no dev split"),
        (lambda frame: frame, {"config": "boards"}, "whole photos"),
        (lambda frame: frame.drop(columns="crop_id"), {}, "no crop_id column"),
        (lambda frame: frame.drop(columns="prediction"), {}, "no prediction column"),
        (lambda frame: frame.assign(prediction=frame.label.map(CLASSES.index) + 1), {}, "count from 1"),
    ],
)
def test_rows_that_are_not_the_split_are_refused(source, frame, saved, change, options, cause):
    with pytest.raises(ValueError, match=cause):
        score(saved(change(frame)), source=source, **options)


def test_a_config_without_a_source_is_not_ignored(frame, saved):
    with pytest.raises(ValueError, match="need --source"):
        score(saved(frame), config="unseen-boards-0")


def test_all_folds_pool_to_every_crop_once(source, saved):
    every = [row for rows in plan_crops(open_source(source)).values() for row in rows]
    frame = pd.DataFrame({"crop_id": [row.crop_id for row in every], "pred": [row.label for row in every]})
    results = score(saved(frame), source=source, config="unseen-boards")
    assert (sum(results["support"]), len(results["boards"])) == (len(every), 3)


def test_two_files_are_paired_by_crop(source, frame, saved, cli):
    better = frame.assign(prediction=frame.label)
    paths = saved(better), saved(frame[::-1].drop(columns="photo"), "b.csv")
    expected = compare(better.prediction, frame.prediction, frame.label, photos=frame.photo)
    printed = json.loads(cli("score", *paths, "--source", source, "--json").stdout)
    for results in (score(*paths), printed):
        assert results["difference"] == pytest.approx(100 / 6)
        assert results["interval"] == pytest.approx(expected["interval"], abs=1)
        assert results["a"]["average_precision_rate"] == 100
    assert "A minus B: +16.67" in cli("score", *paths).stdout


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: frame[1:], "b.csv: it has no row for 1 of"),
        (lambda frame: frame.assign(label=frame.prediction), "their labels differ"),
        (lambda frame: frame.drop(columns="crop_id")[::-1], "--id-column"),
        (lambda frame: frame.drop(columns="crop_id")[1:], "not about the same crops"),
    ],
)
def test_files_about_other_crops_are_not_compared(frame, saved, change, cause):
    with pytest.raises(ValueError, match=cause):
        score(saved(frame), saved(change(frame), "b.csv"))


@pytest.mark.parametrize(
    ("interval", "verdict"), [([0.1, 2], "A is better"), ([-2, -0.1], "B is better"), ([-1, 3], "do not show")]
)
def test_a_winner_is_named_only_when_the_interval_leaves_out_zero(interval, verdict):
    assert verdict in wording.verdict({"interval": interval})


@pytest.mark.parametrize(("p_value", "verdict"), [(0.002, "B is ahead on more photos"), (0.06, "These crops do not")])
def test_a_small_lead_on_many_photos_is_reported(p_value, verdict):
    comparison = {"interval": [-2, 1], "sign_test": {"ahead": 1, "behind": 13, "p_value": p_value}}
    assert wording.verdict(comparison).startswith(verdict)


@pytest.mark.parametrize(
    ("data", "crops", "caveat"),
    [
        ({}, 1148, None),
        ({"config": "unseen-boards-0"}, 1148, "splits by design"),
        ({"split": "val"}, 1148, "this score is for 'val'"),
        ({}, 200, "this score is on 200"),
    ],
)
def test_the_paper_stands_beside_hripcb_only_and_says_when_it_does_not_compare(data, crops, caveat):
    predictions = [{"photo": row, "board": None, "label": "spur", "prediction": "Spur"} for row in range(crops)]
    data = {"kind": "hripcb", "config": "paper", "split": "test"} | data
    results = summarize(predictions, CLASSES, data)
    assert wording.class_table(results)[1] == [["spur", f"{crops:,}", "100.00", "93.65", "100.00", "100.00"]]
    assert caveat in wording.caveats(results)[0] if caveat else not wording.caveats(results)
    for kind in ("synthetic", "deeppcb", "own"):
        assert "paper" not in summarize(predictions, CLASSES, data | {"kind": kind})


def test_the_complete_hripcb_compares_with_the_paper(real_data, saved):
    source = real_data / "hripcb-rebuilt"
    rows = plan_crops(open_source(source))["test"]
    frame = pd.DataFrame({"crop_id": [row.crop_id for row in rows], "pred": "spur"})
    results = score(saved(frame), source=source)
    assert results["average_precision_rate"] == pytest.approx(100 / 6)
    assert (results["paper"]["average_precision_rate"], results["paper"]["caveat"]) == (97.74, None)
