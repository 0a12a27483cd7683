"""Threads, workers, interrupts, progress and randomness."""
