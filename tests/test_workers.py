import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import pandas as pd
import pytest
from distributed import Client, WorkerPlugin

import bayesspec
from bayesspec.errors import SpecError
from bayesspec.runtime import workers
from bayesspec.runtime.threads import computing, cores
from bayesspec.runtime.workers import Workers

pytestmark = pytest.mark.slow

LOOPBACK_ONLY = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
UNGUARDED_SCRIPT = """
import os
from bayesspec.runtime.workers import Workers
print("started")
print(os.getpid() in Workers(2).map(lambda _: os.getpid(), range(4), "", 60))
"""
SCHEDULER_KILLING_SCRIPT = """
import os, signal, sys
from bayesspec.errors import SpecError
from bayesspec.runtime.workers import Workers
address, scheduler = sys.argv[1:]
def kill(task):
    if task == 5:
        os.kill(int(scheduler), signal.SIGKILL)
try:
    Workers(scheduler=address).map(kill, range(6), "", 60)
except SpecError as error:
    print(error)
"""
POOL_SCRIPT = """
import multiprocessing
from bayesspec.runtime.workers import Workers
def large_run(tasks):
    return Workers(2).map(abs, tasks, "", 60)
if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        print(pool.apply(large_run, [[-1, -2]]))
"""
LATE_BLAS_SCRIPT = """
import os
from threadpoolctl import threadpool_info, threadpool_limits
from bayesspec.runtime.threads import computing
def threads():
    return {library["num_threads"] for library in threadpool_info()}
threadpool_limits(2)
with computing(1):
    import scipy.linalg
    print(threads())
print(threads(), os.environ["OPENBLAS_NUM_THREADS"])
"""


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def process_ids(jobs, seconds):
    return set(Workers(jobs).map(lambda _: os.getpid(), range(4), "", seconds))


@pytest.fixture(autouse=True)
def a_task_for_each_group(monkeypatch):
    monkeypatch.setattr("bayesspec.analysis.study.GROUPS_PER_TASK", 1)


@pytest.fixture(scope="module")
def careers(shipped):
    """A few groups, and an alternative."""
    seasons = pd.read_csv(shipped / "data/seasons.csv", nrows=60)
    return {
        "data": {
            "rows": seasons[["player", "year", "H", "AB"]].to_dict("records"),
            "id": ["player", "year"],
            "successes": "H",
            "trials": "AB",
        },
        "model": {"separately": "player"},
        "alternatives": {"alike": {"prior": "none"}},
        "questions": {"best": "max true average"},
        "inference": {"engine": "direct", "draws": 400},
    }


@pytest.fixture(scope="module")
def careers_alone(careers):
    return bayesspec.run(careers, jobs=1)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, started = tmp_path_factory.mktemp("dask"), []

    def start(*arguments):
        line = [sys.executable, "-m", "dask", *arguments, *LOOPBACK_ONLY]
        with (folder / f"{len(started)}.log").open("w") as log:
            started.append(subprocess.Popen(line, cwd=folder, stdout=log, stderr=log))
        return started[-1]

    try:
        card = folder / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        options = ("--nthreads", "1", "--no-nanny", "--local-directory", folder)
        hands = {name: start("worker", address, "--name", name, *options) for name in "ab"}
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)

            def tasks_done():
                return client.run(
                    lambda dask_worker: dask_worker.state.executed_count, on_error="ignore"
                )

            yield SimpleNamespace(
                address=address, head=scheduler, hands=hands, client=client, done=tasks_done
            )
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_processes_are_used_only_when_they_pay():
    assert process_ids(jobs=2, seconds=0.1) == process_ids(jobs=1, seconds=60) == {os.getpid()}


def test_one_job_or_two_give_the_same_files(careers, careers_alone, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "WORTH_SECONDS", 0)
    one = careers_alone.save(tmp_path / "one", report=False)
    two = bayesspec.run(careers, jobs=2).save(tmp_path / "two", report=False)
    for name in ("answers.json", "estimates.csv", "curve.csv"):
        assert (one / name).read_bytes() == (two / name).read_bytes()


def test_threads_change_no_answer(shipped):
    spec = bayesspec.load(shipped / "ty_cobb.yaml", ["inference.draws=22000"])
    assert bayesspec.run(spec, jobs=1).to_json() == bayesspec.run(spec, jobs=2).to_json()


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["started", "False"], "")


def test_a_pools_process_may_start_no_workers_so_does_the_work_itself(tmp_path):
    (tmp_path / "script.py").write_text(POOL_SCRIPT)
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"]).strip() == b"[1, 2]"


def test_a_containers_quota_limits_processes_and_threads(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda _: 1)
    assert process_ids(jobs=None, seconds=60) == {os.getpid()}
    with computing():
        assert cores() == 1


def test_a_blas_that_is_loaded_midway_has_one_thread_until_the_end():
    line, env = [sys.executable, "-c", LATE_BLAS_SCRIPT], os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.check_output(line, env=env, text=True).split() == ["{1}", "{2}", "2"]


def test_a_killed_process_is_our_error():
    with pytest.raises(SpecError, match="worker process was killed"):
        Workers(2).map(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(4), "", 60)


def test_calibrate_runs_on_a_cluster(cluster, command, shipped):
    arguments = ("calibrate", shipped / "one_batter.yaml", "--simulations", 20, "--json")
    before = sum(cluster.done().values())
    assert command(*arguments, "--scheduler", cluster.address).json == command(*arguments).json
    assert sum(cluster.done().values()) > before


def test_a_back_test_runs_on_a_cluster(cluster, shipped):
    settings = ["backtest={along: year, last: 3}", "inference.draws=400"]
    spec, before = bayesspec.load(shipped / "ty_cobb.yaml", settings), sum(cluster.done().values())
    found = bayesspec.run(spec, scheduler=cluster.address).backtest
    assert found.equals(bayesspec.run(spec, jobs=1).backtest)
    assert sum(cluster.done().values()) >= before + 3


def test_a_cluster_that_loses_a_worker_gives_the_local_answers(
    cluster, careers, careers_alone, tmp_path
):
    class KillMidway(WorkerPlugin):
        """The worker that first starts its second task is killed; polling could come too late."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 2:
                with suppress(FileExistsError):
                    (tmp_path / "killed").touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)

    cluster.client.register_plugin(KillMidway())
    found = bayesspec.run(careers, scheduler=cluster.address)
    assert found.to_json() == careers_alone.to_json()
    wait_until(lambda: {hand.poll() for hand in cluster.hands.values()} == {None, -signal.SIGKILL})


def test_a_scheduler_that_is_lost_midway_is_a_clear_error(cluster):
    """It ends the cluster, so it comes last of those that use it."""
    cluster.client.close()
    line = [sys.executable, "-c", SCHEDULER_KILLING_SCRIPT, cluster.address, str(cluster.head.pid)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120)
    assert done.stdout.startswith(f"error: the cluster at {cluster.address} could not finish")
    assert "Traceback" not in done.stderr


def test_an_unreachable_scheduler_is_a_clear_error(command, shipped, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        done = command("run", shipped / "ty_cobb.yaml", "--out", "out", "--scheduler", address)
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith(f"error: no Dask scheduler answers at {address}")
