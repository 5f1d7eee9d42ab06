"""A real scheduler on loopback, with two worker processes that share no folder with the command."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression

from fspl_tpot import FSPLSelector, MetaDataset

pytestmark = pytest.mark.xdist_group("cluster")
META = Path(__file__).parents[1] / "fixtures" / "meta-dataset-2"
SMALL = "--population 6 --generations 2 --json"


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


def test_a_build_gives_the_local_result(fspl, cluster, write_tables):
    write_tables(Path("tables"), range(3))
    build = "build tables --target y --keep 0.5 --protocol paper"
    with losing_a_worker(cluster) as address:
        fspl(f"{build} --out remote --scheduler {address}")
    fspl(f"{build} --out local --jobs 1")
    remote, local = map(MetaDataset.load, ("remote", "local"))
    assert_frame_equal(remote.features, local.features)
    assert_frame_equal(*(meta.scores.query("metric != 'seconds'") for meta in (remote, local)))


def test_the_race_gives_the_local_result(cluster, wide):
    selector = FSPLSelector(LogisticRegression(), cv=10)
    with losing_a_worker(cluster), parallel_config(backend="dask", client=cluster[0]):
        remote = selector.fit(*wide).race_
    assert_frame_equal(remote, selector.fit(*wide).race_)


def test_without_the_extra_the_error_gives_the_command(fspl, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    error = fspl("select t.csv --target churn --scheduler unused", 1).stderr
    assert 'pip install ".[dask]"' in error
