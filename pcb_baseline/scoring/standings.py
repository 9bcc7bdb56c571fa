"""Scored runs, brought into one table."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from pcb_baseline.results.classified import Scores
from pcb_baseline.results.detected import DetectorScores
from pcb_baseline.results.ranked import RankedModel, Ranking
from pcb_baseline.results.storing import FORMAT_VERSION
from pcb_baseline.scoring.run_files import Run, models_of
from pcb_precision.intervals import PhotoTable
from pcb_precision.ranking import rank_models


def rank_runs(
    runs: Sequence[Run],
    results: list[Scores] | list[DetectorScores],
    measure: Literal["AP_c", "mAP50-95"],
    tables: Sequence[PhotoTable],
    intervals: Sequence[list[float]],
    beside: Sequence[dict[str, float]],
    caveats: Sequence[list[str]],
) -> Ranking:
    """All but `measure` have one entry a run."""
    models = models_of(runs)
    standings = rank_models([[tables[at] for at in seeds] for _, seeds in models], count_photos=measure == "AP_c")
    ranking: list[RankedModel] = []
    for (name, seeds), standing in zip(models, standings, strict=True):
        if len(seeds) == 1:
            standing["interval"] = intervals[seeds[0]]  # as when it is scored alone
        titles = [title for title in beside[seeds[0]] if all(title in beside[at] for at in seeds)]
        means = {title: fmean(beside[at][title] for at in seeds) for title in titles}
        ranking.append({"name": name, **standing, "runs": [runs[at].name for at in seeds], "beside": means})
    return {
        "measure": measure,
        "ranking": sorted(ranking, key=lambda model: (model["rank"], model["difference_interval"] is not None)),
        "runs": results,
        "data": results[0]["data"],
        "notes": shared_notes([run.name for run in runs], caveats),
        "format_version": FORMAT_VERSION,
    }


def shared_notes(names: Sequence[str], notes: Sequence[list[str]]) -> list[str]:
    """What holds for all runs is said once; the rest, with the run's name."""
    uses = Counter(note for own in notes for note in own)
    of_all = [note for note, count in uses.items() if count == len(names)]
    return of_all + [
        f"{name}: {note}" for name, own in zip(names, notes, strict=True) for note in own if note not in of_all
    ]
