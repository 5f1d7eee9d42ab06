"""For ``fdr``: every feature that is related to the target, whether or not it adds to others."""

import numpy as np
import pandas as pd

from fspl_tpot.selection.cache import SelectionCache
from fspl_tpot.selector.constraints import Constraints


def related_features(cache: SelectionCache, constraints: Constraints, fdr: float) -> np.ndarray:
    """The required features and those with a q-value of at most ``fdr``, the best first."""
    evidence = cache.evidence
    # The selector's order leaves out copies, so the order of the tests follows it.
    with_copies = pd.unique(np.r_[cache.order().features, evidence.order])
    order = constraints.arrange(with_copies)
    return constraints.arrange(order[evidence.q_values[order] <= fdr])
