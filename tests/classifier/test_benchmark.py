import csv
import inspect
import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields

import evaluate
import pytest
from sklearn.metrics import balanced_accuracy_score

import pcb_baseline
import pcb_defects
import pcb_precision
from pcb_baseline.classifier import fitting
from pcb_baseline.classifier.settings import RunArguments, Settings
from pcb_baseline.cli import classifier_commands
from pcb_baseline.scoring.scores import loaded_metric
from pcb_baseline.tasks import training_run
from pcb_boards.crop_sets import plan_crops
from pcb_boards.records import SourceOptions
from pcb_boards.sources import open_source

QUICK = {"model": "scratch", "inspector": False}


def lines_of(folder):
    with (folder / "predictions.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_results_agree_with_the_predictions_and_with_evaluate(run, boards):
    out, results = run
    lines = lines_of(out)
    assert list(lines[0]) == ["crop_id", "photo", "board", "label", "prediction", "confidence"]
    expected = 100 * balanced_accuracy_score([line["label"] for line in lines], [line["prediction"] for line in lines])
    assert results["average_precision_rate"] == pytest.approx(expected)
    assert json.loads((out / "results.json").read_text()) == results
    again = pcb_baseline.evaluate(out / "model", boards)
    for key in ("confusion_matrix", "interval", "data"):
        assert again[key] == results[key]
    assert "paper" not in results
    assert not list(out.parent.glob(".*checkpoints"))


def test_crops_come_from_the_builder_and_scores_from_the_loaded_metric(boards, tmp_path, monkeypatch):
    generate, metric = pcb_defects.PcbDefects._generate_tables, type(evaluate.load(pcb_precision.PATH))
    compute, built, computed = metric.compute, [], []

    def watched_tables(self, **arguments):
        for key, table in generate(self, **arguments):
            built.extend(table["crop_id"].to_pylist())
            yield key, table

    def watched_compute(self, **arguments):
        """evaluate appends to this docstring."""
        computed.append(compute(self, **arguments))
        return computed[-1]

    monkeypatch.setattr(pcb_defects.PcbDefects, "_generate_tables", watched_tables)
    monkeypatch.setattr(metric, "compute", watched_compute)
    monkeypatch.setattr(training_run, "loaded_metric", loaded_metric.__wrapped__)
    results = pcb_baseline.benchmark(boards, tmp_path / "out", epochs=1, split_seed=2, offsets=True, **QUICK)
    plan = plan_crops(open_source(boards, SourceOptions(offsets=True)), split_seed=2)
    assert built == [row.crop_id for split in ("val", "test") for row in plan[split]]
    assert computed[0].items() <= results.items()
    pcb_baseline.evaluate(
        tmp_path / "out", boards, split_seed=2, offsets=True, predictions=tmp_path / "predictions.csv"
    )
    assert lines_of(tmp_path) == lines_of(tmp_path / "out")


def test_python_and_the_command_line_take_the_same_settings():
    expected = {field.name for kind in (Settings, SourceOptions) for field in fields(kind)}
    assert set(RunArguments.__annotations__) == expected
    for command in (classifier_commands.train, classifier_commands.benchmark):
        assert set(inspect.signature(command).parameters) - {"source", "out", "as_json"} == expected


def test_the_saved_model_is_the_best_on_val(run, boards):
    best = run[1]["training"]["val_average_precision_rate"]
    assert best > max(look["val_average_precision_rate"] for look in run[1]["training"]["history"]) - 1
    assert pcb_baseline.evaluate(run[0], boards, split="val")["average_precision_rate"] == pytest.approx(best)


def test_the_default_recipe_learns_from_a_hundred_defects(boards, tmp_path):
    assert pcb_baseline.benchmark(boards, tmp_path / "out", **QUICK)["average_precision_rate"] > 80  # chance is 16.7


def test_nothing_stored_names_a_local_path(run):
    out, results = run
    assert shlex.split(results["command"])[:3] == ["pcb-defects", "benchmark", "SOURCE"]
    for file in out.rglob("*"):
        assert file.is_dir() or str(out.parent).encode() not in file.read_bytes(), file


def test_an_interrupted_run_resumes_to_the_same_weights(boards, tmp_path, monkeypatch, caplog):
    def weights(name, seed=1):
        pcb_baseline.train(boards, tmp_path / name, epochs=4, seed=seed, **QUICK)
        return (tmp_path / name / "model.safetensors").read_bytes()

    def stop_at_third_save(self, args, state, control, **_):
        if round(state.epoch) == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting._Progress, "on_save", stop_at_third_save)
        weights("stopped")
    assert not (tmp_path / "stopped").exists()
    max(tmp_path.glob(".stopped.checkpoints/*/usual/*/trainer_state.json"), key=os.path.getmtime).write_text("{")
    with caplog.at_level("INFO", "pcb_baseline"):
        resumed = weights("stopped")
    assert "Resuming" in caplog.text
    assert resumed == weights("whole") != weights("other-seed", seed=2)


