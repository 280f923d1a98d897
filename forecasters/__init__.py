"""Forecasters of means, volatilities and correlations."""
