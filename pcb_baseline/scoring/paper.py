"""The published figures for HRIPCB (Huang and Wei, arXiv 1901.08204), and when a score compares with them."""

from typing import Any

from pcb_precision import CLASSES

AVERAGE_PRECISION_RATE = 97.74
CLASSIFICATION_PRECISION_RATE = (98.96, 97.94, 97.74, 99.48, 93.65, 98.52)
TEST_CROPS = 1148


def paper_figures(data: dict[str, Any], crops: int) -> dict[str, Any]:
    """The paper's figures, to stand beside a score over `crops` crops of HRIPCB. `caveat` is None if they compare."""
    if data["config"] != "paper":
        difference = "it tests on the designs that it trains on, and this score is on unseen designs"
    elif data["split"] != "test":
        difference = f"its figures are for the test split, and this score is for {data['split']!r}"
    elif crops != TEST_CROPS:
        difference = f"it tests on {TEST_CROPS:,} crops of the complete dataset, and this score is on {crops:,}"
    else:
        difference = None
    return {
        "average_precision_rate": AVERAGE_PRECISION_RATE,
        "classification_precision_rate": list(CLASSIFICATION_PRECISION_RATE),
        "labels": list(CLASSES),
        "caveat": difference and f"Not comparable with the paper: {difference}.",
    }
