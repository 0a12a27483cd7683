"""Importance sampling with the true values integrated out, and its approximations."""
