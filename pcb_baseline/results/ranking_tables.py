"""The table of many runs: for a person, and as a file of Markdown, LaTeX or CSV in which names stay text."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import cast

from pcb_baseline.results import detection_wording, wording
from pcb_baseline.results.classified import DataSplit
from pcb_baseline.results.detected import PhotoSplit
from pcb_baseline.results.ranked import RankedModel, Ranking
from pcb_baseline.results.spreadsheets import check_csv, write_csv
from pcb_baseline.results.wording import Grid, figure, span
from pcb_boards import markdown
from pcb_boards.storage.outputs import check_file, write_file

_TIED = "tied"
_CSV_HEADER = (
    *("rank", "model", "runs", "measure", "score", "interval_low", "interval_high", "lowest_seed", "highest_seed"),
    *("difference", "tied_with_best", "map50", "shifted", "data", "config", "split", "digest"),
)
_SEALS = {".md": "<!-- pcb-defects {} -->\n", ".tex": "% pcb-defects {}\n"}
# pdflatex knows Latin letters with accents, but has these only as mathematics.
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_MATHS = dict(zip("αβγδεζηθικλμνξπρστφχψωΔΣΩ≤≥≈", f"{_GREEK} Delta Sigma Omega leq geq approx".split(), strict=True))
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"$\\{name}$" for sign, name in _MATHS.items()}
    | {'"': r'\texttt{"}', "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}"}
    | {"[": "{[}", "]": "{]}", "`": r"\textasciigrave{}"}
)


def ranking_table(ranking: Ranking) -> Grid:
    models = ranking["ranking"]
    columns = {
        "model": [model["name"] for model in models],
        "rank": [str(model["rank"]) for model in models],
        "runs": [str(len(model["runs"])) for model in models],
        ranking["measure"]: [figure(model["score"]) for model in models],
        "95 % interval": [span(model["interval"]) for model in models],
    }
    if any(model["range"] for model in models):
        columns["range of seeds"] = [span(model["range"]) if model["range"] else "-" for model in models]
    columns["against the best"] = list(map(_against_best, models))
    for title in dict.fromkeys(title for model in models for title in model["beside"]):
        columns[title] = [figure(model["beside"].get(title)) for model in models]
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def footnotes(ranking: Ranking) -> list[str]:
    lines = []
    if any(_TIED in _against_best(model) for model in ranking["ranking"]):
        tests = " and a sign test over the photos finds no lead," if ranking["measure"] == "AP_c" else ""
        lines.append(
            f"{_TIED.capitalize()}: it cannot be told from the best, since their paired 95 % interval holds 0{tests} "
            "or the ranges of their seeds overlap."
        )
    if data := ranking["data"]:
        is_crops = ranking["measure"] == "AP_c"
        described = (
            wording.data_line(cast(DataSplit, data))
            if is_crops
            else detection_wording.data_line(cast(PhotoSplit, data))
        )
        lines.append(f"Data: {described}.")
    return lines + ranking["notes"]


def check_table(path: str | Path) -> None:
    """Refuse a path that `write_table` would refuse, before the work that would fill it."""
    file = Path(path).expanduser()
    if (suffix := file.suffix.lower()) == ".csv":
        return check_csv(path, _CSV_HEADER)
    if suffix not in _SEALS:
        raise ValueError(f"{path}: a table's name must end in .md, .tex or .csv")
    check_file(path, b"")
    text = file.read_text("utf-8", "replace") if file.exists() else ""
    if text and text != _sealed(text[: text.rfind("\n", 0, -1) + 1], suffix):
        raise ValueError(
            f"{path} exists, and pcb-defects did not write it or it was changed since; move it or name another file"
        )


def write_table(path: str | Path, ranking: Ranking) -> None:
    if (suffix := Path(path).suffix.lower()) == ".csv":
        return write_csv(path, _CSV_HEADER, (_csv_row(model, ranking) for model in ranking["ranking"]))
    check_table(path)
    write = _as_markdown if suffix == ".md" else _as_latex
    write_file(path, _sealed(write(ranking_table(ranking), footnotes(ranking)), suffix), mark=b"")


def _against_best(model: RankedModel) -> str:
    if model["difference_interval"] is None:
        return "best"
    return f"{model['difference']:+.2f}" + (f", {_TIED}" if model["tied_with_best"] else "")


def _sealed(text: str, suffix: str) -> str:
    """With its digest in a last line, so that a table that someone has edited is never replaced."""
    return text + _SEALS[suffix].format(hashlib.sha256(text.encode()).hexdigest()[:16])


def _as_markdown(grid: Grid, notes: list[str]) -> str:
    return "\n\n".join([markdown.table(*grid), *map(markdown.plain, notes), ""])


def _as_latex(grid: Grid, notes: list[str]) -> str:
    """A plain tabular, which needs no package."""

    def escaped(text: str) -> str:
        return " ".join(text.split()).translate(_LATEX).replace("--", "-{}-").replace("*", "{*}")

    def row(cells: Iterable[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    header, rows = grid
    lines = [rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}", r"\hline", row(header), r"\hline", *map(row, rows)]
    lines += [r"\hline", r"\end{tabular}"]
    if notes:
        lines.append(rf"\par\smallskip{{\footnotesize {escaped(' '.join(notes))}\par}}")
    return "\n".join([*lines, ""])


def _csv_row(model: RankedModel, ranking: Ranking) -> list[object]:
    def rounded(*numbers: float | None) -> list[float | None]:
        return [None if number is None else round(number, 4) for number in numbers]

    data = ranking["data"]
    return [
        *(model["rank"], model["name"], len(model["runs"]), ranking["measure"]),
        *rounded(model["score"], *model["interval"], *(model["range"] or (None, None)), model["difference"]),
        model["tied_with_best"],
        *rounded(model["beside"].get("mAP50"), model["beside"].get("shifted")),
        *((data["name"], data["config"], data["split"], data["digest"]) if data else [None] * 4),
    ]
