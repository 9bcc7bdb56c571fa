import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

# Set before any Hugging Face import: a stale cache can stand in for a missing file, and nothing may leave loopback.
HF_HOME = tempfile.mkdtemp(prefix="pcb-tests-")
os.environ.update(HF_HOME=HF_HOME, HF_HUB_OFFLINE="1", HF_UPDATE_DOWNLOAD_COUNTS="0", HF_HUB_DISABLE_TELEMETRY="1")


def pytest_unconfigure():
    shutil.rmtree(HF_HOME, ignore_errors=True)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("PCB_DATA"):
        pytest.skip("PCB_DATA does not name the real data")
    return Path(os.environ["PCB_DATA"])


@pytest.fixture(scope="session")
def cli():
    """Run `pcb-defects` in a process of its own."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "pcb_baseline.cli", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **options)

    return run
