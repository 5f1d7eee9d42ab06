"""All eight filters against scikit-learn's mutual information alone, as ratios within one run.

Usage: python benchmarks/filters.py
"""

import timeit
from functools import partial

import numpy as np
from sklearn.datasets import make_classification
from sklearn.feature_selection import mutual_info_classif

from fspl_tpot import filter_scores


def main() -> None:
    print("| Shape | Values | Share of the time of `mutual_info_classif` | Times one `argsort` |")
    print("|---|---|---|---|")
    for shape in ((2000, 500), (200, 5000), (20_000, 100)):
        distinct, y = make_classification(*shape, random_state=0)
        for values, X in (("distinct", distinct), ("tied", distinct.round(1))):
            ours = min(timeit.repeat(partial(filter_scores, X, y), number=1, repeat=7))
            sort = min(timeit.repeat(partial(np.argsort, X, axis=0), number=1, repeat=7))
            theirs = min(timeit.repeat(partial(mutual_info_classif, X, y), number=1, repeat=2))
            size = f"{shape[0]:,} x {shape[1]:,}"
            print(f"| {size} | {values} | 1/{theirs / ours:.0f} | {ours / sort:.1f} |")


if __name__ == "__main__":
    main()
