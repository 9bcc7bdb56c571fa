from types import SimpleNamespace

import numpy as np
import pytest
import torch

import pcb_baseline
from pcb_baseline.classifier import augmentation, cue_trials, fitting
from pcb_baseline.classifier.networks import new_network
from pcb_baseline.classifier.optimizer import MuonAdamW, orthogonalize
from pcb_baseline.classifier.settings import Settings
from pcb_baseline.classifier.symmetry import keeping_ties
from pcb_baseline.torch_backend.devices import training_precision


@pytest.mark.parametrize("shape", [(24, 216), (96, 48)])
def test_orthogonalize_nears_the_svds_answer(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalize(matrix) @ right.T
    assert torch.allclose(values, values.diag().diag(), atol=1e-4)
    assert 0.6 < values.diag().min() < values.diag().max() < 1.3


@pytest.mark.parametrize(("offset", "reach"), [(0, 0.07), (0.1, 0.24), (5, 0.5)])
def test_training_crops_stay_about_their_defect(offset, reach):
    offsets = np.full((2000, 2), offset, np.float32)
    placements = augmentation._placements(offsets, np.random.default_rng(0), keep_direction=False)
    shifts = (placements @ [31.5, 31.5, 1] - (augmentation.SURROUNDINGS_SIZE - 1) / 2) / 64
    assert np.abs(shifts).max() == pytest.approx(reach, abs=0.005)
    zooms = np.sqrt(np.abs(np.linalg.det(placements[:, :, :2])))
    assert zooms.min() < 0.75 and zooms.max() > 1.5


@pytest.mark.parametrize("distort", [False, True])
@pytest.mark.parametrize("cues", [(), ("colour",), ("direction",), ("colour", "direction")])
def test_training_crops_keep_the_cues_that_are_named_and_no_others(cues, distort):
    torch.manual_seed(0)
    surroundings = np.full((augmentation.SURROUNDINGS_SIZE,) * 2 + (3,), (20, 70, 20), np.uint8)
    surroundings[:72, :72] = (120, 230, 120)
    crops = augmentation.random_crops([surroundings] * 100, np.zeros((100, 2)), cues, distort=distort)
    is_green = crops.mean((2, 3)).argmax(1) == 1
    is_top_left = torch.nn.functional.avg_pool2d(crops.mean(1), 32).flatten(1).argmax(1) == 0
    for cue, holds in (("colour", is_green), ("direction", is_top_left)):
        assert holds.sum() >= 98 if cue in cues else holds.sum() < 70


@pytest.mark.parametrize("cues", [(), ("colour",), ("direction",)])
def test_the_stock_network_stays_blind_to_all_but_the_cues(cues):
    torch.manual_seed(0)
    network, inputs = new_network(Settings(model="scratch"), None, ["a", "b"])
    optimizer, pixels = MuonAdamW(network), 255 * torch.rand(4, 3, 33, 33)  # an odd side keeps the strides symmetric
    with keeping_ties(network, cues, torch.channels_last):
        for _ in range(3):
            network(inputs.normalize(pixels), labels=torch.tensor([0, 1, 0, 1])).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        network.resnet.embedder.embedder.normalization.weight.data[:4] *= -1  # as a step may leave it
        with_ties = network.eval()(inputs.normalize(pixels)).logits
    assert torch.allclose(network(inputs.normalize(pixels)).logits, with_ties, atol=1e-4)
    network.train()  # batch statistics turn with the crops; running ones do not
    stock = network(inputs.normalize(pixels)).logits
    for cue, changed in (("colour", pixels.roll(1, 1)), ("direction", pixels.rot90(1, (2, 3)))):
        assert torch.allclose(network(inputs.normalize(changed)).logits, stock, atol=1e-4) == (cue not in cues)


@pytest.mark.parametrize(
    ("instructions", "device", "precision"),
    [
        ("avx512_bf16", "cpu", "bfloat16"),
        ("amx_bf16", "cpu", "bfloat16"),
        ("avx512_f", "cpu", "float32"),
        ("avx512_bf16", "cuda", "float32"),
    ],
)
def test_bfloat16_is_for_cpus_that_have_it(monkeypatch, instructions, device, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": False, instructions: True})
    assert training_precision(torch.device(device)) == precision


def test_with_bfloat16_val_and_the_saved_weights_stay_float32(boards, tmp_path, monkeypatch):
    """The capability is simulated; a CPU without it emulates the arithmetic."""
    capabilities, types = {**torch.cpu.get_capabilities(), "avx512_bf16": True}, set()
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)

    def note(module, _, output):
        if isinstance(module, torch.nn.Conv2d):
            types.add((module.training, output.dtype, module.weight.dtype))

    with torch.nn.modules.module.register_module_forward_hook(note):
        results = pcb_baseline.train(boards, tmp_path / "out", model="scratch", epochs=1, inspector=False, device="cpu")
    assert types == {(True, torch.bfloat16, torch.float32), (False, torch.float32, torch.float32)}
    assert results["training"]["recipe"]["precision"] == "bfloat16"
    assert "in bfloat16" in (tmp_path / "out/README.md").read_text()


def test_a_step_learns_from_the_crops_that_are_named_worst():
    rightness = torch.tensor([3.0, -2, 0.5, 4, -1])
    batch = {"pixel_values": rightness.view(5, 1, 1, 1), "labels": torch.tensor([0, 0, 0, 1, 1])}

    def network(pixel_values):
        return SimpleNamespace(logits=pixel_values.view(-1, 1) * torch.tensor([1, -1]))

    hardest = fitting.hardest_of(batch, network, 2)
    assert (hardest["pixel_values"].flatten().tolist(), hardest["labels"].tolist()) == ([4, -2], [1, 0])


@pytest.mark.parametrize(("rates", "kept"), [((99.7, 99.0, 99.5), 2), ((99.9, 98.0, 98.5), 0), ((97.8, 99.7, 99.7), 2)])
def test_an_unfinished_checkpoint_is_kept_only_if_it_is_clearly_better(rates, kept, boards, tmp_path, monkeypatch):
    seen, rates = [], iter([*rates, 0])

    def scores(output):
        seen.append(output.predictions)
        return {"average_precision_rate": next(rates)}

    monkeypatch.setattr(fitting, "pcb_precision", SimpleNamespace(compute_metrics=scores))
    monkeypatch.setattr(cue_trials, "get_args", lambda _: ())
    pcb_baseline.train(boards, tmp_path / "model", model="scratch", epochs=3, inspector=False)
    assert [np.allclose(logits, seen[-1], atol=1e-5) for logits in seen[:3]] == [each == kept for each in range(3)]
