"""The second opinion: a spec as a PyMC or Bambi model, and NUTS on either."""
