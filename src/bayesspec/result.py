"""Moved."""

from bayesspec.analysis.run import Run as Result

__all__ = ["Result"]
