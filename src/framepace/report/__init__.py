"""report.html and figures/, which go beside a result (docs/figures.md)."""

from framepace.report.writing import write_report

__all__ = ["write_report"]
