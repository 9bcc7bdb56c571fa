"""What the first release stored opens whole and gives the same answers. The boards are synthetic."""

import csv
import json
import shutil
from pathlib import Path

import datasets
import pytest

import pcb_baseline
import pcb_defects
from pcb_precision.detection import detection_scores

SCORES = ("average_precision_rate", "confusion_matrix", "labels", "support")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), folder)
    return folder


@pytest.fixture(scope="module")
def answers(stored):
    return json.loads((stored / "answers.json").read_text())


def table(file):
    with file.open(newline="") as lines:
        return list(csv.DictReader(lines))


@pytest.mark.parametrize("config", ["paper", "boards"])
def test_a_built_dataset_gives_its_own_rows_as_a_source(stored, config):
    def rows(splits):
        return {str(split): [row | {"image": row["image"].tobytes()} for row in splits[split]] for split in splits}

    as_built = rows(datasets.load_dataset(str(stored / "dataset"), config))
    assert list(as_built) == ["train", "val", "test"]
    assert rows(pcb_defects.load(stored / "dataset", config)) == as_built


@pytest.mark.parametrize("form", ["benchmark folder", "ONNX file", "weights"])
def test_a_model_predicts_the_same_and_remembers_its_photos(stored, answers, tmp_path, form):
    model = {"benchmark folder": stored / "benchmark", "ONNX file": stored / "benchmark/model/model.onnx"}.get(form)
    model = model or shutil.copytree(
        stored / "benchmark/model", tmp_path / "m", ignore=shutil.ignore_patterns("*.onnx")
    )
    results = pcb_baseline.evaluate(model, stored / "dataset", split="all", predictions=tmp_path / "new.csv")
    assert [results[key] for key in SCORES] == [answers["evaluate"][key] for key in SCORES]
    assert results["data"]["digest"] == answers["evaluate"]["data"]["digest"]
    assert results["overlap"]["photos_left_out"] == answers["evaluate"]["overlap"]["photos_left_out"] > 0
    for new, old in zip(table(tmp_path / "new.csv"), table(stored / "predictions.csv"), strict=True):
        assert (new["crop_id"], new["prediction"]) == (old["crop_id"], old["prediction"])
        assert float(new["confidence"]) == pytest.approx(float(old["confidence"]), abs=1e-4)


def test_a_model_inspects_the_same(stored, answers):
    assert (stored / "benchmark/model/second_look.onnx").is_file()
    new, old = pcb_baseline.inspect(stored / "benchmark", source=stored / "dataset"), answers["inspect"]
    assert [(p["image"], p["status"]) for p in new["photos"]] == [(p["image"], p["status"]) for p in old["photos"]]
    agreement = detection_scores(*([photo["defects"] for photo in each["photos"]] for each in (new, old)))
    assert agreement["f_score"] == 100


def test_stored_predictions_score_as_their_results_say(stored):
    results = json.loads((stored / "benchmark/results.json").read_text())
    again = pcb_baseline.score(stored / "benchmark/predictions.csv", source=stored / "dataset")
    assert [again[key] for key in SCORES] == [results[key] for key in SCORES]
    assert again["data"].items() >= results["data"].items()


def test_stored_folders_are_still_ours_to_publish_and_replace(stored, tmp_path):
    for folder, kind in (("dataset", "dataset"), ("benchmark", "model")):
        assert pcb_baseline.publish(stored / folder, "owner/name", dry_run=True)["repo_type"] == kind
    copy = shutil.copytree(stored / "dataset", tmp_path / "dataset")
    assert pcb_defects.build(stored / "dataset", copy)["photos"] == 11
