"""The statistics that only the page shows, computed when a page is wanted."""

from bayesspec.analysis.exhibits.gather import Exhibits, exhibit

__all__ = ["Exhibits", "exhibit"]
