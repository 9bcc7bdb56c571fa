"""The runs that `score` is given: their names, and which of them are seeds of one model."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pcb_baseline.results.storing import FORMAT_VERSION

if TYPE_CHECKING:
    from pcb_baseline.results.classified import Scores

MAX_RUNS = 1_000
_RESULTS, _PREDICTIONS, _SHIFTED_PREDICTIONS = "results.json", "predictions.csv", "predictions-shifted.csv"
_SEED = re.compile(r"[-_. ]?(?<![a-z])seed[-_= ]?(\d+)", re.IGNORECASE)
_OPTION = re.compile(r" (?=--)")

Parts = tuple[str, ...]


@dataclass(frozen=True)
class Run:
    name: str  # unique among the runs
    given: Path
    path: Path  # the predictions or detections
    stored: Scores | None = None  # the results of the `benchmark` that wrote them


def open_runs(files: Sequence[str | Path], config: str) -> list[Run]:
    paths = [Path(file).expanduser() for file in files]
    if len(paths) > MAX_RUNS:
        raise ValueError(f"there are {len(paths):,} runs; the limit is {MAX_RUNS:,}")
    for path in paths:
        if not path.exists():
            raise ValueError(f"{path} is not a file")
    repeats = [path for path, count in Counter(path.resolve() for path in paths).items() if count > 1]
    if repeats and len(paths) > 2:
        raise ValueError(f"{repeats[0]} is given twice")
    runs = []
    for name, path in zip(_shortest_names(list(map(_parts, paths))), paths, strict=True):
        # Among many runs, a benchmark's predictions bring its digest and seed along.
        is_part = path.name == _RESULTS or (path.name == _PREDICTIONS and len(paths) > 2)
        folder = path.parent if is_part else path
        if not (stored := _benchmark_results(folder)):
            runs.append(Run(name, path, path))
        elif config != "shifted":
            runs.append(Run(name, path, folder / _PREDICTIONS, stored))
        elif "shifted" in stored:
            runs.append(Run(name, path, folder / _SHIFTED_PREDICTIONS, stored | stored["shifted"]))
        else:
            raise ValueError(f"{folder} has no predictions for the config shifted; make them with evaluate")
    return runs


def models_of(runs: Sequence[Run]) -> list[tuple[str, list[int]]]:
    """Each model's name, and the places of its seeds among the runs."""
    recipes: dict[Hashable, list[int]] = defaultdict(list)
    seeds = []
    for place, run in enumerate(runs):
        recipe, seed = _recipe_and_seed(run)
        recipes[recipe].append(place)
        seeds.append(seed)
    # Runs with one seed differ in something that we cannot see, so they are never averaged.
    groups = [
        group
        for places in recipes.values()
        for group in ([places] if len({seeds[at] for at in places}) == len(places) else [[at] for at in places])
    ]
    return list(zip(_model_names([[runs[at] for at in group] for group in groups]), groups, strict=True))


def _benchmark_results(folder: Path) -> Scores | None:
    if not (folder / _RESULTS).is_file() or not (folder / _PREDICTIONS).is_file():
        return None
    try:
        results = json.loads((folder / _RESULTS).read_bytes())
        is_ours = {"format_version", "average_precision_rate", "data"} <= set(results) and "digest" in results["data"]
        is_later = is_ours and results["format_version"] > FORMAT_VERSION
    except ValueError, TypeError, RecursionError:
        return None
    if is_later:
        raise ValueError(f"{folder} was written by a later release of pcb-defects; upgrade to read it")
    return results if is_ours else None


def _parts(path: Path) -> Parts:
    """Of the path as given, since a link's name is the user's word for the run."""
    return tuple(part.encode(errors="replace").decode() for part in Path(os.path.normpath(path.absolute())).parts)


def _without_seed(parts: Parts) -> Parts:
    """A file or folder that is called only by its seed drops out."""
    return tuple(_SEED.sub("", part).strip("-_ ") for part in parts if not _SEED.fullmatch(Path(part).stem))


def _shortest_names(paths: list[Parts]) -> list[str]:
    """The last part of each path, with as many folders as it takes to tell it from those that end alike."""
    names = []
    for path in paths:
        rivals = {other for other in paths if other[-1:] == path[-1:]}
        depths = range(1, max(map(len, rivals)) + 1)
        depth = next(depth for depth in depths if len({other[-depth:] for other in rivals}) == len(rivals))
        names.append(Path(*path[-depth:]).as_posix())
    return names


def _options(stored: Scores) -> list[str]:
    """Those of its command that make the recipe, such as `--epochs 5`."""
    options = _OPTION.split(stored.get("command", ""))[1:]
    return [each for each in options if each.split()[0] not in ("--out", "--config", "--seed", "--model")]


def _recipe_and_seed(run: Run) -> tuple[Hashable, Hashable]:
    if not (stored := run.stored) or "command" not in stored:
        parts = _parts(run.given)
        return _without_seed(parts), tuple(map(int, _SEED.findall("/".join(parts))))
    training = dict(stored.get("training", {}))
    facts = [training.get(key) for key in ("base_model", "parameters", "shots_digest")]
    seed = training.get("seed", tuple(re.findall(r" --seed (\S+)", stored["command"])))
    return (stored.get("model"), *facts, *_options(stored)), seed


def _model_names(groups: list[list[Run]]) -> list[str]:
    """A benchmark is named by its model and the options that differ. Any other run, or a namesake, by its path."""
    paths = [_without_seed(_parts(runs[0].given)) if len(runs) > 1 else _parts(runs[0].given) for runs in groups]
    while len(set(paths)) > 1 and len({path[-1:] for path in paths}) == 1:
        paths = [path[:-1] for path in paths]
    stored = [runs[0].stored for runs in groups]
    shared = set.intersection(*(set(_options(each)) for each in stored if each)) if any(stored) else set()

    def by_recipe(results: Scores) -> str:
        options = [each for each in _options(results) if each not in shared or each.startswith("--shots ")]
        return ", ".join([results.get("model", "model"), *(each.removeprefix("--") for each in options)])

    by_path = _shortest_names(paths)
    names = [by_recipe(each) if each else name for each, name in zip(stored, by_path, strict=True)]
    for fallbacks in (by_path, [" + ".join(run.name for run in runs) for runs in groups]):
        names = [name if names.count(name) == 1 else other for name, other in zip(names, fallbacks, strict=True)]
    return names
