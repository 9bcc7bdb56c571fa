"""Verdicts as files: in `learn`, in a reference, and as a source. The boards are synthetic."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from support.boards import bad, golden, good, sample
from support.verdict_files import save_verdicts

import pcb_baseline
from benchmarks._fibres import as_camera_jpeg, with_fibres
from pcb_baseline import Inspector
from pcb_boards.building import build
from pcb_boards.sources import open_source

DEFECTIVE = ("spur", "short", "mouse_bite", "open_circuit")
UNSEEN = ("good.jpg", [300, 300, 340, 340], "scratch")


def as_an_expert(name, _):
    return "rejected" if name.startswith("fibres") else "confirmed"


@pytest.fixture(scope="module")
def inspected(tmp_path_factory):
    line = tmp_path_factory.mktemp("line")
    (line / "photos").mkdir()
    photos = {label: bad(label) for label in DEFECTIVE} | {"good": good(shot=9), "untouched": good(shot=8)}
    for name, pixels in (photos | {f"fibres-{n}": with_fibres(good(shot=n), n) for n in (1, 2)}).items():
        (line / f"photos/{name}.jpg").write_bytes(as_camera_jpeg(pixels))
    Image.fromarray(golden()).save(line / "golden.png")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(line)
        pcb_baseline.inspect("photos", template="golden.png", out="out", report="out/report.html")
    return line


@pytest.fixture
def results(inspected, tmp_path, monkeypatch):
    """In a copy of the line's folder, which is the working one."""
    monkeypatch.chdir(shutil.copytree(inspected, tmp_path / "line"))
    return json.loads(Path("out/results.json").read_text())


@pytest.fixture
def verdicts(results):
    return save_verdicts(Path("out/verdicts.json"), results, as_an_expert)


def statuses(reference):
    return [Inspector.load(reference)(f"out/photos/{name}.jpg").status for name in ("fibres-1", "fibres-2", "spur")]


def test_the_loop_from_the_shell_after_all_was_moved(cli, verdicts):
    shutil.rmtree("photos")
    Path("out").rename("monday")
    Path("monday/photos/spur.jpg").rename("monday/renamed.jpg")
    done = cli("learn", "golden.png", "--out", "ref", "--verdicts", "monday/verdicts.json")
    defects = sum(len(sample(label).shapes) for label in DEFECTIVE)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"and {defects} of {defects} defects are found" in done.stdout
    code = "import sys, pcb_baseline; assert pcb_baseline.inspect('ref', 'monday/photos/fibres-1.jpg')[0]['score'] < .5"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)


def test_a_reference_keeps_its_verdicts_and_each_successor_must_pass_them(verdicts):
    pcb_baseline.learn("golden.png", "ref", verdicts="out")
    verdicts.unlink()
    pcb_baseline.learn(["golden.png", "photos/good.jpg"], "ref")
    Inspector.load("ref").save("copy")
    assert statuses("copy") == ["pass", "pass", "fail"]
    before = Path("ref/reference.npz").read_bytes()
    box = ",".join(map(str, sample("short").shapes[0].box))
    for out, options in {"ref": {}, "new": {"verdicts": "copy"}}.items():
        with pytest.raises(ValueError, match=r"no longer finds .*photos/short.jpg at"):
            pcb_baseline.learn("golden.png", out, ignore=[box], **options)
    with pytest.raises(ValueError, match="keeps verdicts"):
        Inspector.learn("golden.png").save("ref")
    assert Path("ref/reference.npz").read_bytes() == before and not Path("new").exists()


def test_a_missed_defect_is_reported_until_it_is_found_and_must_then_stay_found(results, caplog):
    spur = ("spur.jpg", list(sample("spur").shapes[0].box), "spur")
    file = save_verdicts(Path("missed.json"), [each | {"defects": []} for each in results], None, [UNSEEN, spur])
    summary = pcb_baseline.learn("golden.png", "ref", verdicts=file)["verdicts"]
    assert (summary["defects"], summary["still_missed"]) == (2, [{"image": "photos/good.jpg", "box": UNSEEN[1]}])
    assert "still not found" in caplog.text
    with pytest.raises(ValueError, match="no longer finds 1 "):
        pcb_baseline.learn("golden.png", "ref", ignore=[spur[1]], verdicts=file)


def test_the_later_verdict_counts_in_any_order(results, verdicts):
    first = [each for each in results if "fibres-1" in each["image"]]
    later = save_verdicts(Path("later.json"), first, lambda *_: "confirmed", at="2026-01-01T14:30:00+02:00")
    for order in ([verdicts, later], [later, verdicts]):
        inspector = Inspector.learn("golden.png", verdicts=order)
        assert [inspector(f"photos/fibres-{n}.jpg").status for n in (1, 2)] == ["fail", "pass"]


def test_no_later_run_touches_verdicts(verdicts):
    before = verdicts.read_bytes()
    with pytest.raises(ValueError, match="holds verdicts"):
        pcb_baseline.inspect("photos", template="golden.png", out="out")
    for option in ("report", "csv"):
        with pytest.raises(ValueError, match="did not write"):
            pcb_baseline.inspect("photos", template="golden.png", **{option: verdicts})
    with pytest.raises(ValueError):
        pcb_baseline.learn("golden.png", "out", verdicts=verdicts)
    assert verdicts.read_bytes() == before


