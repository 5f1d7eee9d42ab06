import multiprocessing
import os
import signal
import sys
import time

import pytest

from fspl_tpot.runtime import workers
from fspl_tpot.runtime.workers import Workers


def obey(task):
    if task == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if task == "hang":  # Deaf to alarms, as compiled code is.
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
    if task in ("hang", "sleep"):
        time.sleep(600)
    return 1 / task


def outcomes(tasks, n_jobs, limit=lambda: 1.0):
    with Workers(obey, n_jobs) as pool:
        return [result.value or result.error for result in sorted(pool.run(tasks, limit))]


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_worker_that_hangs_or_dies_is_replaced(n_jobs):
    before = set(multiprocessing.active_children())
    assert outcomes([2, "hang", 4, "die", 0, 5], n_jobs) == [
        0.5,
        "timeout: took longer than 1 s",
        0.25,
        "error: WorkerDied: the worker died, perhaps for lack of memory",
        "error: ZeroDivisionError: division by zero",
        0.2,
    ]
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_nothing_starts_once_the_time_is_up(platform, monkeypatch):
    monkeypatch.setattr(workers.sys, "platform", platform)
    limit = iter([9.0, 0.2, 0.0]).__next__
    assert outcomes([2, "sleep", 4, 5], 1, limit) == [0.5, "timeout: took longer than 0.2 s"]
