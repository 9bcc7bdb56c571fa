"""Measure the named topics, or all, on the data in PCB_DATA, and rewrite their sections of docs/results.md."""

import os
import platform
import re
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import Row

TOPICS = {
    "accuracy": "Accuracy",
    "backbones": "Models ranked",
    "floors": "Floors",
    "rigs": "Inspecting real boards",
    "cameras": "Inspecting with other cameras",
    "inspection": "Inspecting HRIPCB and DeepPCB",
    "inspection_speed": "The inspection's speed",
    "review": "Learning from verdicts",
    "training": "Training",
    "whole_runs": "Whole runs",
    "predict": "Prediction and start-up",
    "build": "Building the dataset",
    "build_scale": "Building at ten times the size",
    "copies": "Finding copies",
    "metric": "The metric",
    "score": "Scoring a file",
    "counts": "Region counts",
}
PAGE = Path(__file__).resolve().parent.parent / "docs/results.md"


def section(topic: str, data: Path) -> str:
    module = import_module(f"benchmarks.{topic}")
    measured = module.measure(data)  # rows, or a finished table
    table = (
        [measured] if isinstance(measured, str) else ["| Work | Ours | Peer |", "|---|---|---|", *map(_line, measured)]
    )
    how = f"`make results TOPICS={topic}` on {_hardware()}, with {_software()}."
    return "\n\n".join([f"## {TOPICS[topic]}", module.__doc__.strip(), "\n".join(table), how]) + "\n"


def _line(row: Row) -> str:
    return f"| {row.work} | {row.ours} | {row.peer} |"


def _hardware() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{os.process_cpu_count()} cores of {name[1] if name else platform.machine()}"


def _software() -> str:
    torch = version("torch").rpartition(".")[0]
    return f"Python {sys.version_info.major}.{sys.version_info.minor} and torch {torch}"


def main() -> None:
    topics = sys.argv[1:] or list(TOPICS)
    if "PCB_DATA" not in os.environ or not set(topics) <= set(TOPICS):
        raise SystemExit(f"{__doc__}\nUsage: PCB_DATA=FOLDER python -m benchmarks [{' '.join(TOPICS)}]")
    if len(topics) > 1:
        for topic in topics:  # each in a process of its own, with no memory or threads left by another
            subprocess.run([sys.executable, "-m", "benchmarks", topic], check=True)
        return
    measured = section(topics[0], Path(os.environ["PCB_DATA"]))
    print(measured)
    introduction, *sections = re.split(r"\n(?=## )", PAGE.read_text())
    by_title = {text.partition("\n")[0]: text for text in [*sections, measured]}
    PAGE.write_text("\n".join([introduction, *filter(None, (by_title.get(f"## {t}") for t in TOPICS.values()))]))


main()
