"""Users' input in memory: validation, types, encoding, the target, splits and scores."""
