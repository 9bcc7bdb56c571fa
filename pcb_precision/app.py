"""The Space: try the metric in a browser. Run it with `python app.py`."""

import html
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np

# A Space's folder is not named after the package, and the script of that name in it is no package.
if "pcb_precision" not in sys.modules:
    _loader = SourceFileLoader("pcb_precision", str(Path(__file__).resolve().with_name("__init__.py")))
    _spec = spec_from_loader(_loader.name, _loader)
    assert _spec
    sys.modules[_loader.name] = module_from_spec(_spec)
    _loader.exec_module(sys.modules[_loader.name])

from pcb_precision import PATH, canonical_name, count_regions, count_views
from pcb_precision.headlines import headline, interval_method
from pcb_precision.pasted_tables import BOXES, list_entries, read_pasted
from pcb_precision.table_headers import OPTIONS, Wanted, named_columns
from pcb_precision.table_rows import about, as_predictions, read_rows, score_table
from pcb_precision.whole_files import MAX_FILE_BYTES

_PREDICTIONS = "missing hole, mouse bite, spur, short, spur, spur, open circuit, spurious copper"
_REFERENCES = "Missing_hole, Mouse_bite, Mouse_bite, Short, Spur, Spur, Open_circuit, Spurious_copper"
_SCORE_MAP = "0.9 0.8 0.6 0.1 0.1 0.1\n0.7 0.9 0.1 0.1 0.1 0.1\n0.1 0.1 0.1 0.1 0.3 0.4"
_MASK = "1 1 0 0 0 0\n1 1 0 0 0 0\n0 0 0 0 1 1"
_CLASS_COLUMNS = {"labels": "class", "classification_precision_rate": "P_c", "precision": "precision", "support": "n"}
_COUNT_COLUMNS = ["kind", "box", "score", "actual", "outcome"]
_OUTCOMES = {"tp": "found", "fn": "missed", "fp": "false call", "tn": "passed"}
_KEEP_UPLOADS = 3_600  # seconds

Shown = tuple[str, list[list[Any]], Mapping[str, Any]]  # the answer, its table, and the whole result


def score_classes(
    predictions: str,
    references: str,
    labels: str = "",
    photos: str = "",
    file: str | None = None,
    label_column: str = "",
    prediction_column: str = "",
    id_column: str = "",
    photo_column: str = "",
) -> Shown:
    """AP_c of an uploaded table or of pasted text: as `pcb-defects score` gives it."""
    id_names = list(map(canonical_name, list_entries(labels or "")))
    named = named_columns(label_column, prediction_column, id_column, photo_column)
    wanted = Wanted(("prediction", "label"), named, unread=("confidence",), classes=tuple(id_names))
    pasted = {"prediction": predictions or "", "label": references or "", "photo": photos or ""}
    source = Path(file).name if file else "Pasted text"
    with _errors_shown(), about(source):
        if file and {text.strip() for text in pasted.values()} - {"", _PREDICTIONS, _REFERENCES}:
            raise ValueError("there is pasted text too; remove the file, or empty the boxes")
        table = as_predictions(read_rows(Path(file), wanted) if file else read_pasted(pasted, wanted), id_names)
        result = score_table(table, list(filter(None, id_names)) or None)
    rows = f"{sum(result['support']):,} crops"
    rows += f" of {len(table['photo'].values):,} photos" if "photo" in table else ""
    settings = [f"{OPTIONS[role]} {name}" for role, name in named.items()] + [f"--labels {labels}"] * bool(id_names)
    lines = [headline(result), interval_method(result), _made_from(source, rows, *settings)]
    return "\n".join(lines), _rounded(zip(*map(dict(result).get, _CLASS_COLUMNS), strict=True)), result


def count_view(scores: str, mask: str, unit: str, threshold: float | None, margin: int | None) -> Shown:
    """The counts of one score map against its mask."""
    with _errors_shown():
        grids = _grid(scores, "score map"), _grid(mask, "mask")
        sizes = ["{1} x {0}".format(*grid.shape) for grid in grids]
        if sizes[0] != sizes[1]:
            raise ValueError(f"the score map is {sizes[0]}, but the mask is {sizes[1]}")
        count = count_regions if unit == "regions" else count_views
        result = count(grids[:1], grids[1:], threshold=threshold, margin=margin or 0)
    spill = result["spill"]
    answer = f"tp {result['tp']}, fn {result['fn']}, fp {result['fp']}, tn {result['tn']}"
    answer += f"; false calls that vanish at margin {spill['margin']}: {spill['false_calls']}"
    made_from = _made_from("Pasted text", unit, f"threshold {result['threshold']:g}", f"margin {result['margin']}")
    rows = [
        [row["kind"], str(row["box"]), row["score"], row["actual"], f"{_OUTCOMES[row['outcome']]} ({row['outcome']})"]
        for row in result["counts"]
    ]
    return f"{answer}\n{made_from}", rows, result


