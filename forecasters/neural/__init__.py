"""What every neural forecaster shares. `base`, `risk` and `ranker` import without torch."""
