"""The report on view and region counts, in headless Chromium."""

import datetime

import numpy as np
import pytest
from support.counting import save
from support.pages import ODD_NAMES, pictures

from pcb_baseline import count
from pcb_baseline.cli.count_command import show_counts
from pcb_baseline.report import write_counts_report
from pcb_precision import count_regions, count_views


def counted(types=("float32",), **thresholds):
    """Scores in steps of 0.1, so that thresholds tie with them. Of two types, the first rounds the second's scores."""
    scores = [np.array(view % 11 / 10, types[0]).astype(types[view % len(types)]) for view in range(44)]
    masks = [np.full((2, 2), int(view % 3 == 0)) for view in range(44)]
    return count_views([np.full((2, 2), score) for score in scores], masks, names=ODD_NAMES * 11, **thresholds)


def assert_shows(page, result):
    def texts(key):
        return dict(page.locator(f"[data-{key}]").evaluate_all(f"all => all.map(c => [c.dataset.{key}, c.innerText])"))

    cells, rates = texts("outcome"), texts("rate")
    assert len(cells) >= 4 and cells == {key: str(result[key]) for key in cells}
    assert rates == {key: "-" if result[key] is None else f"{100 * result[key]:.2f}\xa0%" for key in rates}
    missed = sorted(count["view"] for count in result["counts"] if count["outcome"] == "fn")
    shown = page.locator("[data-list=missed] span").evaluate_all("rows => rows.map(row => row.firstChild.data)")
    assert sorted(shown) == missed


@pytest.mark.parametrize("types", [["float16"], ["float32"], ["float16", "float32"], ["float32", "float64"]])
def test_the_slider_counts_as_the_metric_does(visit, path, types):
    write_counts_report(path, counted(types, threshold=0.6))
    page = visit()
    assert_shows(page, counted(types, threshold=0.6))
    for threshold in (0, 0.1, 0.3, 0.7, 0.75, 1):
        page.locator("[type=range]").fill(str(threshold))
        assert_shows(page, counted(types, threshold=threshold))
    for threshold in (0.30004, 0.5999, 0.6001):  # in float16, still 0.3 and 0.6
        page.locator("[type=number]").fill(str(threshold))
        assert_shows(page, counted(types, threshold=threshold))
    page.get_by_text("best F1").click()
    assert_shows(page, counted(types, threshold="best"))


def test_two_thresholds_that_are_one_number_in_float16_leave_nothing_to_review(visit, path):
    result = counted(["float16"], threshold=0.5, upper_threshold=0.5001)
    assert result["review_rate"] == 0
    write_counts_report(path, result)
    assert_shows(visit(), result)


def test_a_result_of_the_first_release_still_renders(visit, path):
    stored = counted(["float16"], threshold=0.3)
    del stored["planes"]
    for row in stored["counts"]:
        del row["score_type"]
    write_counts_report(path, stored)
    assert_shows(visit(), stored)


def test_typing_one_threshold_leaves_the_other_and_the_arrows_step_finely(visit, path):
    write_counts_report(path, counted(threshold=0.3, upper_threshold=0.6))
    page = visit()
    lower, upper = page.locator("[type=number]").all()
    for field, keys, expected in (
        (upper, ["Control+a", *"0.8"], (0.3, 0.8)),
        (upper, ["ArrowUp", "Enter"], (0.3, 0.81)),
        (lower, ["Control+a", *"5e-1", "Tab"], (0.5, 0.81)),
        (lower, ["Control+a", "Delete", "Tab"], (0.5, 0.81)),
        (lower, ["ArrowDown"], (0.49, 0.81)),
    ):
        for key in keys:
            field.press(key)
        assert (float(lower.input_value()), float(upper.input_value())) == expected
        assert_shows(page, counted(threshold=expected[0], upper_threshold=expected[1]))


def test_two_thresholds_give_a_review_column_and_never_cross(visit, path):
    write_counts_report(path, counted(threshold=0.3, upper_threshold=0.6))
    page = visit()
    assert page.locator("[data-outcome]").count() == 6
    assert_shows(page, counted(threshold=0.3, upper_threshold=0.6))
    page.locator("[type=number]").first.fill("0.8")
    assert_shows(page, counted(threshold=0.8, upper_threshold=0.8))