def _made_from(*facts: str) -> str:
    return f"Made from: {', '.join(facts)}; {datetime.now(UTC):%Y-%m-%d %H:%M} UTC"


@contextmanager
def _errors_shown() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise gr.Error(html.escape(str(error)), duration=30, print_exception=False) from None


class _WarningsShown(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        gr.Warning(html.escape(record.getMessage()), duration=30)


def _grid(text: str, name: str) -> np.ndarray:
    try:
        grid = np.array([line.split() for line in (text or "").splitlines() if line.strip()], float)
    except ValueError:
        grid = np.empty((0, 0))
    if not grid.size:
        raise ValueError(f"the {name} needs rows of equal length, with spaces between the numbers")
    return grid


def _rounded(rows: Iterable[Iterable[Any]]) -> list[list[Any]]:
    return [[round(cell, 2) if isinstance(cell, float) else cell for cell in row] for row in rows]


def _results(columns: list[str]) -> list[Any]:
    outputs = [gr.Textbox(label="Result", lines=3), gr.Dataframe(headers=columns)]
    with gr.Accordion("The whole result", open=False):
        return [*outputs, gr.JSON()]


def _classes_tab() -> None:
    gr.Markdown(
        "AP_c, as `pcb-defects score` gives it. Upload a table with the columns `label` and `prediction`, and `photo` "
        "if several crops come from one photo. Or paste: a column into each box, or the whole table into the first."
    )
    hints = "Class names or ids.", "The actual classes.", "Optional: one a prediction."
    with gr.Row():
        with gr.Column(scale=3):
            file = gr.File(label="CSV, JSON or Parquet", height=130)
            with gr.Row():
                boxes = [
                    gr.Textbox(example, label=name, info=hint, lines=4, max_lines=4)
                    for example, name, hint in zip((_PREDICTIONS, _REFERENCES, ""), BOXES.values(), hints, strict=True)
                ]
            labels = gr.Textbox("", label="Labels", info="Optional: all the class names, in id order (`--labels`).")
            with gr.Accordion("Columns with unusual names", open=False), gr.Row():
                columns = [gr.Textbox("", label=OPTIONS[role]) for role in ("label", "prediction", "crop_id", "photo")]
            button = gr.Button("Score", variant="primary")
        with gr.Column(scale=2):
            results = _results(list(_CLASS_COLUMNS.values()))
    button.click(score_classes, [*boxes[:2], labels, boxes[2], file, *columns], results)
    file.upload(None, None, boxes, js="() => ['', '', '']")


def _counts_tab() -> None:
    with gr.Row():
        grids = [gr.Textbox(_SCORE_MAP, label="Score map", lines=4), gr.Textbox(_MASK, label="Mask", lines=4)]
    with gr.Row():
        choices = [
            gr.Radio(["regions", "views"], value="regions", label="Unit"),
            gr.Number(0.5, label="Threshold", step=0.05),
            gr.Number(0, label="Margin", precision=0, minimum=0),
        ]
    gr.Button("Count", variant="primary").click(count_view, [*grids, *choices], _results(_COUNT_COLUMNS))


with gr.Blocks(title="PCB precision", analytics_enabled=False, delete_cache=(_KEEP_UPLOADS, _KEEP_UPLOADS)) as demo:
    with gr.Tab("Classes"):
        _classes_tab()
    with gr.Tab("Counts"):
        _counts_tab()
    with gr.Tab("About"):
        gr.Markdown(Path(PATH, "README.md").read_text(encoding="utf-8").split("---\n", 2)[2])

if __name__ == "__main__":
    logging.getLogger("pcb_precision").addHandler(_WarningsShown())
    demo.launch(max_file_size=MAX_FILE_BYTES)
