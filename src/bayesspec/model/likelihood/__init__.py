"""How outcomes follow from true values, and true values from the curve."""
