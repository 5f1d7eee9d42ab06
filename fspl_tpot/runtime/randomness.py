"""Seeds, and care for the global generators that DEAP and TPOT draw from."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

#: A drawn seed is below this, so that it still fits into 32 bits when a number is added to it.
_SEED_LIMIT = 2**30


def draw_seed(random_state: Any) -> int:
    """One integer from a scikit-learn ``random_state``; an integer is its own seed."""
    generator = check_random_state(random_state)
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(generator.randint(_SEED_LIMIT))


@contextmanager
def global_generators_restored() -> Iterator[None]:
    """Leave Python's and numpy's global generators as they were found."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
