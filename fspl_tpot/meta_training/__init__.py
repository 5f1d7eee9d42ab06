"""Making a meta-model: building a meta-dataset, training on it, and the paper's study."""
