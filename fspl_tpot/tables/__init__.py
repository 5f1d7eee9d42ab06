"""From a user's file or frame to a matrix: column kinds, encoding, target and folds."""
