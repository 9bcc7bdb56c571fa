"""The report on many runs."""

from collections.abc import Mapping
from pathlib import Path

from pcb_baseline.report.page import write_page
from pcb_baseline.results.ranked import Ranking
from pcb_baseline.results.ranking_tables import footnotes, ranking_table


def write_ranking_report(path: str | Path, ranking: Ranking, settings: Mapping[str, object]) -> None:
    values = {"results": ranking, "grid": ranking_table(ranking), "notes": footnotes(ranking), "settings": settings}
    write_page(path, "ranking.html", **values)
