"""Self-contained pages for a run, a batch and a comparison."""

from redraft.report.html.pages import batch_page, comparison_page, run_fragment, run_page

__all__ = ["batch_page", "comparison_page", "run_fragment", "run_page"]
