"""The scikit-learn estimators that use the recommendation."""
