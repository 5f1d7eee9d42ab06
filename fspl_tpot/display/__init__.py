"""Putting results into words, plots and notebooks. It fits nothing."""
