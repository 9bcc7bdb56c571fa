"""Classes that differ only in what the usual augmentation erases must be learned with no option for it."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import pcb_baseline
from pcb_baseline.classifier import cue_trials, fitting

MASK, TIN, TARNISH = (20, 100, 45), (190, 160, 110), (160, 110, 190)  # the last two are a turn of hue apart


def part(random, *, reverse=False, pad=TIN):
    """A diode between its pads, with the cathode's band on the left."""
    pixels = np.full((64, 64, 3), MASK, np.uint8)
    for start, end in random.integers(0, 64, (6, 2, 2)).tolist():  # other tracks, or the parts would count as copies
        cv2.line(pixels, start, end, (50, 170, 80), 3)
    x, y = 32 + random.integers(-3, 4, 2)
    half = int(random.integers(8, 12))
    cv2.rectangle(pixels, (x - 24, y - half), (x + 24, y + half), pad, -1)
    cv2.rectangle(pixels, (x - 15, y - half), (x + 15, y + half), (35, 35, 35), -1)
    cv2.rectangle(pixels, (x - 12, y - half), (x - 7, y + half), (230, 230, 230), -1)
    pixels = pixels * random.uniform(0.9, 1.1) + random.normal(0, 4, pixels.shape)
    return np.rot90(pixels, 2 * reverse).clip(0, 255).astype(np.uint8)


def class_folders(root, **classes):
    random = np.random.default_rng(0)
    for split, count in (("train", 8), ("val", 6), ("test", 10)):
        for label, draw in classes.items():
            (root / split / label).mkdir(parents=True)
            for number in range(count):
                Image.fromarray(draw(random)).save(root / split / label / f"{split}-{label}-{number}.png")
    return root


def kept_cues(results):
    return [trial["cue"] for trial in results["training"]["recipe"]["trials"] if trial["kept"]]


@pytest.mark.parametrize(("fault", "cue"), [({"reverse": True}, "direction"), ({"pad": TARNISH}, "colour")])
def test_a_reversed_part_and_a_discoloured_pad_are_learned(tmp_path, fault, cue):
    source = class_folders(tmp_path / "parts", right=part, faulty=lambda random: part(random, **fault))
    results = pcb_baseline.benchmark(source, tmp_path / "out", model="scratch", epochs=240, inspector=False)
    assert results["average_precision_rate"] == 100
    assert kept_cues(results) == [cue]
    assert f"depend on {cue}" in (tmp_path / "out/model/README.md").read_text()


def test_classes_of_shape_cost_no_trial(tmp_path):
    def missing(random):
        return cv2.rectangle(part(random), (14, 14), (50, 50), MASK, -1)

    source = class_folders(tmp_path / "parts", right=part, missing=missing)
    results = pcb_baseline.train(source, tmp_path / "out", model="scratch", epochs=100, inspector=False)
    assert (results["average_precision_rate"], results["training"]["recipe"]["trials"]) == (100, [])


def test_a_run_stopped_in_a_trial_resumes_to_the_same_weights(tmp_path, monkeypatch):
    source = class_folders(tmp_path / "parts", right=part, faulty=lambda random: part(random, reverse=True))
    monkeypatch.setattr(cue_trials, "_is_clear_gain", lambda *_: True)
    monkeypatch.setattr(cue_trials, "fit", lambda *given, **named: fitting.fit(*given, **named)._replace(val_rate=50))

    def train(name):
        results = pcb_baseline.train(source, tmp_path / name, model="scratch", epochs=6, inspector=False)
        return results["training"]["history"], (tmp_path / name / "model.safetensors").read_bytes()

    def stop_in_the_last_trial(self, args, state, control, **_):
        if Path(args.output_dir).name == "direction":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting._Progress, "on_save", stop_in_the_last_trial)
        train("stopped")
    assert train("stopped") == train("whole")


@pytest.mark.parametrize(
    ("mended", "broken", "size", "is_clear"),
    [(2, 0, 2, True), (1, 0, 2, False), (9, 6, 20, False), (30, 0, 1000, False), (300, 50, 1000, True)],
)
def test_a_gain_must_be_large_and_beyond_chance(mended, broken, size, is_clear):
    gains = np.zeros(2 * size)
    gains[:mended], gains[size : size + broken] = 1, -1
    assert cue_trials._is_clear_gain(gains, np.repeat([0, 1], size)) == is_clear
