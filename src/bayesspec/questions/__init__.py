"""Answers from posterior draws."""
