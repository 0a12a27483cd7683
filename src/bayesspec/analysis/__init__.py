"""From a spec and its data to fits, answers and tables."""
