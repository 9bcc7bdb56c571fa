"""Scores of classifiers: from files of predictions, and the results that every command shares."""

from pcb_baseline.scoring.files import score

__all__ = ["score"]
