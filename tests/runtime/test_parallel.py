import os
from functools import partial

import pytest

from fspl_tpot.runtime.parallel import WorkerDied, run_tasks


def test_only_the_task_that_kills_its_worker_fails():
    tasks = [partial(os._exit if n == 2 else abs, n) for n in range(12)]
    results = run_tasks(tasks, 2, on_death=lambda task, error: f"{task.args}: {error}")
    assert list(results) == [0, 1, f"(2,): {WorkerDied()}", *range(3, 12)]
    with pytest.raises(WorkerDied):
        list(run_tasks(tasks, 2))


def test_a_worker_killed_from_outside_costs_nothing(tmp_path):
    def die_once(n):
        if n == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return n

    tasks = (partial(die_once, n) for n in range(12))
    assert sorted(run_tasks(tasks, 2, ordered=False)) == list(range(12))
    assert (tmp_path / "died").exists()
