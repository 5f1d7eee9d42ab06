"""Putting results into words, plots and notebooks. It takes frames and numbers, and fits nothing."""
