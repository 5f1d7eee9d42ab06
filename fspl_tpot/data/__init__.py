"""Users' input in memory: validation, type inference, encoding, the target and splits."""
