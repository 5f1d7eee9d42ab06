"""Learning across tables: meta-features, meta-dataset, meta-model and recommendation."""
