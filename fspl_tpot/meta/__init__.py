"""Asking the meta-model about a table, and the data that it ships with."""
