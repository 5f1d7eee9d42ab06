"""The terms of a formula, their choice, and the penalised models that are fitted on them."""
