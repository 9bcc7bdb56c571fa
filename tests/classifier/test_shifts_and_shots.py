import csv
import json

import numpy as np
import pytest
from huggingface_hub import ModelCard
from sklearn.metrics import balanced_accuracy_score

import pcb_baseline
from pcb_boards import crop_store
from pcb_boards.crop_sets import plan_crops, rows_digest
from pcb_boards.shifts import SHIFTS
from pcb_boards.sources import open_source


def test_a_benchmark_scores_each_shift_and_their_mean(run, boards):
    out, shifted = run[0], run[1]["shifted"]
    with (out / "predictions-shifted.csv").open(newline="") as file:
        lines = list(csv.DictReader(file))
    expected = {
        shift: 100 * balanced_accuracy_score(*zip(*pairs, strict=True))
        for shift in SHIFTS
        for pairs in [[(line["label"], line["prediction"]) for line in lines if line["shift"] == shift]]
    }
    assert {shift: each["average_precision_rate"] for shift, each in shifted["shifts"].items()} == pytest.approx(
        expected
    )
    assert shifted["average_precision_rate"] == pytest.approx(np.mean(list(expected.values())))
    assert shifted["data"]["digest"] == rows_digest(plan_crops(open_source(boards), "shifted")["test"])
    for page in ("report.html", "model/README.md"):
        text = (out / page).read_text()
        assert f"{shifted['average_precision_rate']:.2f}" in text and shifted["data"]["digest"] in text
    figures = ModelCard.load(out / "model/README.md").data.eval_results
    assert [each.metric_value for each in figures if each.dataset_config == "shifted"] == [
        shifted["average_precision_rate"]
    ]


def test_evaluate_and_score_give_the_same(run, boards, tmp_path):
    out, shifted = run[0], run[1]["shifted"]
    files = {"predictions": tmp_path / "lines.csv", "report": tmp_path / "report.html"}
    for _ in range(2):  # its own files are replaced
        evaluated = pcb_baseline.evaluate(out, boards, config="shifted", **files)
    assert files["predictions"].read_bytes() == (out / "predictions-shifted.csv").read_bytes()
    assert "half_resolution" in files["report"].read_text()
    scored = pcb_baseline.score(files["predictions"], source=boards, config="shifted")
    for key in ("shifts", "data", "interval"):
        assert evaluated[key] == scored[key] == shifted[key]


def test_shifted_leaves_out_the_photos_that_were_trained_on(run, boards):
    paper, shifted = (pcb_baseline.evaluate(run[0], boards, config=c, split_seed=5) for c in ("paper", "shifted"))
    assert shifted["overlap"] == paper["overlap"] and paper["overlap"]["photos_left_out"] > 0
    assert shifted["data"]["crops"] == len(SHIFTS) * paper["data"]["crops"]


def test_shifted_is_only_a_test(run, boards, tmp_path):
    with pytest.raises(ValueError, match="only a test"):
        pcb_baseline.benchmark(boards, tmp_path / "out", config="shifted")
    with pytest.raises(ValueError, match="only a test"):
        pcb_baseline.evaluate(run[0], boards, config="shifted", split="val")


def test_shots_train_on_the_frozen_choice_and_say_so(run, boards, tmp_path, cli):
    done = cli("benchmark", boards, "--out", tmp_path / "out", "--shots", 2, "--epochs", 1, "--model", "scratch")
    results = json.loads((tmp_path / "out/results.json").read_text())
    digest = rows_digest(plan_crops(open_source(boards), shots=2)["train"])
    record = json.loads((tmp_path / "out/model/training.json").read_text())
    assert (record["data"]["crops"], record["data"]["digest"], results["training"]["shots_digest"]) == (
        12,
        digest,
        digest,
    )
    assert results["data"] == run[1]["data"] and "--shots 2" in results["command"]
    assert digest in done.stdout and f"mean AP_c {results['shifted']['average_precision_rate']:.2f}" in done.stdout
    assert digest in (tmp_path / "out/model/README.md").read_text()


def test_crops_on_disk_train_the_same_weights(boards, tmp_path, monkeypatch):
    def weights(name):
        pcb_baseline.train(boards, tmp_path / name, model="scratch", inspector=False, epochs=2)
        return (tmp_path / name / "model.safetensors").read_bytes()

    in_memory = weights("memory")
    monkeypatch.setattr(crop_store, "_MOST_IN_MEMORY", 100_000)
    assert weights("disk") == in_memory
