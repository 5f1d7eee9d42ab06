import subprocess
import sys

import pytest

PAST_THE_LIMITS = """
import resource
import numpy as np, pandas as pd
from scipy import sparse
from fspl_tpot import TableEncoder

pages = int(open("/proc/self/statm").read().split()[0])
cap = pages * resource.getpagesize() + 2**32
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
rows = np.arange(300_000)
levels = pd.Categorical.from_codes(rows % 32, [f"level {i}" for i in range(32)])
for X, y in [
    (np.broadcast_to(1.0, (len(rows), 10_000)), rows % 2),
    (sparse.csr_array((len(rows), 30_000_000)), rows % 2),
    (pd.DataFrame(dict.fromkeys(map(str, range(210)), levels)), rows % 2),
    (np.ones((len(rows), 2)), rows % 1000),
]:
    try:
        TableEncoder(task="classification").fit(X, y)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it caps its memory through /proc")
def test_limits_are_checked_before_the_memory_is_taken():
    run = subprocess.run([sys.executable, "-c", PAST_THE_LIMITS], capture_output=True, text=True)
    assert [line.split(", and")[0] for line in run.stdout.splitlines()] == [
        "There are 3,000,000,000 cells",
        "There are 30,000,000 columns",
        "There are 2,016,000,000 cells once categories are encoded",
        "There are 300,000,000 rows times classes",
    ], run.stderr
