"""Text encoders and their disk cache."""
