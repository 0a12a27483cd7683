"""One expression language for questions, data steps, distributions and curves."""
