import multiprocessing
import os
import re
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from fspl_tpot.runtime.deadline import Deadline
from fspl_tpot.runtime.errors import OutOfTime, describe_error
from fspl_tpot.runtime.runner import TaskRunner

#: Compiled code that holds the GIL, and never ends.
HANG = partial(sum, range(10**18))
#: A task that ends its process without an exception.
DIE = partial(os._exit, 1)


def outcomes(tasks, n_jobs, deadline=None):
    """Each task's value or the description of its error, in the order of the tasks."""
    with TaskRunner(lambda task: task(), n_jobs, deadline) as runner:
        results = sorted(runner.run(tasks), key=lambda result: result.position)
    return [describe_error(result.error) if result.error else result.value for result in results]


@pytest.fixture
def spawn():
    before = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("spawn", force=True)
    yield
    multiprocessing.set_start_method(before, force=True)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_task_that_hangs_dies_or_raises_fails_alone(n_jobs):
    before = set(multiprocessing.active_children())
    tasks = [lambda: 2, HANG, lambda: 4, DIE, lambda: 1 / 0, lambda: 5]
    assert outcomes(tasks, n_jobs, Deadline(per_task=0.5)) == [
        2,
        "timeout: took longer than 0.5 s",
        4,
        "error: WorkerDied: the worker died, perhaps for lack of memory",
        "error: ZeroDivisionError: division by zero",
        5,
    ]
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.usefixtures("spawn")
def test_under_spawn_a_limit_stops_compiled_code_and_does_not_count_the_imports():
    before = set(multiprocessing.active_children())
    tasks = [lambda: "fresh" if "pytest" not in sys.modules else "forked", HANG]
    assert outcomes(tasks, 1, Deadline(per_task=0.3)) == [
        "fresh",
        "timeout: took longer than 0.3 s",
    ]
    assert set(multiprocessing.active_children()) <= before


def test_one_job_without_a_limit_runs_in_the_caller():
    assert outcomes([os.getpid], None) == [os.getpid()]
    assert os.getpid() not in outcomes([os.getpid] * 3, 2)


def test_an_error_that_cannot_be_pickled_comes_back_by_name():
    class Unpicklable(Exception):
        def __init__(self, first, second):
            super().__init__(first + second)

    def fail():
        raise Unpicklable("out of ", "order")

    assert outcomes([fail], 2) == ["error: RuntimeError: Unpicklable: out of order"]


def test_a_worker_killed_from_outside_costs_nothing(tmp_path):
    def die_once(n):
        if n == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return n

    numbers = [1, 2, 3, 4, 5, 6]
    tasks = [partial(die_once, n) for n in numbers]
    assert outcomes(tasks, n_jobs=2) == numbers
    assert (tmp_path / "died").exists()


def test_the_deadline_stops_what_runs_and_nothing_starts_after_it(tmp_path):
    with pytest.raises(OutOfTime):
        outcomes([HANG, (tmp_path / "started").touch], 1, Deadline(0.3))
    assert not (tmp_path / "started").exists()


def test_time_is_kept_back_for_the_refit():
    deadline = Deadline(10_000)
    # The refit is allowed 1.5 * 800 / 4 = 300 seconds. Moving the start back lets time pass.
    deadline.reserve_refit(passes=4, cv_seconds=800)
    deadline.start -= 9600
    assert 0 < deadline.task_limit() <= 100
    deadline.start -= 101
    with pytest.raises(OutOfTime):
        deadline.check()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker needs the GIL to end")
@pytest.mark.parametrize(
    ("number", "method", "last_line"),
    [("SIGKILL", "fork", ""), ("SIGKILL", "spawn", ""), ("SIGTERM", "fork", "Interrupted.")],
)
def test_workers_end_with_their_command(number, method, last_line):
    program = f"""
import multiprocessing, os
from fspl_tpot.cli.console import with_short_messages
from fspl_tpot.runtime.runner import TaskRunner
multiprocessing.set_start_method("{method}")

def print_pid_and_hang():
    print(os.getpid(), flush=True)
    sum(range(10**18))

@with_short_messages
def command():
    with TaskRunner(lambda task: task(), 2) as runner:
        list(runner.run([print_pid_and_hang]))

command()
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as command:
        worker = psutil.Process(int(command.stdout.readline()))
        command.send_signal(getattr(signal, number))
        try:
            # The worker holds the pipes open for as long as it lives, so this waits for its end.
            _, errors = command.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            worker.kill()
            raise
    assert re.search(last_line, errors)


def test_a_task_that_a_run_left_behind_never_answers_for_a_later_one():
    def tasks():
        yield 0.2
        raise OutOfTime

    with TaskRunner(time.sleep, 2) as runner:
        with pytest.raises(OutOfTime):
            list(runner.run(tasks()))
        # The first run's task has not been collected, so this run is refused.
        with pytest.raises(OutOfTime):
            list(runner.run([0]))
