"""What `score` is asked, whether of classifiers or of detectors."""

from dataclasses import dataclass
from pathlib import Path

from pcb_baseline.results.made_from import options_given
from pcb_baseline.results.ranked import Ranking
from pcb_baseline.scoring.run_files import Run
from pcb_boards.records import Source, SourceOptions


@dataclass(frozen=True)
class ScoreRequest:
    runs: list[Run]
    source: str | Path | None
    source_options: SourceOptions
    config: str
    split: str
    split_seed: int
    columns: dict[str, str]  # the user's own names, by role
    id_names: list[str]  # of the class ids 0, 1, ...
    report: str | Path | None
    table: str | Path | None

    @property
    def is_many(self) -> bool:
        """Whether the result is a ranking. One run gives its scores, and two give their comparison."""
        return len(self.runs) > 2

    @property
    def settings(self) -> dict[str, object]:
        """For a report: what was asked for, besides the files and the split."""
        columns = {f"{role}_column": name for role, name in self.columns.items()}
        return {"labels": self.id_names, **columns, **options_given(self.source_options)}

    def open_source(self) -> Source:
        from pcb_boards.sources import open_source

        assert self.source
        return open_source(self.source, self.source_options)

    def write_ranking(self, ranking: Ranking) -> None:
        if self.table:
            from pcb_baseline.results.ranking_tables import write_table

            write_table(self.table, ranking)
        if self.report and self.is_many:
            from pcb_baseline.report.ranking_page import write_ranking_report

            write_ranking_report(self.report, ranking, self.settings)
