"""Training on rebuilt HRIPCB's `paper` config, from crops in memory to weights; and `pcb-defects benchmark` whole.

Each network is trained once, on the CPU, with its own recipe. Our time includes validation and checkpoints; the peer's
has neither. Ours computes in bfloat16 on a CPU that has it, and the peer always in float32.
Whole commands include the inspection's refiner.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import torch

import pcb_baseline
from benchmarks import models
from benchmarks._paper_network import as_tensor, train_paper_network
from benchmarks.harness import Row, speed_row
from pcb_boards.crop_sets import cut_crops, plan_crops
from pcb_boards.sources import open_source
from pcb_precision import classification_scores


def measure(data: Path) -> list[Row]:
    # First, since a child's peak memory is never counted as less than its parent's.
    commands = [_whole_command(data, source) for source in ("hripcb-rebuilt", "deeppcb", "synthetic")]
    with tempfile.TemporaryDirectory() as folder:
        results = pcb_baseline.benchmark(data / "hripcb-rebuilt", Path(folder, "run"), inspector=False, device="cpu")
    ours, rate = results["training"], results["average_precision_rate"]
    work = f"Training the default classifier in {ours['recipe']['precision']}, AP_c {rate:.2f}"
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
    return [
        speed_row(work, ours["seconds"], peer_name, peer),
        *commands,
    ]


def _whole_command(data: Path, source: str) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        out, start = Path(folder, "run"), time.perf_counter()
        where = source if source == "synthetic" else str(data / source)
        process = subprocess.Popen([*models.COMMAND, "benchmark", where, "--out", str(out)])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"the run on {source} failed")
        seconds, rate = time.perf_counter() - start, models.results(out)["average_precision_rate"]
    ours = f"{seconds:.0f} s, {usage.ru_maxrss * 1024 / 1e9:.1f} GB, AP_c {rate:.2f}"
    return Row(f"`pcb-defects benchmark {source}`", ours)
