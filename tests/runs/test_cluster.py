"""A real Dask cluster on loopback."""

import json
import subprocess
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from distributed import Client

from tests.corpora import market_split, pick_one, report, solutions, write
from tests.runs.folders import assert_same_answers, segments

QUIET = {"module": "dask", "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
LOCAL = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"


@pytest.fixture
def cluster(amortize, spawn, wait_until):
    file = Path("cluster.json")
    scheduler = spawn("scheduler", *LOCAL, "--port=0", "--scheduler-file", file, **QUIET)
    wait_until(lambda: file.exists() and file.read_text().endswith("}"))
    address = json.loads(file.read_text())["address"]
    workers = [
        spawn("worker", address, *LOCAL, "--nthreads=1", "--no-nanny", **QUIET) for _ in "ab"
    ]
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=180)
    return SimpleNamespace(address=address, scheduler=scheduler, workers=workers)


def engines_on(cluster):
    def count():
        import gc

        return sum(type(each).__name__ == "Engine" for each in gc.get_objects())

    with Client(cluster.address, set_as_default=False) as client:
        return sum(client.run(count).values())


def test_a_cluster_that_loses_a_worker(amortize, spawn, wait_until, expected, cluster):
    address, workers = cluster.address, cluster.workers
    run = spawn("run", "parts", "--scheme=baseline", "--scheduler", address, "--out=out")
    wait_until(lambda: len(segments("whole")) > 1)
    workers[0].kill()
    assert run.wait() == 0, run.communicate()
    assert_same_answers(expected)
    amortize("run", "parts", "--scheme=thm1", "--scheduler", address, "--out=again")
    assert_same_answers(expected, "again")
    amortize("run", "parts", "--scheme=thm1", "--scheduler", address, "--out=third")
    assert report("third")["solver_calls"] >= report("again")["solver_calls"] / 2 > 50
    assert json.loads(amortize("cache", "info", "--json").stdout)["proofs"] > 0

    piped = Path("parts/0.parquet").read_bytes()
    amortize("run", "-", "--scheduler", address, "--out=piped", stdin=piped)
    assert solutions("piped")["id"] == expected["id"][:300]
    assert sorted(path.name for path in Path("piped").iterdir()) == [
        "report.json",
        "solutions.parquet",
    ]
    endless = write("endless.jsonl", [market_split()]), "--scheme=baseline", "--total-time=2"
    amortize("run", *endless, "--scheduler", address, "--out=stopped", status=4)
    # The worker has let go of that program, or it could not take another.
    amortize("run", "parts/0.parquet", "--scheduler", address, "--out=last")


def test_the_workers_forget_a_run_however_it_ends(amortize, spawn, wait_until, expected, cluster):
    words = "run", "--scheduler", cluster.address, "--scheme=thm1", "--no-cache", "parts"
    amortize(*words)
    assert engines_on(cluster) == 0
    assert "'r0'" in amortize(*words, write("bad.jsonl", pick_one(sense="up")), status=1).stderr
    assert engines_on(cluster) == 0

    endless = write("endless.jsonl", [market_split()])
    run = spawn(*words, endless, "--out=out")
    wait_until(lambda: len(segments("whole")) > 1)
    assert engines_on(cluster) > 0
    run.terminate()
    assert run.wait() == 130
    wait_until(lambda: engines_on(cluster) == 0)

    def hurry():
        from amortize_cli.runs import cluster

        cluster.IDLE_SECONDS = 1

    with Client(cluster.address, set_as_default=False) as client:
        client.run(hurry)
    run = spawn(*words, "parts", "parts", "--out=out", "--force")
    wait_until(lambda: engines_on(cluster) > 0)
    run.kill()
    wait_until(lambda: engines_on(cluster) == 0)


@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_a_run_that_cannot_go_on_says_so(amortize, monkeypatch, wait_until, cluster, lost):
    def kill_midway():
        wait_until(segments)
        for process in cluster.workers if lost == "workers" else [cluster.scheduler]:
            process.kill()

    monkeypatch.setattr("amortize_cli.runs.cluster.NO_WORKERS_SECONDS", 1)
    threading.Thread(target=kill_midway, daemon=True).start()
    corpus = write("c.jsonl", [*pick_one(30), market_split()])
    words = "run", corpus, "--scheme=baseline", "--scheduler", cluster.address
    errors = amortize(*words, "--out=out", status=1).stderr
    expected = "the cluster has no workers" if lost == "workers" else "lost the Dask scheduler"
    assert expected in errors and "--resume" in errors
    if lost == "workers":
        assert expected in amortize(*words, status=1).stderr
