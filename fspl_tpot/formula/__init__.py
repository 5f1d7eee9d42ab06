"""A few features and a readable model, which can be computed without Python."""
