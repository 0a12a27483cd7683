"""Engines: each takes a model and settings, and gives a posterior."""