def test_unseen_boards_pools_its_folds(boards, tmp_path):
    pooled = pcb_baseline.benchmark(boards, tmp_path / "out", config="unseen-boards", epochs=1, **QUICK)
    folds = [lines_of(tmp_path / f"out/fold-{fold}") for fold in range(3)]
    assert lines_of(tmp_path / "out") == [line for fold in folds for line in fold]
    assert sorted(board for fold in folds for board in {line["board"] for line in fold}) == sorted(pooled["boards"])
    scored = pcb_baseline.score(tmp_path / "out/predictions.csv", source=boards, config="unseen-boards")
    assert (scored["data"], scored["interval"]) == (pooled["data"], pooled["interval"])
    assert pooled["overlap"] == {"known": True, "photos_left_out": 0, "designs_trained_on": [], "designs_unseen": True}


def test_two_processes_train_and_score_as_one(boards, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", "--rdzv-backend", "c10d"]
    launch += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1", "-m", "pcb_baseline.cli"]
    job = ["benchmark", boards, "--out", tmp_path / "out", "--model", "scratch", "--epochs", "6", "--offsets"]
    done = subprocess.run(
        [*launch, *job, "--no-inspector", "--json"],
        capture_output=True,
        text=True,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert results["data"]["crops"] > 32 and results["data"]["crops"] % 64  # both work, on unequal shares
    alone = pcb_baseline.evaluate(tmp_path / "out", boards, offsets=True, predictions=tmp_path / "predictions.csv")
    assert lines_of(tmp_path) == lines_of(tmp_path / "out")
    assert alone["interval"] == results["interval"]
    val = pcb_baseline.evaluate(tmp_path / "out", boards, offsets=True, split="val")["average_precision_rate"]
    assert val == pytest.approx(results["training"]["val_average_precision_rate"])
    assert val > max(look["val_average_precision_rate"] for look in results["training"]["history"]) - 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"epochs": 0}, "at least 1"),
        ({"seed": -1}, "seed"),
        ({"config": "boards"}, "whole photos"),
        ({"config": "papr"}, "no config"),
        ({"device": "gpu"}, "choose one of auto, cpu"),
        ({"model": "no/such-model"}, "not a local model"),
        ({"model": "default"}, "--model scratch"),  # the tests are offline
    ],
)
def test_bad_settings_are_named_and_leave_nothing(boards, tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        pcb_baseline.train(boards, tmp_path / "out", **QUICK | options)
    assert not (tmp_path / "out").exists()


def test_a_source_with_only_a_test_split_is_scored_but_not_trained_on(model, crop_files, tmp_path, cli):
    for label, file in zip(("short", "Spur"), crop_files, strict=False):
        (tmp_path / "crops/test" / label).mkdir(parents=True)
        shutil.copy(file, tmp_path / "crops/test" / label)
    assert pcb_baseline.evaluate(model, tmp_path / "crops")["labels"] == ["short", "spur"]
    done = cli("train", tmp_path / "crops", "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "no train and no val split" in done.stderr and "Traceback" not in done.stderr


def test_the_default_model_beats_the_paper_on_rebuilt_hripcb(real_data, tmp_path, cli):
    online = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
    done = cli("benchmark", real_data / "hripcb-rebuilt", "--out", tmp_path / "out", "--no-inspector", env=online)
    assert done.returncode == 0, done.stderr
    assert "97.74" in done.stdout
    assert json.loads((tmp_path / "out/results.json").read_text())["average_precision_rate"] >= 99
    originals = pcb_baseline.evaluate(tmp_path / "out", real_data / "hripcb-originals", split="all")
    assert originals["overlap"]["photos_left_out"] + originals["data"]["photos"] == 162
    assert 80 < originals["overlap"]["photos_left_out"] < 120  # about 61 % of photos are in train
