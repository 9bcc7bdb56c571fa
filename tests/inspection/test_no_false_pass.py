"""A photo that cannot show every defect is an error with its cause, and a gross defect is never taken for light."""

import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from support.boards import bad, defects_in, golden, good, inspector, inspector_of, levels, painted
from support.rigs import panel, scan_of

import pcb_baseline
from benchmarks._captures import Capture
from pcb_baseline import cli
from pcb_baseline.inspection.geometry import blur, touch

# What is done to a photo of a good board, and a word of the reason.
UNUSABLE = {
    "another design": (lambda photo: good(1), "another design"),
    "static": (lambda photo: np.random.default_rng(0).integers(0, 256, photo.shape, np.uint8), "alignment failed"),
    "mirrored": (lambda photo: cv2.flip(photo, 1), "mirror"),
    "mirrored and turned": (lambda photo: Capture(angle=20).take(cv2.flip(photo, 0))[0], "mirror"),
    "the top half": (lambda photo: photo[:352], r"part of the board \((49|50)%"),
    "all but a strip": (lambda photo: photo[:, :940], "part of the board"),
    "shifted out of the frame": (lambda photo: np.pad(photo, ((0, 0), (40, 0), (0, 0)))[:, :968], "part of the board"),
    "turned, with its corners cut off": (lambda photo: Capture(angle=10).take(photo)[0][60:-60, 60:-60], "part of"),
    "half covered": (lambda photo: painted(photo, (0, 0, 484, 704), 128), "hidden"),
    "blank": (lambda photo: np.full_like(photo, 90), "blank"),
    "one pixel": (lambda photo: photo[:1, :1], "blank"),
    "a thumbnail": (lambda photo: cv2.resize(photo, (96, 70)), "too few pixels"),
    "out of focus": (lambda photo: blur(photo, 4), "blurred"),
    "noisy": (lambda photo: Capture(noise=25).take(photo)[0], "noisy"),
    "noisy, and turned": (lambda photo: Capture(angle=5, noise=25).take(photo)[0], "noisy"),
    "dark": (lambda photo: levels(photo * 0.12), "dark"),
    "overexposed": (lambda photo: levels(photo * 2.6), "overexposed"),
}


@pytest.mark.parametrize("case", UNUSABLE)
def test_an_unusable_photo_is_not_inspected(case):
    spoil, reason = UNUSABLE[case]
    verdict = inspector()(spoil(good()))
    assert (verdict.status, verdict.defects, verdict.score) == ("error", [], None)
    assert re.search(reason, verdict.reason)


def test_a_blurred_template_does_not_blur_defects_away():
    assert "template is too blurred" in inspector_of(blur(golden(), 3))(good()).reason


AREA = 380, 280, 580, 420
GROSS = {
    "wiped bare": lambda photo, part: np.median(photo, axis=(0, 1)),
    "burnt": lambda photo, part: 15,
    "stained": lambda photo, part: levels(part * 0.75),
    "discoloured": lambda photo, part: part[..., ::-1],
    "smeared": lambda photo, part: blur(part, 6),
}


@pytest.mark.parametrize("case", GROSS)
def test_a_gross_defect_fails(case):
    photo = painted(good(), AREA, GROSS[case](good(), good()[AREA[1] : AREA[3], AREA[0] : AREA[2]]))
    assert any(touch(defect["box"], AREA) for defect in defects_in(photo, inspector()))


@pytest.mark.parametrize(
    ("pixels", "reason"), [(np.full((300, 300, 3), 90, np.uint8), "blank"), (golden()[:40], "too few pixels")]
)
def test_a_useless_template_is_refused(pixels, reason):
    with pytest.raises(ValueError, match=reason):
        inspector_of(pixels)


def test_a_board_that_is_partly_out_of_view_fails_if_it_shows_a_defect():
    verdict = inspector()(bad()[:, :800])
    assert verdict.status == "fail" and "part of the board" in verdict.reason


@pytest.mark.parametrize("gap", [0, 60])
@pytest.mark.parametrize("grid", ["gb", "bg", "gb/bb", "ggg/ggb", "gg/gg"])
def test_every_board_of_a_panel_is_inspected(grid, gap):
    boards = [[bad("short") if each == "b" else good(shot=2) for each in row] for row in grid.split("/")]
    verdict = inspector()(panel(boards, gap))
    assert (verdict.reason, len(verdict.designs)) == (None, len(grid.replace("/", "")))
    assert len(verdict.defects) == grid.count("b") * len(inspector()(bad("short")).defects)


@pytest.mark.parametrize(
    "other",
    [lambda: good(1), lambda: good(4), lambda: good()[:, ::-1], lambda: blur(good(), 7)],
    ids=["another design", "one of the same colour", "flipped", "out of focus"],
)
@pytest.mark.parametrize("gap", [0, 60])
def test_a_good_board_does_not_vouch_for_the_one_beside_it(other, gap):
    assert inspector()(panel([[good(), other()]], gap)).status != "pass"


