"""The inspection's report in headless Chromium, used as an operator would."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from support.boards import bad, golden, good, painted, sample
from support.pages import ODD_NAMES, pictures

import pcb_baseline
from pcb_baseline.report import inspection_page, write_inspection_report
from pcb_boards.formats.verdicts import merged
from pcb_boards.importing.reviewed_files import read_verdicts
from pcb_boards.sources import open_source

DESK, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 760}
CALLS = len(sample("spur").shapes)


def inspect(line, out, *photos, **options):
    photos = [line / photo for photo in photos] or line / "photos"
    return pcb_baseline.inspect(line / "ref", photos, out=out, report=out / "report.html", **options)


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    """One failed board, which lies upside down, and seven that pass."""
    line = tmp_path_factory.mktemp("line")
    (line / "photos").mkdir()
    Image.fromarray(golden()).save(line / "golden.png")
    Image.fromarray(bad("spur")[::-1, ::-1]).save(line / "photos/spur.jpg", quality=95)
    for shot in range(1, 8):
        Image.fromarray(good(shot=shot)).save(line / f"photos/good-{shot}.jpg", quality=95)
    pcb_baseline.learn(line / "golden.png", line / "ref")
    inspect(line, line / "out")
    return line


@pytest.fixture
def open_page(browser, line):
    """Pages of one browser. None may raise an error or request anything."""
    contexts, faults = {}, []

    def go(report=line / "out/report.html", viewport=DESK, user="first"):
        if user not in contexts:
            contexts[user] = browser.new_context(offline=True, viewport=viewport, has_touch=viewport is PHONE)
        page = contexts[user].new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == report.as_uri() or faults.append(request.url))
        page.goto(report.as_uri())
        return page

    yield go
    for context in contexts.values():
        context.close()
    assert not faults


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def states(page):
    return page.locator("#boards .state").all_text_contents()


def saved(page, file):
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.suggested_filename == "verdicts.json"
    download.value.save_as(file)
    return file


def is_in_view(page, locator):
    box, view = locator.bounding_box(), page.viewport_size
    return all(-1 <= box[start] <= view[side] + 1 - box[side] for start, side in (("x", "width"), ("y", "height")))


def test_each_call_is_shown_beside_the_same_place_on_the_reference(open_page, line):
    page = open_page()
    calls = json.loads((line / "out/results.json").read_text())[-1]["defects"]
    assert page.locator(".call .number").all_inner_texts() == [str(number + 1) for number in range(CALLS)]
    for number in range(CALLS):
        photo, reference = pictures(page, f".call:nth-child({number + 1})")
        rows, columns = np.nonzero(np.abs(photo - reference).max(axis=2) > 45)
        assert 10 < len(rows) < 200  # they agree, turned alike, but for the spur in their middle
        assert np.abs(np.array([rows.mean(), columns.mean()]) - len(photo) / 2).max() < 6
    assert not page.locator(".picture").evaluate_all("pictures => pictures.map(each => each.innerText).join('')")

    page.locator(".rail .number", has_text="3").click()
    assert page.inner_text(".call:focus .number") == "3"
    box, board = (page.locator(each).first.bounding_box() for each in (".box.current", ".overview"))
    assert (box["x"] - board["x"]) / board["width"] * bad().shape[1] == pytest.approx(calls[2]["box"][0], abs=3)


def test_verdicts_by_key_survive_a_reload_and_are_counted(open_page):
    page = open_page()
    assert (page.inner_text("#first-pass"), page.inner_text("#false-rate")) == ("87.5 %", "-")
    press(page, "r")  # the first key only finds a call
    assert states(page) == ["no verdict"] * CALLS
    press(page, "r", "c", "n", "p", "Escape", "j", "r", "k", "k", "k", "u", "r")
    page.reload()
    assert states(page)[:4] == ["false call", "confirmed", "confirmed", "false call"]
    assert page.inner_text("#false-rate") == "50.0 %"
    assert page.locator("#classes tbody th").all_inner_texts() == ["spur", "pin_hole"]
    for card in page.locator(".call").all():
        if card.locator(".state").inner_text() != "false call":
            card.get_by_text("Reject").click()
    assert (page.inner_text("#yield"), page.inner_text("#first-pass")) == ("100.0 %", "87.5 %")


def test_places_are_those_of_the_design_however_a_board_lay(open_page, line, tmp_path):
    Image.fromarray(np.rot90(bad("spur"))).save(line / "turned.png")
    inspect(line, tmp_path, "photos", "turned.png")
    page = open_page(tmp_path / "report.html")
    rows = [row.split("\t") for row in page.locator("#places tbody tr").all_inner_texts()]
    assert [row[2] for row in rows] == ["2"] * CALLS
    for x, y in (map(int, row[0].removeprefix("ref at ").split(",")) for row in rows):
        assert any(x0 < x < x1 and y0 < y < y1 for x0, y0, x1, y1 in (shape.box for shape in sample("spur").shapes))
    page.locator("#places button").first.click()
    assert page.locator(".board").count() == 2


@pytest.mark.parametrize("how", ["tap", "click", "keys"])
def test_a_zoom_stays_in_view_and_closes_with_escape(open_page, how):
    page = open_page(viewport=PHONE if how == "tap" else DESK)
    for opener in (page.locator(".overview").nth(4), page.locator(".close-up").last):  # in the right-hand column
        small = opener.locator("img").first.bounding_box()["width"]
        if how == "keys":
            opener.focus()
            press(page, "Tab", "Shift+Tab")
            assert opener.evaluate("button => getComputedStyle(button).outlineStyle") == "solid"
            press(page, "Enter")
        else:
            getattr(opener, how)()
        assert is_in_view(page, page.locator("#stage"))
        assert page.locator("#stage img").first.bounding_box()["width"] > 1.35 * small
        assert is_in_view(page, page.locator("#close"))
        press(page, "Escape")
        assert not page.is_visible("#zoom")
        assert is_in_view(page, page.locator(":focus"))
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


@pytest.mark.parametrize("how", ["tap", "drag", "keys"])
def test_a_missed_defect_is_marked_on_a_board_that_passed(open_page, tmp_path, how):
    page = open_page(viewport=PHONE if how == "tap" else DESK)
    page.locator(".plain [value=mark]").first.click()
    frame, (height, width) = page.locator("#stage .picture").bounding_box(), good().shape[:2]

    def on_screen(x, y):
        return frame["x"] + x / width * frame["width"], frame["y"] + y / height * frame["height"]

    if how == "tap":
        page.touchscreen.tap(*on_screen(width / 2 + 30, height / 2))
    elif how == "drag":
        page.mouse.move(*on_screen(width / 2 + 50, height / 2 + 10))
        page.mouse.down()
        page.mouse.move(*on_screen(width / 2 + 10, height / 2 - 10))
        page.mouse.up()
    else:
        press(page, *["ArrowRight"] * 3, "Enter")
    page.once("dialog", lambda dialog: dialog.accept("Solder ball"))
    page.select_option("#stage select", label="New class…")
    page.click("#close")
    assert (page.inner_text("#yield"), page.inner_text("#missed")) == ("75.0 %", "1")

    (photo,) = open_source(saved(page, tmp_path / "verdicts.json")).samples
    ((x0, y0, x1, y1),) = (shape.box for shape in photo.shapes)
    assert (photo.name, photo.shapes[0].label) == ("good-1.jpg", "solder_ball")
    assert ((x0 + x1) / 2, (y0 + y1) / 2) == pytest.approx((width / 2 + 30, height / 2), abs=4)
    page.get_by_text("Remove").first.click()
    both = [*read_verdicts(saved(page, tmp_path / "later.json")), *read_verdicts(tmp_path / "verdicts.json")]
    assert not any(photo.has_verdicts for photo in merged(both))


def test_verdicts_follow_their_photo_into_another_run_and_browser(open_page, line, tmp_path):
    page = open_page(viewport=PHONE)
    page.get_by_text("Reject", exact=True).nth(1).tap()
    page.get_by_text("Confirm", exact=True).nth(2).tap()
    expected, file = states(page), saved(page, tmp_path / "verdicts.json")
    assert expected[:3] == ["no verdict", "false call", "confirmed"]
    (tmp_path / "new").mkdir()
    shutil.copy(line / "photos/spur.jpg", tmp_path / "new/z-renamed.jpg")
    Image.fromarray(bad("spur")[::-1, ::-1]).save(tmp_path / "new/spur.jpg", quality=94)  # another photo of that name
    inspect(line, tmp_path / "out", tmp_path / "new", sensitivity=1.2)

    again = open_page(tmp_path / "out/report.html")
    assert states(again) == ["no verdict"] * CALLS + expected
    elsewhere = open_page(tmp_path / "out/report.html", user="second")
    elsewhere.set_input_files("[type=file]", [line / "out/results.json", file])
    elsewhere.get_by_text("results.json holds no verdicts").wait_for()
    assert states(elsewhere) == states(again)

    again.get_by_text("Confirm", exact=True).nth(CALLS + 1).tap()
    page.get_by_text("confirmed", exact=True).nth(2).wait_for()  # the other tab, which has it in its legend too
    again.set_input_files("[type=file]", file)
    again.get_by_text("1 of its 1 photos").wait_for()
    assert states(again)[CALLS + 1] == "confirmed"  # the older file does not overrule it


def test_a_browser_that_keeps_nothing_says_so(open_page):
    page = open_page()
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    press(page, "j", "c")
    assert "Save the verdicts" in page.inner_text("#message")


def test_a_source_shows_its_misses_and_false_calls_and_wrongly_passed_boards_first(visit, path, tmp_path):
    source, unseen = tmp_path / "source", [300, 300, 340, 340]
    (source / "templates").mkdir(parents=True)
    Image.fromarray(golden()).save(source / "templates/golden.png")
    Image.fromarray(painted(bad(), (60, 330, 70, 340), 255)).save(source / "a.png")
    Image.fromarray(good()).save(source / "z.png")
    boxes = [("a.png", shape.box) for shape in sample().shapes] + [("z.png", unseen)]
    rows = [f"{name},mouse_bite,{','.join(map(str, box))}" for name, box in boxes]
    (source / "labels.csv").write_text("\n".join(["filename,class,xmin,ymin,xmax,ymax", *rows]))
    pcb_baseline.inspect(source=source, split="all", report=path)

    page = visit()
    assert page.locator(".status").all_inner_texts() == ["wrongly passed", "fail"]
    passed, failed = page.locator(".board").all()
    assert passed.locator(".overview .box[data-look=missed]").count() == 1
    assert passed.get_by_alt_text("reference at 300, 300, 340, 340").is_visible()
    assert failed.locator(".overview .box[data-look=rejected]").count() == states(page).count("false call") == 1
    x0, y0, *_ = map(int, failed.locator(".call[data-look=rejected] img").first.get_attribute("alt")[9:].split(","))
    assert 30 < x0 < 60 and 300 < y0 < 330
    assert all(word in page.inner_text("#made-from") for word in ("all split", "template", "IoU 0.33", "Date"))


def test_it_says_what_it_was_made_from_but_not_where_that_lies(open_page, line):
    text = open_page().inner_text("#made-from")
    assert all(word in text for word in ("photos", "ref (learned from golden.png)", "none", "sensitivity 1", "Date"))
    assert str(line) not in text


def test_a_board_without_room_for_its_picture_says_where_it_is(open_page, line, tmp_path, monkeypatch):
    monkeypatch.setattr(inspection_page, "MAX_PICTURE_BYTES", 60_000)
    inspect(line, tmp_path, "photos/spur.jpg")
    page = open_page(tmp_path / "report.html")
    assert (page.locator(".close-up").count(), page.locator(".overview").count()) == (CALLS, 0)
    assert page.locator(".whole a").evaluate("link => link.href") == (tmp_path / "marked/spur.jpg").as_uri()
    assert (tmp_path / "marked/spur.jpg").is_file()


def test_every_one_of_many_boards_can_be_reached(visit, path):
    defect = {"box": [1, 2, 3, 4], "label": "spur", "confidence": 0.9}
    photos = [{"image": f"{n}.jpg", "status": "fail", "reason": None, "defects": [defect]} for n in range(700)]
    write_inspection_report(path, photos)
    page = visit()
    assert page.locator(".board").count() < 300
    while page.is_visible("#more"):
        page.dispatch_event("#more", "click")
    assert page.locator(".board").count() == 700


def test_an_uninspected_board_comes_first_and_names_stay_text(visit, path):
    defect = {"box": [1, 2, 3, 4], "label": ODD_NAMES[0], "confidence": 0.9}
    photos = [
        {"image": ODD_NAMES[3], "status": "pass", "reason": None, "defects": []},
        {"image": ODD_NAMES[1], "status": "fail", "reason": None, "defects": [defect]},
        {"image": ODD_NAMES[2], "status": "error", "reason": ODD_NAMES[0], "defects": None},
    ]
    write_inspection_report(path, photos)
    page = visit()
    assert "1 of 3" in page.inner_text("h1")
    assert page.locator(".status").all_inner_texts() == ["not inspected", "fail", "pass"]
    assert all(name in page.inner_text("#photos") for name in ODD_NAMES)
