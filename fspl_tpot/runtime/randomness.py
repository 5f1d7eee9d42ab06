"""Seeds, and care for the global generators that DEAP and TPOT draw from."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def draw_seed(random_state: Any) -> int:
    """One integer from a scikit-learn ``random_state``; an integer is its own seed."""
    generator = check_random_state(random_state)
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(generator.randint(2**30))


@contextmanager
def global_generators_restored() -> Iterator[None]:
    """Leave Python's and numpy's global generators as they were found."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
