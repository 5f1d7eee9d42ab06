"""The permutation filter: whether each feature beats shuffled copies of itself."""
