"""Metrics, users' scorers and the downstream models."""
