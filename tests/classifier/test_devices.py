"""The choice of a device. GPUs are simulated: torch reports them, and transformers and accelerate act on that."""

import pytest
import torch
import transformers
from accelerate.state import AcceleratorState

import pcb_baseline
from pcb_baseline.classifier import fitting
from pcb_baseline.torch_backend.devices import choose_device
from pcb_baseline.torch_backend.one_device import training_arguments


@pytest.fixture
def gpus(monkeypatch):
    def simulate(kind, count, local_rank=None):
        current = [torch.device(kind, 0)]
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available=False: torch.device(kind))
        monkeypatch.setattr(torch.accelerator, "device_count", lambda: count)
        monkeypatch.setattr(torch.accelerator, "current_device_index", lambda: current[-1].index)
        monkeypatch.setattr(torch.accelerator, "set_device_index", lambda at: current.append(torch.device(kind, at)))
        monkeypatch.setattr(torch.cuda, "is_available", lambda: kind == "cuda")
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.cuda, "set_device", current.append)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda *_: "simulated")
        if local_rank is not None:
            monkeypatch.setenv("WORLD_SIZE", "2")
            monkeypatch.setenv("LOCAL_RANK", str(local_rank))

    yield simulate
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.mark.parametrize(
    ("machine", "name", "chosen"),
    [
        (("cuda", 4), "auto", "cuda:0"),
        (("cuda", 4), "CUDA:3", "cuda:3"),
        (("cuda", 4), "cpu", "cpu"),
        (("cuda", 4, 1), "auto", "cuda:1"),
        (("cuda", 4, 1), "cuda", "cuda:1"),
        (("mps", 1), "auto", "mps:0"),
        (("mps", 1, 1), "auto", "cpu"),
    ],
)
def test_the_device_is_the_one_named_or_the_process_own(gpus, machine, name, chosen):
    gpus(*machine)
    assert choose_device(name) == torch.device(chosen)


@pytest.mark.parametrize(
    ("machine", "name"), [(("cuda", 2), "cuda:2"), (("cuda", 2), "mps"), (("cuda", 2, 1), "cuda:0")]
)
def test_a_device_that_is_not_there_is_refused_with_the_choices(gpus, machine, name):
    gpus(*machine)
    with pytest.raises(ValueError, match="choose one of auto, cpu, cuda"):
        choose_device(name)


@pytest.mark.parametrize("name", ["auto", "cuda:2", "cpu"])
def test_several_gpus_without_a_launcher_do_not_change_the_batch(gpus, tmp_path, name):
    gpus("cuda", 4)
    sizes = {"output_dir": str(tmp_path), "per_device_train_batch_size": 64, "per_device_eval_batch_size": 64}
    assert transformers.TrainingArguments(**sizes).train_batch_size == 256  # so the simulation reaches transformers
    arguments = training_arguments(choose_device(name), **sizes)
    assert (arguments.train_batch_size, arguments.eval_batch_size) == (64, 64)
    assert arguments.n_gpu <= 1  # above that, Trainer wraps the network in DataParallel
    assert arguments.device == choose_device(name)


@pytest.mark.parametrize(("kind", "layout"), [("mps", torch.contiguous_format), ("cuda", torch.channels_last)])
def test_batch_norm_meets_no_channels_last_on_mps(boards, tmp_path, monkeypatch, kind, layout):
    """Trains on the CPU, with the layouts that the other device would get."""
    memory_format, layouts = fitting.memory_format, []
    monkeypatch.setattr(fitting, "memory_format", lambda _: memory_format(torch.device(kind)))

    def note(module, inputs):
        if isinstance(module, torch.nn.BatchNorm2d) and module.training:
            layouts.append(inputs[0].is_contiguous(memory_format=layout))

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        pcb_baseline.train(boards, tmp_path / "out", model="scratch", epochs=1, inspector=False, device="cpu")
    assert layouts and all(layouts)


def test_a_named_gpu_is_not_passed_over_for_the_onnx_copy(model, crop_files):
    for given, cause in ((model, "no device 'cuda:99'"), (model / "model.onnx", "runs on the CPU")):
        with pytest.raises(ValueError, match=cause):
            pcb_baseline.predict(given, crop_files, device="cuda:99")
