"""The PyMC and Bambi models, and NUTS on them."""
