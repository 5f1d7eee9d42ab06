"""Pages and plots about a selection or a model."""
