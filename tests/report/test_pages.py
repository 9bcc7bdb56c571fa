"""The reports in headless Chromium."""

import re

import numpy as np
import pytest
from support.detectors import detect, write_coco
from support.pages import ODD_NAMES, pictures

from pcb_baseline import score
from pcb_baseline.report import check_report, write_counts_report, write_scores_report
from pcb_baseline.results.spreadsheets import write_csv
from pcb_baseline.scoring.scores import summarize
from pcb_boards.crop_sets import cut_crops, split_rows
from pcb_boards.sources import open_source
from pcb_precision import CLASSES, count_views

DATA = {"name": "boards", "kind": "own", "config": "paper", "split": "test", "split_seed": 0, "digest": "0123abcd"}
DATA |= {"crops": 4, "photos": 4}


def predictions_of(pairs, confidences):
    return [
        {"crop_id": f"c{row}", "photo": f"p{row // 8}", "board": f"b{row % 2}", "label": label, "prediction": predicted}
        | {"confidence": confidence}
        for row, ((label, predicted), confidence) in enumerate(zip(pairs, confidences, strict=True))
    ]


@pytest.mark.parametrize("kind", ["hripcb", "own"])
def test_it_opens_with_the_answer_and_a_cell_shows_its_own_crops(visit, path, kind):
    pairs = [("short", "short"), ("spur", "short"), ("spur", "short"), ("spur", "spur"), ("short", "unknown")]
    predictions = predictions_of(pairs, [0.5, 0.6, 0.9, 0.99, 0.7])
    crops = np.broadcast_to(np.arange(0, 250, 50, np.uint8)[:, None, None, None], (5, 64, 64, 3))
    history = [{"epoch": 1, "loss": float("nan"), "val_loss": 1, "val_average_precision_rate": 50}, {"epoch": 2}]
    training = {"base_model": "scratch", "seed": 0, "epochs": 2, "parameters": 10, "history": history}
    results = summarize(predictions, CLASSES, DATA | {"kind": kind}) | {"training": training}
    write_scores_report(path, results, predictions, crops)
    page = visit()

    answer = page.inner_text("header")
    assert all(text in answer for text in ("41.67", "95 % interval", "2 of 6 classes"))
    assert ("97.74" in page.content()) == ("Not comparable" in answer) == (kind == "hripcb")
    assert page.locator("#errors figcaption small").all_inner_texts() == ["c2", "c4", "c1"]
    assert page.locator("#designs tbody tr").count() == page.locator("#training svg").count() == 2
    for cell, greys in (("spur, predicted as spur", [150]), ("spur, predicted as short", [100, 50])):
        page.locator(".matrix").get_by_title(cell).click()
        assert pictures(page, "#cell").mean(axis=(1, 2, 3)) == pytest.approx(greys, abs=1)


def test_names_stay_text(visit, path):
    predictions = predictions_of(zip(ODD_NAMES * 2, ODD_NAMES + ODD_NAMES[::-1], strict=True), [0.5] * 8)
    predictions = [row | {"crop_id": row["label"], "board": row["label"]} for row in predictions]
    results = summarize(predictions, ODD_NAMES, DATA | {"name": ODD_NAMES[0]})
    results |= {"model": ODD_NAMES[1], "command": ODD_NAMES[2] + "\udce9"}
    write_scores_report(path, results, predictions, np.zeros((8, 64, 64, 3), np.uint8))
    page = visit()
    for names in ("#classes tbody th", "#designs tbody th", "#errors b", "#errors small"):
        assert sorted(page.locator(names).all_text_contents()) == sorted(ODD_NAMES)


@pytest.mark.parametrize("classes", [6, 300])
def test_100_000_predictions_make_a_small_page_with_whole_counts(visit, path, classes):
    random, size = np.random.default_rng(0), 100_000
    actual = random.integers(0, classes, size)
    predicted = np.where(random.random(size) < 0.8, actual, random.integers(0, classes, size))
    names = np.array([f"class{number:03}" for number in range(classes)], object)
    predictions = predictions_of(zip(names[actual], names[predicted], strict=True), random.random(size).tolist())
    predictions = [row | {"photo": row["photo"][:3]} for row in predictions]
    crops = np.broadcast_to(np.zeros((64, 64, 3), np.uint8), (size, 64, 64, 3))
    write_scores_report(path, summarize(predictions, list(names), DATA), predictions, crops)
    page = visit()

    assert path.stat().st_size < 3e6
    assert page.locator("*").count() < 10_000
    cell = page.locator(".matrix .right").first
    cell.click()
    number = int(cell.get_attribute("title")[5:8])
    assert f"of {np.sum((actual == number) & (predicted == number)):,} crops" in page.inner_text("#cell p")
    assert 0 < page.locator("#cell img").count() <= 200


def test_score_reports_a_bare_table(visit, path, tmp_path):
    (tmp_path / "a.csv").write_text("y_true,y_pred\n0,0\n0,1\n1,1\n")
    score(tmp_path / "a.csv", report=path)
    assert visit().locator("#errors figcaption > *").all_inner_texts() == ["0", "→ 1", "row 2"]


def test_a_comparison_shows_the_datasets_crops_where_the_two_differ(visit, path, tmp_path):
    rows = split_rows(open_source("synthetic"), "paper", "test", 0)
    for name, wrong in (("a", rows[:1]), ("b", rows[5:7])):
        lines = [(row.crop_id, "unknown" if row in wrong else row.label) for row in reversed(rows)]
        write_csv(tmp_path / f"{name}.csv", ["crop_id", "prediction"], lines)
    results = score(tmp_path / "a.csv", tmp_path / "b.csv", source="synthetic", report=path)
    page = visit()
    assert f"{results['difference']:+.2f}" in page.inner_text("h1")
    assert np.abs(pictures(page, "[data-group=only-a]") - cut_crops(rows[5:7])).mean() < 3
    assert page.locator("[data-group=only-b] small").all_inner_texts() == [rows[0].crop_id]


