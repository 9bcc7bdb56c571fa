import csv
import json
import shutil
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from sklearn.metrics import balanced_accuracy_score

from pcb_baseline import score
from pcb_baseline.results.storing import write_results
from pcb_boards.crop_sets import split_rows
from pcb_boards.sources import open_source
from pcb_precision import CLASSES

LABELS = CLASSES * 100


def write_run(path, errors, seed=0, labels=LABELS, ids=None):
    """Gives the run's AP_c. The rows are shuffled."""
    random, ids = np.random.default_rng(seed), ids or [f"crop{row}" for row in range(len(labels))]
    guesses = [labels[row - 1] if random.random() < errors else label for row, label in enumerate(labels)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(ids[row], labels[row], guesses[row]) for row in random.permutation(len(labels))]
        csv.writer(file).writerows([("crop_id", "label", "prediction"), *rows])
    return 100 * balanced_accuracy_score(labels, guesses)


def write_benchmark(folder, errors, seed, options="", split_seed=0):
    rows = split_rows(open_source("synthetic"), "paper", "test", split_seed)
    write_run(folder / "predictions.csv", errors, seed, [row.label for row in rows], [row.crop_id for row in rows])
    results = score(folder / "predictions.csv", source="synthetic", split_seed=split_seed)
    command = f"pcb-defects benchmark synthetic --out OUT --config paper --seed {seed} --model scratch{options}"
    write_results(folder / "results.json", results | {"model": "scratch", "command": command})
    return folder


def test_files_are_ranked_and_seeds_averaged(tmp_path):
    errors = {"vit/seed0": 0.05, "vit/seed_1": 0.05, "cnn-Seed3": 0.4, "close": 0.06}
    paths = [tmp_path / name / "predictions.csv" for name in errors]
    rates = [
        write_run(path, share, seed) for seed, (path, share) in enumerate(zip(paths, errors.values(), strict=True))
    ]
    results = score(*paths)
    models = {model["name"]: model for model in results["ranking"]}
    assert {name: model["tied_with_best"] for name, model in models.items()} == {
        "vit": True,
        "close": True,
        "cnn-Seed3": False,
    }
    assert models["vit"]["score"] == pytest.approx(np.mean(rates[:2]))
    assert models["vit"]["range"] == pytest.approx(sorted(rates[:2]))
    assert [model["score"] for model in models.values()] == sorted((m["score"] for m in models.values()), reverse=True)
    assert models["close"]["interval"] == score(paths[3])["interval"]
    assert len({run["file"] for run in results["runs"]}) == 4


def test_files_that_are_called_by_their_seed_alone(tmp_path):
    paths = [tmp_path / name for name in ("vit/seed0.csv", "vit/seed1.csv", "cnn.csv")]
    for seed, path in enumerate(paths):
        write_run(path, 0.1 + seed / 10, seed)
    assert [model["name"] for model in score(*paths)["ranking"]] == ["vit", "cnn.csv"]


def test_two_namesakes_get_their_folders(tmp_path):
    for name in "ab":
        write_run(tmp_path / name / "predictions.csv", 0.1)
    results = score(tmp_path / "a/predictions.csv", tmp_path / "b/predictions.csv")
    assert (results["a"]["file"], results["b"]["file"]) == ("a/predictions.csv", "b/predictions.csv")


def test_benchmark_folders(tmp_path, cli):
    recipes = {"x": (0.05, 0), "y": (0.05, 1), "few": (0.5, 0, " --shots 10"), "short": (0.3, 0, " --epochs 1")}
    folders = [write_benchmark(tmp_path / name, *recipe) for name, recipe in recipes.items()]
    expected = {"scratch": ["x", "y"], "scratch, epochs 1": ["short"], "scratch, shots 10": ["few"]}
    for options in ({}, {"source": "synthetic"}):
        results = score(*folders, **options)
        assert {model["name"]: model["runs"] for model in results["ranking"]} == expected
        assert results["data"]["digest"] == json.loads((folders[0] / "results.json").read_text())["data"]["digest"]
    assert "scratch: x, y" in cli("score", *folders).stdout

    again = write_benchmark(tmp_path / "again", 0.2, 0)  # the same recipe and seed, and yet another model
    assert {model["name"] for model in score(folders[0], again, folders[2])["ranking"]} >= {"x", "again"}


def test_a_folder_brings_its_shifted_scores(tmp_path):
    folders = [write_benchmark(tmp_path / str(seed), 0.1, seed) for seed in range(3)]
    rows, rates = split_rows(open_source("synthetic"), "shifted", "test", 0), []
    for seed, folder in enumerate(folders):
        path = folder / "predictions-shifted.csv"
        rates.append(write_run(path, 0.3, seed, [row.label for row in rows], [row.crop_id for row in rows]))
        shifted = score(path, source="synthetic", config="shifted")
        write_results(folder / "results.json", json.loads((folder / "results.json").read_text()) | {"shifted": shifted})
    assert score(*folders)["ranking"][0]["beside"] == {"shifted": pytest.approx(np.mean(rates))}
    results = score(*folders, source="synthetic", config="shifted")
    assert results["ranking"][0]["score"] == pytest.approx(np.mean(rates))
    assert len(results["runs"][0]["shifts"]) > 5


