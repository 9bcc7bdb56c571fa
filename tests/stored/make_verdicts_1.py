"""How verdicts-1.zip was made, while verdicts had format 1: `python make_verdicts_1.py OUT.zip`."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import cv2
from PIL import Image
from playwright.sync_api import sync_playwright

import pcb_baseline
from pcb_boards.images import read_image
from pcb_boards.synthetic import good_photo

MARKS = {"a-dust": ((205, 195, 175), 3), "b-blot": ((200, 40, 160), 8), "c-unsure": ((20, 20, 200), 6)}


def save(path, shot, place=None, colour=None, radius=0):
    pixels = read_image(good_photo(shot=shot))[60:240, 60:300].copy()
    Image.fromarray(cv2.circle(pixels, place, radius, colour, -1) if place else pixels).save(path, quality=95)


archive = Path(sys.argv[1]).resolve().with_suffix("")
with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
    os.chdir(folder)
    Path("photos").mkdir()
    save("good.jpg", 1)
    save("new-dust.jpg", 2, (24, 76), *MARKS["a-dust"])
    for shot, (name, mark) in enumerate(MARKS.items(), 3):
        save(f"photos/{name}.jpg", shot, (50, 46), *mark)
    pcb_baseline.inspect("photos", template="good.jpg", out="inspection", report="inspection/report.html")
    shutil.rmtree("photos")

    page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
    page.goto(Path("inspection/report.html").resolve().as_uri())
    for key in "jrc":
        page.keyboard.press(key)
    page.locator("[value=mark]").nth(1).click()
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        page.click("#save")
    saved = Path(download.value.path()).read_text()
    Path("inspection/verdicts.json").write_text(saved.replace(str(Path(folder).resolve()), "/line"))
    Path("inspection/report.html").unlink()
    pcb_baseline.learn("good.jpg", "reference", verdicts="inspection")
    shutil.make_archive(str(archive), "zip", folder)
