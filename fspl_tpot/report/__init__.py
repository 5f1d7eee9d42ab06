"""Showing results; no logic of its own."""
