"""The only place that imports TPOT."""
