"""`learn`, saved references, and `Inspector` on frames in memory."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image
from support.boards import bad, golden, good, inspector, inspector_of, painted, sample
from support.rigs import PARTS, assembled, numbered, on_table, panel, wood
from threadpoolctl import threadpool_info, threadpool_limits

import pcb_baseline
from benchmarks._captures import Capture
from pcb_baseline import Inspector

BOARD = 150, 120, 1118, 824


def saved(folder, **photos):
    folder.mkdir(exist_ok=True)
    for name, pixels in photos.items():
        Image.fromarray(pixels).save(folder / f"{name}.bmp")
    return folder


def with_cable(frame):
    return cv2.line(frame, (600, 815), (700, 1000), (190, 30, 30), 40)


TABLES = {
    "plain": lambda board, seed: on_table(board, 150 + 60 * seed, 120 + 30 * seed),
    "black": lambda board, seed: on_table(board, 150 + 60 * seed, 120, (3, 3, 3)),
    "wood": lambda board, seed: on_table(board, 150 + 60 * seed, 120, wood(seed)),
    "vignetted": lambda board, seed: Capture(light=0.2).take(on_table(board, 150 + 60 * seed), seed)[0],
}


@pytest.mark.parametrize("table", TABLES)
def test_the_board_is_found_on_its_table(table):
    by = inspector_of(TABLES[table](golden(), 0))
    assert by.summary["board"]["box"] == pytest.approx(BOARD, abs=8)
    assert by(TABLES[table](good(), 2)).status == "pass"
    assert len(by(TABLES[table](bad(), 3)).defects) == len(sample().shapes)
    assert inspector()(TABLES[table](good(), 1)).status == "pass"


def test_a_cable_is_no_part_of_the_board():
    assert inspector_of(with_cable(on_table(golden()))).summary["board"]["box"] == pytest.approx(BOARD, abs=25)


def test_a_boards_bare_margin_is_not_taken_for_a_table():
    wide = cv2.copyMakeBorder(golden(), 100, 100, 100, 100, cv2.BORDER_CONSTANT, value=golden()[3, 3].tolist())
    assert inspector_of(wide)(painted(wide, (30, 30, 45, 45), (34, 138, 66))).status == "fail"


def test_the_strips_of_a_panels_other_boards_are_cut_off():
    def view(left=lambda board: board, middle=lambda board: board):
        board = good()
        return panel([[left(board), middle(board), board]], 8)[4:-4, 976 - 110 : 2 * 976 + 110]

    by = inspector_of(view())
    x0, _, x1, _ = by.summary["board"]["box"]
    assert 80 < x0 <= 117 and 1079 <= x1 < 1116  # all of the board, and little more
    assert by(view(left=lambda board: painted(board, (880, 300, 940, 340), 0))).status == "pass"
    assert by(view(middle=lambda board: painted(board, (8, 300, 20, 340), 0))).status == "fail"


@pytest.mark.parametrize("form", ["box", "text", "mask", "file"])
def test_a_place_can_be_ignored_and_the_board_marked(form, tmp_path):
    def mark(box):
        mask = painted(np.zeros((704, 968), np.uint8), box, 255)
        Image.fromarray(mask).save(file := tmp_path / f"{box[0]}.png")
        return {"box": box, "text": ", ".join(map(str, box)), "mask": mask, "file": file}[form]

    by = Inspector.learn(golden(), board=mark((0, 0, 700, 704)), ignore=mark((410, 10, 500, 45)))
    assert by(painted(numbered(good(), 12345), (800, 300, 830, 330), 0)).status == "pass"
    assert by(painted(good(), (600, 300, 630, 330), 0)).status == "fail"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"board": "0,0,2000,100"}, "no box"),
        ({"board": "absent.png"}, "neither a mask"),
        ({"board": np.ones((10, 10))}, "10 x 10"),
        ({"ignore": [(0, 0, 968, 704)]}, "nothing of the board"),
        ({"copper": "red"}, "light or dark"),
        ({"good_images": []}, "from 1 to"),
    ],
)
def test_bad_marks_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Inspector.learn(**{"good_images": golden()} | options)


@pytest.mark.parametrize("kind", ["numbered", "assembled"])
def test_a_saved_reference_gives_the_same_verdicts(kind, tmp_path):
    make = (lambda photo, seed: numbered(photo, 13579 * seed)) if kind == "numbered" else assembled
    by = Inspector.learn([make(good(shot=shot), shot) for shot in (2, 3, 4)])
    by.save(tmp_path / "board")
    again = Inspector.load(tmp_path / "board")
    assert again.summary == by.summary
    for photo in (make(good(), 5), make(bad(), 6), assembled(good(), 7, PARTS[3])):
        assert again(photo) == by(photo)


def test_a_damaged_or_later_reference_is_refused(tmp_path):
    inspector().save(tmp_path / "ref")
    (tmp_path / "ref/reference.npz").write_bytes((tmp_path / "ref/reference.npz").read_bytes()[:5000])
    with pytest.raises(ValueError, match="damaged"):
        Inspector.load(tmp_path / "ref")
    (tmp_path / "ref/reference.json").write_text('{"format_version": 2}')
    with pytest.raises(ValueError, match="later release"):
        Inspector.load(tmp_path / "ref")
    with pytest.raises(ValueError, match="did not write"):
        inspector().save(tmp_path / "ref")


def test_frames_of_any_kind_from_several_threads(tmp_path):
    frames = [good(), bad(), Image.fromarray(bad()), bad()[:, ::-1][:, ::-1], saved(tmp_path, bad=bad()) / "bad.bmp"]
    frames += [tmp_path / "absent.png", np.dstack([bad(), bad()[..., 0]])]
    with ThreadPoolExecutor(4) as pool:
        verdicts = list(pool.map(inspector_of(golden()), frames))
    assert verdicts == list(map(inspector(), frames))
    assert [verdict.status for verdict in verdicts] == ["pass", *["fail"] * 4, "error", "fail"]
    assert verdicts[0].score < 0.5 < verdicts[1].score == verdicts[1].defects[0].score


def test_learn_and_inspect_several_designs_by_command(cli, tmp_path):
    for design, name in enumerate(("alpha", "beta")):
        photos = saved(tmp_path / name, one=good(design, 2), two=good(design, 3), three=good(design, 4))
        done = cli("learn", photos, "--out", tmp_path / "refs" / name, "--json")
        assert (done.returncode, len(json.loads(done.stdout)["photos"])) == (0, 3)
    line = saved(tmp_path / "line", a=good(1), b=bad(), c=panel([[good(), bad(design=1)]], 40), d=good(2))
    done = cli("inspect", tmp_path / "refs", line, "--json")
    results = [(result["status"], sorted(result["designs"])) for result in json.loads(done.stdout)]
    assert results == [("pass", ["beta"]), ("fail", ["alpha"]), ("fail", ["alpha", "beta"]), ("error", [])]
    assert done.returncode == 2
    picture = np.asarray(Image.open(tmp_path / "refs/alpha/board.jpg"))
    assert picture[3, 400, 0] > 150 > picture[3, 400, 1]


def test_one_step_with_no_model(cli, tmp_path):
    saved(tmp_path, golden=golden(), a=good(), b=bad())
    saved(tmp_path / "good", two=good(shot=2), three=good(shot=3), four=bad("short"))
    done = cli("inspect", "a.bmp", "b.bmp", "--template", "golden.bmp", "--good", "good", cwd=tmp_path)
    assert (done.returncode, done.stdout.count("mouse_bite")) == (1, len(sample().shapes))
    assert "Not learned from good/four.bmp" in done.stderr
    assert "Smallest planted defect caught" in cli("learn", "golden.bmp", "--out", "ref", cwd=tmp_path).stdout


def test_a_reference_holds_its_model_and_needs_no_torch(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    pcb_baseline.learn(golden(), tmp_path / "ref", model=copy)
    expected = Inspector.learn(golden(), copy)(bad())
    shutil.rmtree(copy)
    assert Inspector.load(tmp_path / "ref")(bad()).defects == expected.defects != inspector()(bad()).defects
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'transformers', 'datasets'])); import pcb_baseline;"
        "assert pcb_baseline.Inspector.load(sys.argv[1])(sys.argv[2]).status == 'fail'"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "ref", saved(tmp_path, bad=bad()) / "bad.bmp"], check=True)


def test_a_source_is_scored_with_no_model(voc):
    scores = pcb_baseline.inspect(source=voc)
    assert (scores["found_rate"], scores["class_accuracy"], scores["false_calls"], scores["model"]) == (
        100,
        100,
        0,
        None,
    )


def test_threads_that_inspect_leave_blas_as_it_was():
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        with ThreadPoolExecutor(3) as pool:
            assert {verdict.status for verdict in pool.map(inspector(), [good()] * 6)} == {"pass"}
        assert threadpool_info() == before
