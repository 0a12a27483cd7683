"""Distributions, and the prior on each parameter."""
