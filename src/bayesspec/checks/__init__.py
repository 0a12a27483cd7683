"""Checks on a fit and its answers, which come back as findings or as numbers."""
