"""Handing over a fitted model: as plain scikit-learn objects, or as a script."""
