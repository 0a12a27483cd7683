"""Moved to `bayesspec.errors`."""

from bayesspec.errors import printable

__all__ = ["printable"]
