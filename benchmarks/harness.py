"""What every topic shares: a row of the results table, and a timer."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """One line of docs/results.md."""

    work: str  # what was measured, and on which data
    ours: str  # our figure, with its unit and spread
    peer: str = ""  # the peer's name and figure, and the ratio


def best_time(job: Callable[[], object], repeats: int = 5) -> float:
    """The least wall time of `job` in seconds: noise only ever adds time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_kilobytes() -> int:
    """Of this process. Not getrusage, whose peak is inherited from the parent."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


def speed_row(work: str, ours: float, peer_name: str, peer: float) -> Row:
    """A row that compares two durations in seconds."""
    return Row(work, duration(ours), f"{peer_name}: {duration(peer)} (**{peer / ours:.1f}x**)")


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
