"""Market data, the clock, the plug-in contracts, the book, VaR and the run store."""
