import csv
import json
import shutil
import subprocess
import sys

import pytest
from PIL import Image
from support.boards import bad, good, sample

import pcb_baseline
from pcb_baseline.tasks.inspecting.photo_files import file_keys
from pcb_boards.sources import open_source
from pcb_boards.splits import split_samples
from pcb_precision import CLASSES


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    folder = tmp_path_factory.mktemp("line")
    for name, pixels in {"good": good(), "=bad": bad(), "other": good(1)}.items():
        Image.fromarray(pixels).save(folder / f"{name}.png", compress_level=1)
    (folder / "broken.jpg").write_text("not a picture")
    return folder


@pytest.fixture(scope="module")
def template(voc):
    return voc / "templates/syn01.jpg"


@pytest.mark.parametrize(
    ("names", "statuses", "exit_status"),
    [
        (["good.png"], ["pass"], 0),
        (["good.png", "=bad.png"], ["pass", "fail"], 1),
        (
            ["other.png", "=bad.png", "broken.jpg", "absent.png", "good.png"],
            ["error", "fail", "error", "error", "pass"],
            2,
        ),
    ],
)
def test_json_and_exit_status(cli, model, line, template, names, statuses, exit_status):
    done = cli("inspect", model, *names, "--template", template, "--json", cwd=line)
    results = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (exit_status, "")
    assert [(result["image"], result["status"]) for result in results] == list(zip(names, statuses, strict=True))
    for result in results:
        assert (result["defects"] is None) == bool(result["reason"]) == (result["status"] == "error")
        assert bool(result["defects"]) == (result["status"] == "fail")
        assert all(each["label"] in CLASSES and 0 < each["confidence"] <= 1 for each in result["defects"] or ())


def test_text_for_a_person(cli, model, line, template):
    printed = cli("inspect", model, line, "--template", template).stdout
    assert f"ERROR  {line}/other.png: alignment failed" in printed
    assert printed.endswith("1 passed, 1 failed, 2 not inspected\n")


def test_it_runs_without_torch(model, line, template):
    code = "import sys, pcb_baseline; pcb_baseline.inspect(*sys.argv[1:]); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, model, line / "=bad.png", template], check=True)


def test_outputs(model, line, template, tmp_path, monkeypatch):
    monkeypatch.chdir(line)
    out, table, report = tmp_path / "out", tmp_path / "table.csv", tmp_path / "out/report.html"
    names = ["=bad.png", "good.png", "other.png"]
    results = pcb_baseline.inspect(model, names, template, out=out, score_maps=True, csv=table, report=report)
    assert json.loads((out / "results.json").read_text()) == results
    assert table.read_text() == (out / "defects.csv").read_text()
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [row["image"] for row in rows] == ["'=bad.png"] * len(sample().shapes) + names[1:]
    assert [int(rows[0][edge]) for edge in ("x0", "y0", "x1", "y1")] == results[0]["defects"][0]["box"]
    x0, _, _, y1 = results[0]["defects"][0]["box"]
    assert Image.open(out / "marked/=bad.jpg").getpixel((x0, y1))[0] > bad()[y1, x0, 0] + 40
    assert Image.open(out / "scores/good.png").getextrema()[1] <= 127
    assert Image.open(out / "scores/other.png").getextrema() == (255, 255)
    assert "data:image/jpeg" in report.read_text()


def test_count_reads_the_score_maps(model, voc, template, tmp_path):
    photos = sorted(voc.rglob("syn01_*.jpg"))
    results = pcb_baseline.inspect(model, photos, template, out=tmp_path / "out", score_maps=True)
    counts = pcb_baseline.count(tmp_path / "out/scores", voc, skip_unpaired=True)
    assert (counts["tp"], counts["fn"], counts["fp"]) == (sum(len(result["defects"]) for result in results), 0, 0)


def test_count_agrees_with_the_inspections_own_counts(model, tmp_path):
    own = pcb_baseline.inspect(model, source="synthetic", out=tmp_path / "out", score_maps=True)["regions"]
    counts = pcb_baseline.count(tmp_path / "out/scores", "synthetic", skip_unpaired=True)
    assert all(counts[key] == own[key] for key in ("tp", "fn", "fp", "tn", "spill"))
    assert own["fp"] == own["spill"]["false_calls"]


def test_photos_of_one_name_get_files_of_their_own():
    assert file_keys(["a/1.jpg", "a/1.png", "A/1.jpg", "../x.y.jpg"]) == ["a/1", "a/1-2", "A/1-3", "x.y"]


def test_it_scores_itself_on_a_source(cli, model, voc, tmp_path):
    done = cli("inspect", model, "--source", voc, "--json", "--report", tmp_path / "report.html")
    scores = json.loads(done.stdout)
    assert done.returncode == 0
    assert scores["found"] == scores["defects"] == scores["regions"]["tp"] > 0
    assert scores["views"]["tp"] == len(scores["photos"]) == scores["data"]["photos"]
    assert (scores["false_calls"], scores["not_inspected"]) == (0, 0)
    assert scores["overlap"] == {"known": True, "photos_left_out": 0}
    assert f"Defects found: {scores['found']} of" in cli("inspect", model, "--source", voc).stdout


def test_its_map_is_what_score_makes_of_its_results(voc, tmp_path):
    own = pcb_baseline.inspect(source=voc, out=tmp_path / "out")["mean_average_precision"]
    scored = pcb_baseline.score(tmp_path / "out", source=voc)
    assert own["map50"] > 50
    assert (own["map50"], own["map50_95"]) == pytest.approx((scored["map50"], scored["map50_95"]))


def test_photos_that_the_model_trained_on_are_left_out(model, voc):
    scores = pcb_baseline.inspect(model, source=voc, split="train", split_seed=1)
    trained, redrawn = (split_samples(open_source(voc), "paper", seed)["train"] for seed in (0, 1))
    new = {each.name for each in redrawn} - {each.name for each in trained}
    assert {photo["image"] for photo in scores["photos"]} == new
    assert scores["overlap"]["photos_left_out"] == len(redrawn) - len(new) > 0
    with pytest.raises(ValueError, match="trained on every train photo"):
        pcb_baseline.inspect(model, source=voc, split="train")


def test_a_photo_that_is_not_inspected_counts_as_missed(model, voc, tmp_path):
    for design in ("syn01", "syn02", "syn03"):
        Image.fromarray(good()[::-1]).save(tmp_path / f"{design}.jpg")
    scores = pcb_baseline.inspect(model, source=voc, templates=tmp_path)
    assert (scores["not_inspected"], scores["found"], scores["regions"]["tp"]) == (len(scores["photos"]), 0, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"template": None}, "--template"),
        ({"template": "absent.png"}, "absent.png"),
        ({"source": "synthetic"}, "its own photos"),
        ({"sensitivity": 0}, "between"),
        ({"sensitivity": float("nan")}, "between"),
        ({"score_maps": True}, "needs --out"),
        ({"csv": "good.png"}, "did not write"),
        ({"out": "mine"}, "did not write"),
        ({"photos": "empty"}, "holds no photo"),
    ],
)
def test_bad_arguments(model, line, template, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    for folder in ("empty", "mine"):
        (tmp_path / folder).mkdir()
    for place in (tmp_path, tmp_path / "mine"):
        shutil.copy(line / "good.png", place)
    with pytest.raises(ValueError, match=message):
        pcb_baseline.inspect(model, **{"photos": "good.png", "template": template} | arguments)
