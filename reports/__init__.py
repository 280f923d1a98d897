"""Statistics derived from a run's tables, and their rendering."""