def test_other_data_is_never_mixed_in(tmp_path):
    a, b, other = (write_benchmark(tmp_path / str(seed), 0.1, seed, split_seed=seed // 2) for seed in range(3))
    for runs, options in (((a, b, other), {}), ((a, other), {}), ((other,), {"source": "synthetic"})):
        with pytest.raises(ValueError, match=r"not on the same crops(?s:.*)digest"):
            score(*runs, **options)
    write_run(tmp_path / "mine.csv", 0.1)
    with pytest.raises(ValueError, match="no row for"):
        score(a, b, tmp_path / "mine.csv")
    with pytest.raises(ValueError, match="twice"):
        score(a, b, a)
    (b / "predictions.csv").write_bytes((a / "predictions.csv").read_bytes())
    with pytest.raises(ValueError, match="no longer gives"):
        score(b)


def test_a_folder_of_format_1(tmp_path):
    zipfile.ZipFile(Path(__file__).parents[1] / "stored/format-1.zip").extractall(tmp_path)
    stored = json.loads((tmp_path / "benchmark/results.json").read_text())
    results = score(tmp_path / "benchmark", table=tmp_path / "table.md")
    assert all(results[key] == stored[key] for key in ("average_precision_rate", "data", "coverage", "command"))
    assert stored["data"]["digest"] in (tmp_path / "table.md").read_text()


ODD_NAMES = ["=1+1|<b>_x_", "[a] 100% & \\input{x}~^$#", "plain"]


@pytest.fixture
def odd_runs(tmp_path):
    for place, name in enumerate(ODD_NAMES):
        write_run(tmp_path / name, place / 4)
    return [tmp_path / name for name in ODD_NAMES]


def test_names_stay_text_in_tables(tmp_path, odd_runs):
    for suffix in ("md", "tex", "csv"):
        score(*odd_runs, table=tmp_path / f"table.{suffix}")
    page = MarkdownIt().enable("table").render((tmp_path / "table.md").read_text())
    assert [row[0].text for row in ElementTree.fromstring(f"<p>{page}</p>").iter("tr")] == ["model", *ODD_NAMES]
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert (rows[0]["model"], rows[0]["score"]) == (f"'{ODD_NAMES[0]}", "100.0")
    latex = (tmp_path / "table.tex").read_text()
    assert r"{[}a{]} 100\% \& \textbackslash{}input\{x\}\textasciitilde{}\textasciicircum{}\$\# & 2 &" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_the_latex_table_compiles_with_no_package(tmp_path, odd_runs):
    write_run(greek := tmp_path / '*λ≥0.5 "é" <|>--x', 0.5)
    score(*odd_runs, greek, table=tmp_path / "table.tex")
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}\begin{document}\input{table}\end{document}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "-draftmode", "paper"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("suffix", ["md", "tex", "csv"])
def test_a_table_replaces_only_an_untouched_table(tmp_path, odd_runs, suffix):
    path = tmp_path / f"table.{suffix}"
    score(*odd_runs, table=path)
    score(*odd_runs[:2], table=path)
    assert "plain" not in path.read_text()
    path.write_text(edited := path.read_text().replace("100.0", "99.0"))
    with pytest.raises(ValueError, match="changed since"):
        score(*odd_runs, table=path)
    assert path.read_text() == edited


def test_the_figure(tmp_path):
    names = ["$x_1$", "<b>&", "短路", "a_very_long_name_of_a_class_of_defects"]
    write_run(tmp_path / "run.csv", 0.3, labels=names * 50)
    results = score(tmp_path / "run.csv", figure=tmp_path / "matrix.svg")
    drawing = ElementTree.parse(tmp_path / "matrix.svg")
    texts = [each.text for each in drawing.iterfind(".//{*}text")]
    counts = [str(count) for row in results["confusion_matrix"] for count in row if count]
    assert {*names[:3], *counts} <= set(texts)
    assert names[3] in "".join(texts)
    assert drawing.find(".//{*}image") is None

    write_run(tmp_path / "run.csv", 0.3)
    for _ in range(2):
        score(tmp_path / "run.csv", figure=tmp_path / "matrix.pdf")
    pdf = (tmp_path / "matrix.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf and b"/Subtype /Image" not in pdf
    (tmp_path / "paper.pdf").write_bytes(b"%PDF-1.4 mine")
    for name, message in (("paper.pdf", "did not write"), ("matrix.doc", "must end in")):
        with pytest.raises(ValueError, match=message):
            score(tmp_path / "run.csv", figure=tmp_path / name)
