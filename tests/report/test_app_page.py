"""The metric's app in a browser, run as a Space runs it: from a copy of its folder, with none of our other code."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from pcb_baseline import score
from pcb_precision import PATH
from pcb_precision.headlines import headline

expect = pytest.importorskip("playwright.sync_api").expect

RUN_ALONE = """
import runpy, sys
sys.modules.update(pcb_baseline=None, pcb_boards=None, pcb_defects=None)
sys.path.insert(0, ".")
runpy.run_path("app.py", run_name="__main__")
"""
ROWS = [(f"c{row}", f"p{row // 10}", "spur" if row % 2 else "short", "short" if row % 2 == 0 or row < 10 else "spur")
        for row in range(60)]  # fmt: skip
HEADER = ("crop_id", "photo", "label", "prediction")
SLOW = 30_000  # milliseconds


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    folder = shutil.copytree(PATH, tmp_path_factory.mktemp("space") / "app")
    settings = {"GRADIO_ANALYTICS_ENABLED": "False", "GRADIO_SERVER_NAME": "127.0.0.1"}
    settings["GRADIO_TEMP_DIR"] = str(folder.parent / "uploads")
    command = [sys.executable, "-u", "-c", RUN_ALONE]
    with subprocess.Popen(command, cwd=folder, env=os.environ | settings, stdout=subprocess.PIPE, text=True) as app:
        try:
            url = next(line for line in app.stdout if "http://127.0.0.1" in line).split()[-1]
            page = browser.new_page()
            page.route(lambda address: not address.startswith(url), lambda route: route.abort())
            page.goto(url)
            yield page
            page.close()
        finally:
            app.kill()


def table(*columns, rows=ROWS):
    return "".join("\t".join(row[HEADER.index(name)] for name in columns) + "\n" for row in (HEADER, *rows))


def paste(page, predictions, references):
    page.get_by_label("Predictions").fill(predictions)
    page.get_by_label("References").fill(references)
    page.get_by_role("button", name="Score", exact=True).click()


def assert_gives_the_score_of(page, file, source):
    result = page.get_by_label("Result").first
    expect(result).to_have_value(re.compile(f"Made from: {source}"), timeout=SLOW)
    assert result.input_value().splitlines()[0] == headline(score(file))
    return result.input_value()


def test_an_upload_and_pasted_columns_give_the_command_lines_score_and_interval(page, tmp_path):
    (with_photos := tmp_path / "run.tsv").write_text(table(*HEADER))
    (without := tmp_path / "bare.tsv").write_text(table("label", "prediction"))
    assert score(with_photos)["interval"] != score(without)["interval"]

    page.locator("input[type=file]").first.set_input_files(with_photos)
    expect(page.get_by_label("Predictions")).to_have_value("", timeout=SLOW)
    page.get_by_role("button", name="Score", exact=True).click()
    assert "Whole photos" in assert_gives_the_score_of(page, with_photos, "run.tsv, 60 crops of 6 photos;")

    paste(page, table("prediction"), table("label"))
    expect(page.get_by_text("remove the file, or empty the boxes")).to_be_visible(timeout=SLOW)
    page.get_by_label("Clear").first.click()
    paste(page, table("prediction"), table("label"))
    assert "add a photo column" in assert_gives_the_score_of(page, without, "Pasted text, 60 crops;")
    paste(page, table("crop_id", "prediction"), table("crop_id", "label", "photo", rows=ROWS[::-1]))
    assert_gives_the_score_of(page, with_photos, "Pasted text, 60 crops of 6 photos;")


def test_an_empty_cell_gives_the_command_lines_message(page):
    paste(page, "spur\n\nshort", "spur\nshort\nshort")
    expect(page.get_by_text("the prediction is missing in 1 of its rows, first in data row 2")).to_be_visible(
        timeout=SLOW
    )


def test_the_command_lines_warning_is_shown_too(page):
    paste(page, "label,prob_dent,prob_nick\ndent,0.9,0.1\nspur,0.2,0.8", "")
    expect(page.get_by_text("No column holds the scores of spur")).to_be_visible(timeout=SLOW)
