"""The four-slot gene, its operators and the loop that evolves it."""
