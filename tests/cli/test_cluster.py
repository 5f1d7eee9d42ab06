"""A real scheduler on loopback, with two worker processes that share no folder with the command."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression

from fspl_tpot import FSPLSelector, FSPLTPOTClassifier, MetaDataset
from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.errors import WorkerDied
from fspl_tpot.runtime.runner import TaskRunner

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cluster")]
META = Path(__file__).parents[1] / "fixtures" / "meta-dataset-2"
SMALL = "--population 4 --generations 1 --json"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client, and a function that brings the workers up to two."""
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            LocalCluster(0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        )
        client = stack.enter_context(Client(scheduler, set_as_default=False))

        def refill():
            for _ in range(2 - len(client.nthreads())):
                options = "--nthreads 1 --no-nanny --no-dashboard --host 127.0.0.1"
                options += " --dashboard-address 127.0.0.1:0"
                command = [sys.executable, "-m", "dask", "worker", scheduler.scheduler_address]
                worker = subprocess.Popen(
                    [*command, *options.split()], cwd=tmp_path_factory.mktemp("w")
                )
                stack.enter_context(worker)
                stack.callback(worker.kill)
            client.wait_for_workers(2, timeout=60)

        yield client, refill


@contextmanager
def losing_a_worker(cluster):
    """Once two tasks have ended, kill a worker that is in the middle of one."""
    client, refill = cluster
    refill()
    pids, killed, over = client.run(os.getpid), [], threading.Event()

    def ended():
        return client.run_on_scheduler(
            lambda dask_scheduler: sum(
                prefix.state_counts["memory"] for prefix in dask_scheduler.task_prefixes.values()
            )
        )

    def kill(before):
        while not killed and not over.wait(0.005):
            busy = [worker for worker, tasks in client.processing().items() if tasks]
            if busy and ended() >= before + 2:
                os.kill(pids[busy[0]], signal.SIGKILL)
                killed.append(busy[0])

    killer = threading.Thread(target=kill, args=[ended()])
    killer.start()
    try:
        yield client.scheduler.address
    finally:
        over.set()
        killer.join()
    assert killed, "the work did not reach the cluster"


@pytest.mark.parametrize(
    "command",
    [f"search t.csv --target churn {SMALL}", f"train {META} --out model.json {SMALL}"],
    ids=["search", "train"],
)
def test_a_search_gives_the_local_result(fspl, cluster, command):
    with losing_a_worker(cluster) as address:
        remote = fspl(f"{command} --scheduler {address}")
    assert remote == fspl(f"{command} --jobs 1")


def test_screening_gives_the_local_result(fspl, cluster, wide):
    pd.DataFrame(wide[0]).add_prefix("f").assign(y=wide[1]).to_parquet("t.parquet")
    command = "select t.parquet --target y --max-cells 5000 --json"
    with losing_a_worker(cluster) as address:
        remote = fspl(f"{command} --scheduler {address}")
    assert remote == fspl(command)


def test_a_build_gives_the_local_result(fspl, cluster, write_tables):
    write_tables(Path("tables"), range(3))
    build = "build tables --target y --keep 0.5 --protocol paper"
    with losing_a_worker(cluster) as address:
        fspl(f"{build} --out remote --scheduler {address}")
    fspl(f"{build} --out local --jobs 1")
    remote, local = map(MetaDataset.load, ("remote", "local"))
    assert_frame_equal(remote.features, local.features)
    assert_frame_equal(*(meta.scores.query("metric != 'seconds'") for meta in (remote, local)))


def test_the_selector_gives_the_local_result(cluster, wide):
    selector = FSPLSelector(LogisticRegression(), cv=30)
    with losing_a_worker(cluster), parallel_config(backend="dask", client=cluster[0]):
        remote = selector.fit(*wide).curve_
    assert_frame_equal(remote, selector.fit(*wide).curve_)


def test_tpots_pipelines_give_the_local_result(cluster, wide):
    search = FSPLTPOTClassifier(max_time_mins=None, generations=0, population_size=6, cv=2)
    with losing_a_worker(cluster), parallel_config(backend="dask", client=cluster[0]):
        remote = search.fit(*wide).history_
    local = search.fit(*wide).history_
    # The scheduler runs in this process, and draws from the global generator that TPOT 0.12 uses.
    assert_frame_equal(
        *(h.query("origin == 'seed'")[["pipeline", "score"]] for h in (remote, local))
    )


def test_one_worker_runs_the_tasks_and_outlives_those_that_hang_or_crash(cluster):
    client, refill = cluster
    if not client.nthreads():
        refill()
    client.retire_workers(list(client.nthreads())[1:])
    (pid,) = client.run(os.getpid).values()
    tasks = [lambda: sum(range(10**18)), lambda: os._exit(1), os.getppid]
    with parallel_config(backend="dask", client=client):
        with TaskRunner(lambda task: task(), None, Deadline(per_task=0.5)) as runner:
            hang, crash, parent = sorted(runner.run(tasks))
        assert (type(hang.error), type(crash.error), parent.value) == (
            TimeoutError,
            WorkerDied,
            pid,
        )
        with TaskRunner(lambda task: task(), None) as runner:
            assert [result.value for result in runner.run([os.getppid])] == [pid]
    patience = time.monotonic() + 60
    while psutil.Process(pid).children():
        assert time.monotonic() < patience, "a process was left on the worker"
        time.sleep(0.05)


def test_a_task_that_kills_the_worker_itself_fails_and_the_run_goes_on(cluster):
    client, refill = cluster
    refill()
    client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    workers = set(client.run(os.getpid).values())

    def kill_the_worker():
        (worker,) = workers & {os.getppid()}
        os.kill(worker, signal.SIGKILL)
        time.sleep(600)

    tasks = [kill_the_worker, lambda: 1]
    try:
        with (
            parallel_config(backend="dask", client=client),
            TaskRunner(lambda task: task(), None) as runner,
        ):
            results = [result for task in tasks for result in runner.run([task])]
    finally:
        client.run_on_scheduler(
            lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 3)
        )
    assert (type(results[0].error), results[1].value) == (WorkerDied, 1)


def test_without_the_extra_the_error_gives_the_command(fspl, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    error = fspl("select t.csv --target churn --scheduler unused", 1).stderr
    assert 'pip install ".[dask]"' in error
