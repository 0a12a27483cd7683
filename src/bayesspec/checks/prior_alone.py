"""Moved."""

from bayesspec.analysis.prior_alone import PriorAlone, ask_the_prior, prior_draws_of

__all__ = ["PriorAlone", "ask_the_prior", "prior_draws_of"]
