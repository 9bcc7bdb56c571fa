"""Self-contained HTML reports: one file each, with no request to anywhere."""

from pcb_baseline.report.counts_page import write_counts_report
from pcb_baseline.report.inspection_page import write_inspection_report
from pcb_baseline.report.page import check_report
from pcb_baseline.report.scores_page import write_scores_report

__all__ = ["check_report", "write_counts_report", "write_inspection_report", "write_scores_report"]
