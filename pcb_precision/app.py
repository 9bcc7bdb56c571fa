"""The Space: try the metric in a browser. Run it with `python app.py`."""

import html
import re
from pathlib import Path
from typing import Any

import evaluate
import gradio as gr
import numpy as np

HERE = Path(__file__).resolve().parent

_PREDICTIONS = "missing hole, mouse bite, spur, short, spur, spur, open circuit, spurious copper"
_REFERENCES = "Missing_hole, Mouse_bite, Mouse_bite, Short, Spur, Spur, Open_circuit, Spurious_copper"
_SCORE_MAP = "0.9 0.8 0.6 0.1 0.1 0.1\n0.7 0.9 0.1 0.1 0.1 0.1\n0.1 0.1 0.1 0.1 0.3 0.4"
_MASK = "1 1 0 0 0 0\n1 1 0 0 0 0\n0 0 0 0 1 1"
_CLASS_COLUMNS = {"labels": "class", "classification_precision_rate": "P_c", "precision": "precision", "support": "n"}
_COUNT_COLUMNS = ["kind", "box", "score", "actual", "outcome"]


def score_classes(predictions: str, references: str, labels: str) -> tuple[str, list[list[Any]], dict[str, Any]]:
    result = _compute(
        None, predictions=_entries(predictions), references=_entries(references), labels=_entries(labels) or None
    )
    low, high = result["interval"]
    coverage = f", over {result['coverage']}" if result["coverage"] else ""
    headline = f"AP_c {result['average_precision_rate']:.2f} (95 % interval {low:.2f} to {high:.2f}){coverage}"
    return headline, _rounded(zip(*(result[key] for key in _CLASS_COLUMNS), strict=True)), result


def count_view(
    scores: str, mask: str, unit: str, threshold: float, margin: int
) -> tuple[str, list[list[Any]], dict[str, Any]]:
    result = _compute(unit, predictions=[_grid(scores)], references=[_grid(mask)], threshold=threshold, margin=margin)
    spill = result["spill"]
    headline = ", ".join(f"{cell} {result[cell]}" for cell in ("tp", "fn", "fp", "tn"))
    headline += f"; false calls that vanish at margin {spill['margin']}: {spill['false_calls']}"
    rows = ([str(row[key]) if key == "box" else row[key] for key in _COUNT_COLUMNS] for row in result["counts"])
    return headline, _rounded(rows), result


def _compute(config: str | None, **inputs: Any) -> dict[str, Any]:
    # By its script, since a Space's folder is not named after it; and afresh, so that visitors share nothing.
    metric = evaluate.load(str(HERE / "pcb_precision.py"), config)
    try:
        return metric.compute(**inputs)
    except ValueError as error:
        raise gr.Error(html.escape(str(error)), print_exception=False) from None


def _entries(text: str) -> list[Any]:
    entries = filter(None, map(str.strip, re.split(r"[,;\t\n]", text)))
    return [float(entry) if re.fullmatch(r"-?\d+(\.\d*)?", entry) else entry for entry in entries]


def _grid(text: str) -> np.ndarray:
    try:
        return np.array([line.split() for line in text.splitlines() if line.strip()], float)
    except ValueError:
        raise gr.Error("Give rows of equal length, with spaces between the numbers.", print_exception=False) from None


def _rounded(rows: Any) -> list[list[Any]]:
    return [[round(cell, 2) if isinstance(cell, float) else cell for cell in row] for row in rows]


def _results(columns: list[str]) -> list[Any]:
    outputs = [gr.Textbox(label="Result"), gr.Dataframe(headers=columns)]
    with gr.Accordion("All that compute returns", open=False):
        return [*outputs, gr.JSON()]


with gr.Blocks(title="PCB precision", analytics_enabled=False) as demo:
    with gr.Tab("Classes"):
        fields = [
            gr.Textbox(_PREDICTIONS, label="Predictions", info="Class names or ids, with commas or lines between."),
            gr.Textbox(_REFERENCES, label="References"),
            gr.Textbox(label="Labels", info="Optional: all the dataset's class names, in id order."),
        ]
        gr.Button("Score", variant="primary").click(score_classes, fields, _results(list(_CLASS_COLUMNS.values())))
    with gr.Tab("Counts"):
        with gr.Row():
            grids = [gr.Textbox(_SCORE_MAP, label="Score map", lines=4), gr.Textbox(_MASK, label="Mask", lines=4)]
        with gr.Row():
            choices = [
                gr.Radio(["regions", "views"], value="regions", label="Unit"),
                gr.Number(0.5, label="Threshold", step=0.05),
                gr.Number(0, label="Margin", precision=0, minimum=0),
            ]
        gr.Button("Count", variant="primary").click(count_view, [*grids, *choices], _results(_COUNT_COLUMNS))
    with gr.Tab("About"):
        gr.Markdown((HERE / "README.md").read_text(encoding="utf-8").split("---\n", 2)[2])

if __name__ == "__main__":
    demo.launch()
