"""Strategies: from a forecast to target weights."""