def test_a_photo_that_has_changed_is_not_taken_for_the_reviewed_one(verdicts):
    for folder in ("photos", "out/photos"):
        shutil.copy("photos/short.jpg", f"{folder}/spur.jpg")
    for use in (lambda: Inspector.learn("golden.png", verdicts=verdicts), lambda: open_source("out")):
        with pytest.raises(ValueError, match=r"photos/spur.jpg is gone, or has changed"):
            use()


def test_verdicts_on_another_design_are_left_aside(results, verdicts):
    Path("other.jpg").write_bytes(as_camera_jpeg(bad(design=1)))
    other = [{"image": "other.jpg", "designs": ["blue"], "defects": [{"box": [1, 1, 9, 9], "label": "spur"}]}]
    file = save_verdicts(Path("other.json"), other, as_an_expert)
    assert Inspector.learn("golden.png", verdicts=[verdicts, file]).summary["verdicts"]["other_photos"] == 1
    with pytest.raises(ValueError, match="none of the reviewed photos"):
        Inspector.learn("golden.png", verdicts=file)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "later release"),
        (lambda text: text.replace('"rejected"', '"maybe"'), "'maybe' is none of"),
        (lambda text: text.replace('"box": [', '"box": [5000, ', 1), "is no box"),
        (lambda text: text.replace('"digest"', '"hash"'), "'digest' is missing"),
        (lambda text: text.replace('"short"', '"OK"'), "reject the call instead"),
        (lambda text: "[]", "holds no verdicts"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(verdicts, change, message):
    verdicts.write_text(change(verdicts.read_text()))
    for use in (lambda: Inspector.learn("golden.png", verdicts=verdicts), lambda: open_source("out")):
        with pytest.raises(ValueError, match=message):
            use()


@pytest.mark.parametrize("source", ["out", "out/verdicts.json", "out.zip", "photos"])
def test_only_verdicts_are_labels(results, source):
    def but_for_one(name, call):
        is_skipped = call == next(each for each in results if "short" in each["image"])["defects"][0]
        return "open" if is_skipped else as_an_expert(name, call)

    file = save_verdicts(Path("out/verdicts.json"), results, but_for_one, [UNSEEN])
    shutil.make_archive("out", "zip", "out")
    for each in (file, "out/defects.csv"):
        shutil.copy(each, "photos")
    opened = open_source(source)
    labels = {each.name: [(shape.label, list(shape.box)) for shape in each.shapes] for each in opened.samples}
    calls = {Path(each["image"]).name: [(call["label"], call["box"]) for call in each["defects"]] for each in results}
    expected = {name: sorted(calls[name]) for name in ("spur.jpg", "mouse_bite.jpg", "open_circuit.jpg")}
    expected |= {"fibres-1.jpg": [], "fibres-2.jpg": [], "good.jpg": [("scratch", UNSEEN[1])]}
    assert {name: sorted(shapes) for name, shapes in labels.items()} == expected
    left_out = {each.name: each.detail for each in opened.left_out}
    assert left_out.keys() - {"defects.csv"} == {"short.jpg", "untouched.jpg"}
    assert "calls without a verdict: 1" in left_out["short.jpg"]


def test_calls_alone_are_no_source(results):
    shutil.copy("out/defects.csv", "photos/calls.csv")
    for source in ("out", "photos"):
        with pytest.raises(ValueError, match="calls are no labels"):
            open_source(source)


def test_build_hands_clean_photos_to_a_labelling_tool(verdicts):
    shutil.rmtree("photos")
    build("out", "coco", format="coco")
    documents = [json.loads(file.read_text()) for file in Path("coco/annotations").iterdir()]
    assert sum(len(each["annotations"]) for each in documents) == sum(len(sample(label).shapes) for label in DEFECTIVE)
    assert next(Path("coco").rglob("spur.jpg")).read_bytes() == as_camera_jpeg(bad("spur"))


def test_train_learns_the_classes_that_the_operator_gave(results):
    for photo in results:
        for number, call in enumerate(photo["defects"]):
            call["label"] = ("burr", "nick")[number % 2]
    save_verdicts(Path("out/verdicts.json"), results, as_an_expert)
    pcb_baseline.train("out", "model", model="scratch", epochs=1)
    assert set(json.loads(Path("model/config.json").read_text())["label2id"]) == {"burr", "nick"}


def test_each_page_of_a_file_has_its_own_verdicts(results):
    Image.fromarray(good()).save("two.tif", save_all=True, append_images=[Image.fromarray(bad("spur"))])
    file = save_verdicts(Path("two.json"), pcb_baseline.inspect("two.tif", template="golden.png"), as_an_expert)
    file.write_text(file.read_text().replace('"page": 1', '"page": 2'))
    (page,) = open_source(file).samples
    assert (Image.open(page.image.path).tobytes(), len(page.shapes)) == (
        bad("spur").tobytes(),
        len(sample("spur").shapes),
    )
    assert Inspector.learn("golden.png", verdicts=file).summary["verdicts"]["defects"] == len(page.shapes)
