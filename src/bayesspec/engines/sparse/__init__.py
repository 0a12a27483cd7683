"""Exact MCMC for latent Gaussian models, on a sparse Cholesky factor, with nothing to compile."""