def test_every_crop_on_which_two_models_differ_can_be_reached(visit, path, tmp_path):
    for name, wrong in (("a", range(90)), ("b", range(90, 700))):
        lines = [(f"c{row}", "spur", "short" if row in wrong else "spur", row / 1000) for row in range(800)]
        write_csv(tmp_path / f"{name}.csv", ["crop_id", "label", "prediction", "confidence"], lines)
    score(tmp_path / "a.csv", tmp_path / "b.csv", report=path)
    page = visit()
    while (more := page.get_by_role("button", name="Show")).count():
        more.first.click()
    for group, rows in (("only-b", range(90)), ("only-a", range(90, 700))):
        assert page.locator(f"[data-group={group}] small").all_text_contents() == [f"c{row}" for row in reversed(rows)]


CHINESE = [f"{place}{kind}" for place in ("孔", "阻焊层") for kind in "缺咬断短刺偏泡"]
NAMES = {
    "7": [*CLASSES, "pin_hole"],
    "7 long": [f"insufficient_solder_on_the_through_hole_pad_{number}_top_side" for number in range(7)],
    "14 Chinese": CHINESE,
    "14 long": [f"{name}位于过孔焊盘边缘且超过线宽的一半" for name in CHINESE],
}
IS_CUT = "cell => cell.scrollWidth > cell.clientWidth + 1 || getComputedStyle(cell).rotate !== 'none'"
IS_IN_VIEW = """part => {
    const { left, right, top, bottom } = part.getBoundingClientRect(), x = (left + right) / 2;
    return [top + 2, bottom - 2].every((y) => part.contains(document.elementFromPoint(x, y)));
}"""


@pytest.mark.parametrize("case", NAMES)
def test_a_matrix_is_whole_and_a_cells_crops_come_into_view(visit, path, case):
    names = NAMES[case]
    pairs = [(name, name) for name in names] * 120 + [(names[0], "unknown")]
    predictions = predictions_of(pairs, [0.5] * len(pairs))
    write_scores_report(path, summarize(predictions, names, DATA), predictions, np.zeros((len(pairs), 64, 64, 3), "u1"))
    page = visit()
    assert all(name in page.inner_text("#confusion .scroll") for name in [*names, "unknown"])
    for width in (1280, 900, 390):
        page.set_viewport_size({"width": width, "height": 800})
        parts = page.locator("#confusion .scroll, .matrix :is(th, td, span, button)")
        assert not parts.evaluate_all(f"all => all.filter({IS_CUT}).map(part => part.className)"), width
        for cell in (page.locator(".matrix .right").first, page.locator(".matrix .right").last):
            for edge in ("start", "end"):
                cell.evaluate(f"cell => {{ cell.scrollIntoView({{block: '{edge}'}}); cell.click(); }}")
                assert cell.evaluate(IS_IN_VIEW) and page.locator("#cell img").first.evaluate(IS_IN_VIEW), (width, edge)


def test_a_page_says_what_it_was_made_from_but_not_where_that_lies(visit, path, tmp_path):
    files = [tmp_path / f"run-{name}.csv" for name in "abc"]
    for file in files:
        file.write_text("soll,prediction\n0,0\n1,0\n")
    for runs in (1, 2, 3):
        score(*files[:runs], label_column="soll", labels=["dent", "nick"], report=path)
        facts = [*(file.name for file in files[:runs]), "labels dent, nick", "label column soll", "by pcb-defects"]
        made_from = visit().inner_text("#made-from")
        assert all(fact in made_from for fact in facts) and re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d", made_from)
        assert tmp_path.name not in path.read_text()


def test_a_report_replaces_only_a_report(path):
    counts = count_views([np.zeros((2, 2))], [[]])
    for _ in range(2):
        write_counts_report(path, counts)
    path.write_text("<h1>My own page</h1>")
    with pytest.raises(ValueError, match="did not write"):
        check_report(path)
    with pytest.raises(ValueError, match="did not write"):
        write_counts_report(path, counts)


@pytest.mark.parametrize("runs", [1, 2])
def test_detections_show_curves_and_the_worst_errors(runs, tmp_path, path, visit):
    source = open_source("synthetic")
    names = ["<marquee>a.json", "b.json"][:runs]
    files = [write_coco(tmp_path / name, detect(source, len(name)), source.classes) for name in names]
    results = score(*files, source=source, report=path)
    first, page = results.get("a", results), visit()
    assert page.locator("#curves polyline").count() == runs * len(CLASSES)
    misses, false_calls = (page.locator(".errors").nth(place) for place in (0, 1))
    assert misses.locator("img").count() == min(first["regions"]["fn"], 18) > 0
    page.get_by_text("Show the other").first.click()
    assert page.locator("details[open] img").count() == first["regions"]["fn"] - 18
    confidences = list(map(float, false_calls.locator("em").all_inner_texts()))
    assert confidences and confidences == sorted(confidences, reverse=True)
    assert page.evaluate("[...document.images].every(picture => picture.naturalWidth)")


def test_many_runs_show_their_ranking(tmp_path, path, visit):
    names = ["<marquee>", "b", "c"]
    for errors, name in enumerate(names):
        (tmp_path / name).write_text("label,prediction\n" + "spur,short\n" * errors + "spur,spur\n" * (9 - errors))
    score(*(tmp_path / name for name in reversed(names)), report=path)
    assert visit().locator("#ranking tbody th").all_inner_texts() == names
