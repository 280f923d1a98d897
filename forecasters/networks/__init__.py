"""The torch modules of each architecture. Forecasters import them only when they build a network."""
