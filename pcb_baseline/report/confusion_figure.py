"""The confusion matrix as a figure for a paper."""

import io
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pcb_boards.storage.outputs import check_file, write_file
from pcb_precision.result_types import ClassScores

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_FIGURE_CLASSES = 200
_CREATOR = "pcb-defects confusion matrix"
_METADATA: dict[str, dict[str, str | None]] = {  # with no date, so that equal results give equal files
    ".pdf": {"Creator": _CREATOR, "CreationDate": None},
    ".svg": {"Creator": _CREATOR, "Date": None},
    ".png": {"Software": _CREATOR},
}
_FONT = "DejaVu Sans"  # comes with matplotlib
_POINTS = 8
_FEW_CLASSES = 12  # their cells have room for names of several lines
_LINE, _LONGEST_NAME = 22, 60  # letters
_MOST_PIXELS = 6_000


def check_figure(path: str | Path) -> None:
    """Refuse a path that `write_confusion_figure` would refuse, before the work that would fill it."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in _METADATA:
        raise ValueError(f"{path}: a figure's name must end in .pdf, .svg or .png")
    check_file(path, b"")
    if file.exists() and (data := file.read_bytes()) and _CREATOR.encode() not in data:  # a PDF has it at its end
        raise ValueError(f"{path} exists and pcb-defects did not write it; move it or name another file")


def write_confusion_figure(path: str | Path, scores: ClassScores) -> None:
    """As PDF, SVG or PNG, by the name. A cell shows its number of crops, and is shaded by its share of its row."""
    import matplotlib

    check_figure(path)
    if (classes := len(scores["confusion_labels"])) > MAX_FIGURE_CLASSES:
        raise ValueError(f"a figure of {classes:,} classes cannot be read; the limit is {MAX_FIGURE_CLASSES}")
    suffix, names = Path(path).suffix.lower(), [_label(str(name), classes) for name in scores["confusion_labels"]]
    style: dict[Any, Any] = {
        "font.family": _fonts_for(names, viewer_draws=suffix == ".svg"),
        "font.size": _POINTS,
        "text.parse_math": False,
        "text.usetex": False,
        "pdf.fonttype": 42,  # publishers refuse the default, Type 3
        "svg.fonttype": "none",
        "svg.hashsalt": _CREATOR,
    }
    encoded = io.BytesIO()
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # only in SVG, whose viewer has fonts of its own
        figure = _draw(np.array(scores["confusion_matrix"]), names)
        dpi = min(300, _MOST_PIXELS / figure.get_figwidth())
        figure.savefig(encoded, format=suffix[1:], metadata=_METADATA[suffix], bbox_inches="tight", dpi=dpi)
    write_file(path, encoded.getvalue(), mark=b"")


def _label(name: str, classes: int) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    if len(name) > _LONGEST_NAME:  # names that are alike differ at their start or their end
        name = f"{name[: _LONGEST_NAME // 2]}…{name[1 - _LONGEST_NAME // 2 :]}"
    if classes > _FEW_CLASSES or len(name) <= _LINE:
        return name
    return "\n".join(line.replace("_ ", "_") for line in textwrap.wrap(name.replace("_", "_ "), _LINE + 4))


def _fonts_for(names: Sequence[str], viewer_draws: bool) -> list[str]:
    """Our font, and those of the system that have the letters it lacks."""
    from matplotlib import font_manager

    missing, fonts = set(map(ord, "".join(names))) - {ord("\n")}, []
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: (font.name != _FONT, font.name)):
        is_plain = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if missing and is_plain and (has := missing.intersection(font_manager.get_font(font.fname).get_charmap())):
            fonts.append(font.name)
            missing -= has
    if missing and not viewer_draws:
        letters = "".join(map(chr, sorted(missing)[:10]))
        raise ValueError(f"no font here has the letters {letters} of the class names; install one, or save as .svg")
    return [*dict.fromkeys([_FONT, *fonts]), "sans-serif"]


def _draw(matrix: np.ndarray, names: list[str]) -> Figure:
    """The figure grows with the classes, so that its text keeps its size."""
    from matplotlib.figure import Figure

    rows, columns = matrix.shape
    lines = max(name.count("\n") + 1 for name in names)
    least = 0.4 if columns <= _FEW_CLASSES else 0.2
    cell = max(least, 0.075 * len(str(matrix.max())) + 0.06, 0.15 * lines)  # inches
    figure = Figure((cell * columns, cell * rows))
    axes = figure.add_axes((0, 0, 1, 1))
    shares = 100 * matrix / matrix.sum(axis=1, keepdims=True)
    cells = axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=100, edgecolors="white", linewidth=0.5)
    for row, column in np.argwhere(matrix).tolist():
        colour = "white" if shares[row, column] > 55 else "black"
        text = str(matrix[row, column])
        axes.text(column + 0.5, row + 0.5, text, color=colour, ha="center", va="center_baseline", in_layout=False)
    angle = 45 if lines == 1 and columns <= _FEW_CLASSES else 90
    alignment: dict[str, Any] = {"ha": "right", "va": "center", "multialignment": "right", "rotation_mode": "anchor"}
    axes.set_xticks(np.arange(columns) + 0.5, names, rotation=angle, **alignment)
    axes.set_yticks(np.arange(rows) + 0.5, names[:rows])
    axes.set(xlabel="Predicted class", ylabel="Actual class", ylim=(rows, 0), frame_on=False)
    axes.tick_params(length=0, pad=6)
    width, height = figure.get_size_inches()
    share = min(1, 2.4 / height)
    bar = figure.colorbar(cells, figure.add_axes((1 + 0.12 / width, 1 - share, 0.1 / width, share)))
    bar.set_label("% of the actual class")
    bar.ax.set_frame_on(False)
    if bar.solids:
        bar.solids.set(rasterized=False, edgecolor="face")
    return figure