def test_a_neighbour_counts_once_it_is_mostly_in_view():
    both = panel([[good(), good(shot=2)]], 40)
    assert inspector()(both[:, :1300]).status == "pass"
    assert "part of the board" in inspector()(both[:, :1800]).reason


@pytest.mark.parametrize(
    "shown",
    [
        lambda photo: photo.astype(np.uint16)[..., 1] * 16,
        lambda photo: np.pad(photo[..., 1], 1200),
        lambda photo: np.pad(photo[..., 1], 1200, constant_values=255),
    ],
    ids=["12 bits", "on black", "on white"],
)
def test_a_grey_photo_is_not_taken_for_a_scan(shown):
    by = pcb_baseline.Inspector.learn(shown(golden()))
    assert (by(shown(good())).status, by(shown(bad())).status) == ("pass", "fail")


@pytest.mark.parametrize(
    ("side", "box", "colour"),
    [
        (1920, (100, 900, 1800, 904), 255),
        (640, (100, 300, 540, 302), 255),
        (640, (100, 300, 540, 301), 255),
        (640, (270, 250, 370, 350), (255, 128, 0)),
        (640, (270, 20, 370, 60), (255, 200, 120)),
    ],
)
def test_a_hairline_or_a_colour_on_a_scan_fails(side, box, colour):
    scan = painted(np.full((side, side, 3), 255, np.uint8), (side // 25, side // 8, side - side // 25, side - 90), 0)
    by = inspector_of(scan)
    assert by(scan).status == "pass"
    assert any(touch(defect["box"], box) for defect in defects_in(painted(scan, box, colour), by))


def strip_of(picture, length, height):
    """No two stretches alike, as a repeat would be a second board."""
    return np.hstack([picture(design)[200 : 200 + height] for design in range(-(-length // 968))])[:, :length]


def test_a_gouge_on_the_edge_of_a_long_strip_fails():
    strip = strip_of(lambda design: good(6 * design), 8400, 300)
    assert inspector_of(strip)(painted(strip, (3000, 0, 5000, 28), 160)).status == "fail"


def test_a_scan_longer_than_opencv_can_warp_is_inspected():
    scan = strip_of(lambda design: np.roll(scan_of(design % 6), 37 * design, axis=0), 40_000, 160)
    shifted = np.pad(scan, ((3, 0), (2, 0), (0, 0)), "edge")[:-3, :-2]
    by = inspector_of(scan)
    assert by(shifted).status == "pass"
    cut = 255 - shifted[70:90, 39_000:39_020]
    judgement = by.judge(painted(shifted, (39_000, 70, 39_020, 90), cut))
    assert any(touch(defect.box, (39_000, 70, 39_020, 90)) for defect in judgement.verdict.defects)
    assert judgement.score_map((40_000, 160))[70:90, 39_000:39_020].max() > 127


@pytest.mark.parametrize("sigma", [25, 60, 120, 250])
@pytest.mark.parametrize("at", [(484, 352), (100, 100)])
def test_a_soft_scorch_is_not_taken_for_light(sigma, at):
    y, x = np.indices((704, 968))
    shade = 1 - 0.5 * np.exp(-((x - at[0]) ** 2 + (y - at[1]) ** 2) / (2 * sigma**2))
    assert inspector()(levels(good() * shade[..., None])).status != "pass"


@pytest.mark.parametrize("name", ["pages.tif", "pages.gif", "bad.avif", "bad.jp2", "bad.ppm", "bad.heic", "bad"])
def test_nothing_in_a_folder_is_passed_over(tmp_path, name):
    (tmp_path / "line").mkdir()
    Image.fromarray(golden()).save(tmp_path / "golden.bmp")
    Image.fromarray(good()).save(tmp_path / "line/good.bmp")
    file, defective = tmp_path / "line" / name, Image.fromarray(bad())
    if name.startswith("pages"):
        Image.fromarray(good()).save(file, save_all=True, append_images=[defective])
    elif name.endswith(".heic"):
        file.write_bytes(b"\0\0\0\x18ftypheic")
    else:
        defective.save(file, None if "." in name else "BMP")
    results = {
        Path(r["image"]).name: r for r in pcb_baseline.inspect(tmp_path / "line", template=tmp_path / "golden.bmp")
    }
    assert (results["good.bmp"]["status"], results[name]["status"]) == ("pass", "error" if "heic" in name else "fail")
    if name == "pages.tif":
        assert {defect["page"] for defect in results[name]["defects"]} == {2}


@pytest.mark.parametrize("error", [MemoryError(), cv2.error("broken"), ZeroDivisionError()])
def test_a_crash_does_not_exit_as_a_failed_board_does(monkeypatch, capsys, error):
    def crash(*_, **__):
        raise error

    monkeypatch.setattr("pcb_baseline.tasks.inspect.find_photos", crash)
    monkeypatch.setattr("sys.argv", ["pcb-defects", "inspect", "a.png", "--template", "b.png"])
    monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
    with pytest.raises(SystemExit) as stopped:
        cli.main()
    assert stopped.value.code == 2 and "broke off" in capsys.readouterr().err