def test_counts_of_good_views_alone_with_scores_of_any_range(visit, path):
    result = count_views([np.full((2, 2), -40.0), np.full((2, 2), 900.0)], [np.zeros((2, 2), int)] * 2, threshold=12)
    write_counts_report(path, result)
    page = visit()
    assert_shows(page, result)
    assert "There is no ROC" in page.inner_text("main")


def test_of_many_errors_those_near_the_threshold_are_listed_too(visit, path):
    scores = np.arange(1, 1001) / 1000
    write_counts_report(path, count_views([np.full((1, 1), score) for score in scores], [np.ones((1, 1))] * 1000))
    page = visit()
    listed = page.locator("[data-list=missed] li b")
    assert page.inner_text("[data-list=missed] h3") == f"Missed: 500 ({listed.count()} are listed)"
    assert listed.first.inner_text() == "0.001"
    page.get_by_label("Order").select_option(label="nearest to the threshold first")
    assert listed.all_inner_texts()[:3] == ["0.5", "0.499", "0.498"]
    page.locator("[type=number]").fill("0.9")
    assert 0.88 < float(listed.first.inner_text()) <= 0.9


def voc(x0, y0, x1, y1):
    box = f"<xmin>{x0}</xmin><ymin>{y0}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax>"
    return f"<annotation><object><name>short</name><bndbox>{box}</bndbox></object></annotation>"


@pytest.mark.parametrize("config", ["regions", "views"])
@pytest.mark.parametrize("labels", ["boxes", "masks", "small masks"])
def test_misses_and_false_calls_are_shown_on_their_photos(visit, path, tmp_path, labels, config):
    """Each photo has a red defect that scores 0.45, or a blue speck that scores 0.55. The maps have half its size."""
    defect, speck = np.s_[150:170, 30:50], np.s_[40:60, 200:220]
    for name, place, colour, score in (("bad/a", defect, (255, 0, 0), 0.45), ("good/b", speck, (0, 0, 255), 0.55)):
        photo = np.random.default_rng(len(name)).integers(60, 120, (240, 320, 3), np.uint8)
        photo[place], scores, mask = colour, np.zeros((240, 320)), np.zeros((240, 320), np.uint8)
        scores[place[0].start + 10, place[1].start + 10], mask[place] = score, 255
        save(tmp_path, {f"boards/{name}.png": photo, f"maps/{name}.npy": scores[::2, ::2]})
        if place is defect and labels == "boxes":
            (tmp_path / f"boards/{name}.xml").write_text(voc(30, 150, 50, 170))
        elif place is defect:
            save(tmp_path, {f"boards/{name}_mask.png": mask if labels == "masks" else mask[::2, ::2]})
    count(tmp_path / "maps", tmp_path / "boards", config=config, report=path)
    page = visit()

    for errors, colour in (("missed", (255, 0, 0)), ("falseCalls", (0, 0, 255))):
        (picture,) = pictures(page, f"[data-list={errors}]")
        assert picture[70:90, 70:90].mean(axis=(0, 1)) == pytest.approx(colour, abs=8)
    made_from = page.inner_text("#made-from")
    assert all(fact in made_from for fact in ("maps", "boards", "threshold 0.5", str(datetime.date.today().year)))
    assert tmp_path.name not in path.read_text()


@pytest.mark.parametrize("planes", [1, 2])
def test_a_class_has_a_precision_only_if_it_has_a_plane(visit, path, capsys, planes):
    mask = np.array([[1, 0, 2, 0, 2]])
    scores = np.array([[[0.9, 0, 0, 0, 0]], [[0, 0, 0.9, 0, 0.1]]])
    result = count_regions([scores if planes == 2 else scores.max(axis=0)], [mask], labels=["short", "spur"])
    write_counts_report(path, result)
    header, *rows = (row.split("\t") for row in visit().locator("#classes tr").all_inner_texts())
    table = dict(zip(header, zip(*rows, strict=True), strict=True))
    assert table["recall"] == ("100.00\xa0%", "50.00\xa0%")
    assert table.get("precision") == (("100.00\xa0%",) * 2 if planes == 2 else None)
    show_counts(result)
    assert ("precision  " in capsys.readouterr().out) == (planes == 2)
