"""Filters, embedded methods, and the pipelines made of one of each."""
