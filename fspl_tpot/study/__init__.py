"""The paper's evaluation of the meta-model, and its baselines."""
