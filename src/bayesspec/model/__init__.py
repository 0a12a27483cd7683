"""The statistical model that a spec describes, free of any sampler."""
