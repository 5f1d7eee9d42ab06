"""The names of the arms, and the sizes at which they are compared."""

SIZES = (5, 10)

FORMULA = "Formula"
LASSO = "Lasso path, refitted"
LASSO_ON_LOGARITHMS = "Lasso path on logarithms, refitted"
BEST_SUBSETS = "Best subsets, refitted"
SEARCH = "FSPLSearch"
ESTIMATE = "True labels"
ESTIMATE_OF_NOISE = "Random labels"
TIME = "Time"
