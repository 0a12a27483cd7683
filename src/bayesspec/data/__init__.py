"""Reading tables, preparing them, and turning them into checked rows."""
