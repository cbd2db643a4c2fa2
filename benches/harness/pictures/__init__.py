"""Accuracy and time of searches by picture."""
