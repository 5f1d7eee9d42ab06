"""FSPLSelector: which features to keep, how many, and why."""
