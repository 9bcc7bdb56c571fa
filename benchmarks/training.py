"""Training on rebuilt HRIPCB's `paper` config, from crops in memory to weights.

Each network is trained once, on the CPU, with its own recipe. Our time includes validation and checkpoints; the peer's
has neither. Ours computes in bfloat16 on a CPU that has it, and the peer always in float32.
"""

import tempfile
import time
from pathlib import Path

import torch

import pcb_baseline
from benchmarks._paper_network import as_tensor, train_paper_network
from benchmarks.harness import Row, speed_row
from pcb_boards.crop_sets import cut_crops, plan_crops
from pcb_boards.sources import open_source
from pcb_precision import classification_scores

_FEWER_EPOCHS = 40


def measure(data: Path) -> list[Row]:
    ours = [_train(data, epochs) for epochs in (None, _FEWER_EPOCHS)]
    source = open_source(data / "hripcb-rebuilt")
    plan = plan_crops(source)
    train, test = ([source.classes.index(row.label) for row in plan[split]] for split in ("train", "test"))
    crops = cut_crops(plan["train"])
    start = time.perf_counter()
    network = train_paper_network(crops, train)
    peer = time.perf_counter() - start
    with torch.inference_mode():
        logits = torch.cat([network(batch) for batch in as_tensor(cut_crops(plan["test"])).split(64)])
    peer_name = (
        f"the paper's network, 10 epochs, AP_c {classification_scores(logits, test)['average_precision_rate']:.2f}"
    )
    return [speed_row(work, seconds, peer_name, peer) for work, seconds in ours]


def _train(data: Path, epochs: int | None) -> tuple[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run")
        results = pcb_baseline.benchmark(data / "hripcb-rebuilt", out, epochs=epochs, inspector=False, device="cpu")
    training, rate = results["training"], results["average_precision_rate"]
    work = f"… with `--epochs {epochs}`" if epochs else f"The default classifier in {training['recipe']['precision']}"
    return f"{work}, AP_c {rate:.2f}", training["seconds"]
