"""Statistical tests and estimates on plain arrays."""
