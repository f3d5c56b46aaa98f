"""Real processes, interrupted, killed and run side by side."""

import errno
import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from amortize_cli import Amortizer, write_corpus
from benchmarks.families import generate
from tests.corpora import SRL_SAMPLE, market_split, pick_one, report, solutions, srl_slice, write
from tests.runs.folders import assert_same_answers, interrupting_at, segments


def workers_of(run):
    children = psutil.Process(run.pid).children()
    return [child for child in children if "--multiprocessing-fork" in child.cmdline()]


def is_solving(process):
    return any("ortools" in each.path for each in process.memory_maps())


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_an_endless_solve_and_keeps_the_rest(amortize, spawn, wait_until, how, jobs):
    write("c.jsonl", [*pick_one(30), market_split()])
    run = spawn("run", "c.jsonl", "--scheme=thm1", "--out=out", "--jobs", jobs)
    wait_until(segments)
    assert "another run" in amortize("run", "c.jsonl", "--out=out", "--force", status=1).stderr
    run.send_signal(how)
    _, errors = run.communicate(timeout=120)
    assert run.returncode == 130 and "--resume" in errors and "Traceback" not in errors
    assert segments() and not Path("out/solutions.parquet").exists()
    assert json.loads(amortize("cache", "info", "--json").stdout)["proofs"] > 0
    assert "--resume" in amortize("run", "c.jsonl", "--out=out", status=1).stderr
    assert "cannot resume" in amortize("run", "c.jsonl", "--out=out", "--resume", status=1).stderr


def test_a_signal_stops_every_thread_of_auto_and_resuming_loses_no_row(amortize, spawn, wait_until):
    block = generate("set-cover")[0]
    objectives = block.objectives * np.random.default_rng(0).uniform(0.7, 1.3, (30, 1, 300))
    write_corpus("c.parquet", objectives.reshape(-1, 300), block.constraints, sense="min")
    run = spawn("run", "c.parquet", "--no-cache", "--jobs=2", "--out=out")
    wait_until(segments)
    run.send_signal(signal.SIGINT)
    _, errors = run.communicate(timeout=120)
    assert run.returncode == 130 and "--resume" in errors and "Traceback" not in errors
    amortize("run", "c.parquet", "--no-cache", "--jobs=3", "--out=out", "--resume")
    expected = Amortizer().solve_many(
        objectives[:, ::50].reshape(-1, 300), block.constraints, "min"
    )
    assert solutions()["value"][::50] == pytest.approx(expected.values)
    assert report()["statuses"] == {"optimal": 9000}


def test_a_long_corpus_of_auto_gets_processes_and_their_threads(amortize, monkeypatch, expected):
    from amortize_cli.runs import executors

    monkeypatch.setattr(executors, "AUTO_PROCESS_ROWS", len(expected["id"]) // 2)
    slots, pool = [], executors.Pool
    monkeypatch.setattr(executors, "Pool", lambda given: slots.extend(given) or pool(given))
    amortize("run", "parts", "--jobs=5", "--out=out")
    assert [slot.threads for slot in slots] == [3, 2]
    assert_same_answers(expected)


def test_resuming_in_the_middle_of_a_batch_solves_each_row_once(amortize, monkeypatch):
    from amortize_cli.runs import worker

    looks = iter(range(10**6))

    def stop_at_the_hundredth_row(self):
        if next(looks) == 100:
            os.kill(os.getpid(), signal.SIGINT)
            raise worker.Stopped

    srl_slice("c.parquet", 200)
    amortize("run", "c.parquet", "--scheme=baseline", "--out=one")
    with monkeypatch.context() as patch:
        patch.setattr(worker, "LOOK_SECONDS", -1)
        patch.setattr(worker.Worker, "look_around", stop_at_the_hundredth_row)
        amortize("run", "c.parquet", "--scheme=baseline", status=130)
    (folder,) = Path("runs").iterdir()
    assert len(list(folder.glob(".checkpoints-*/*.partial"))) == 1
    amortize("run", "c.parquet", "--scheme=baseline", "--resume")
    assert solutions(folder) == solutions("one")
    assert (report(folder)["solver_calls"], report(folder)["f1"]) == (200, report("one")["f1"])


@pytest.mark.parametrize("options", ["", "--reuse-own-answers"])
def test_a_resumed_run_uses_what_it_learned_itself_and_is_not_marked(
    amortize, monkeypatch, options
):
    from amortize_cli.runs import worker

    files = srl_slice("a.parquet", 100), srl_slice("b.parquet", 101)
    words = "run", *files, "--scheme=thm1", *options.split()
    amortize(*words, "--out=one", "--no-cache")
    if not options:
        amortize("cache", "warm", *files)
    with monkeypatch.context() as patch:
        patch.setattr(worker.Worker, "look_around", interrupting_at("whole"))
        amortize(*words, "--out=out", status=130)
    amortize(*words, "--out=out", "--resume")
    assert report()["solver_calls"] == report("one")["solver_calls"]
    assert report()["cache_had_seen_corpus"] is False


def test_kills_lose_no_finished_batch_whatever_the_number_of_jobs(
    amortize, spawn, wait_until, expected
):
    arguments = "run", "parts", "--scheme=baseline", "--out=out", "--resume"
    for jobs in (1, 2):
        before, run = len(segments("whole")), spawn(*arguments, "--jobs", jobs)
        wait_until(lambda: len(segments("whole")) > before or run.poll() is not None)  # noqa: B023
        run.kill()
        run.communicate()
    amortize(*arguments)
    assert_same_answers(expected)
    assert report()["solver_calls"] == len(expected["id"])


def test_a_full_disk_leaves_a_whole_cache_and_no_result(amortize, spawn, expected):
    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    arguments = "run", "parts", "--scheme=thm1", "--out=out", "--resume"
    amortize("run", "parts/0.parquet", "--scheme=thm1", "--no-cache")  # compiles what it needs
    run = spawn(*arguments, preexec_fn=small_files_only)
    _, errors = run.communicate()
    assert run.returncode == 1 and len(errors.splitlines()) == 1
    assert not Path("out/solutions.parquet").exists()
    amortize("cache", "verify")
    amortize(*arguments)
    assert_same_answers(expected)


def test_runs_and_a_compaction_share_one_cache(amortize, spawn, expected):
    amortize("cache", "warm", "parts/0.parquet")
    schemes = "auto", "thm1", "thm3", "margin"
    runs = [spawn("run", "parts", "--scheme", scheme, "--out", scheme) for scheme in schemes]
    while any(run.poll() is None for run in runs):
        amortize("cache", "compact")
    for scheme, run in zip(schemes, runs, strict=True):
        assert (run.communicate()[1], run.returncode) == ("", 0)
        assert_same_answers(expected, scheme)
    amortize("cache", "verify")


def test_a_lost_worker_process_costs_only_its_part(spawn, wait_until, expected):
    run = spawn("run", "parts", "parts", "parts", "--scheme=baseline", "--jobs=2", "--out=out")
    wait_until(lambda: len(segments("whole")) > 3)
    (child,) = workers_of(run)
    child.kill()
    assert "worker process ended" in run.communicate()[1] and run.returncode == 0
    assert_same_answers({name: 3 * column for name, column in expected.items()})


def test_rows_that_kill_every_worker_end_the_run(spawn, wait_until, tmp_path):
    def kill_solving_workers():
        with suppress(psutil.Error):
            for child in filter(is_solving, workers_of(run)):
                child.kill()
        return run.poll() is not None

    write(tmp_path / "c.jsonl", [market_split(seed) for seed in range(4)])
    run = spawn("run", "c.jsonl", "--scheme=baseline", "--jobs=2")
    wait_until(kill_solving_workers)
    assert run.returncode == 1 and "workers kept dying on c.jsonl" in run.communicate()[1]


def test_a_system_without_semaphores_gets_threads(amortize, monkeypatch, caplog, expected):
    def refuse(*_, **__):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("multiprocessing.synchronize.SemLock.__init__", refuse)
    amortize("run", "parts", "--scheme=thm1", "--jobs=2", "--out=out")
    assert "cannot start a worker process" in caplog.text
    assert_same_answers(expected)


def test_no_process_listens_or_outlives_a_killed_run(spawn, wait_until, tmp_path):
    write(tmp_path / "c.jsonl", [market_split(seed) for seed in range(4)])
    run = spawn("run", "c.jsonl", "--scheme=baseline", "--jobs=2")
    wait_until(lambda: any(map(is_solving, workers_of(run))))
    family = [parent := psutil.Process(run.pid), *parent.children()]
    assert not any(each.net_connections("all") for each in family)
    run.kill()
    assert run.communicate(timeout=120) == ("", "")  # Each of them holds these pipes until it ends.


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("is_due", [bool, is_solving])
def test_a_signal_to_the_whole_group_is_one_line(spawn, wait_until, tmp_path, how, is_due):
    write(tmp_path / "c.jsonl", [market_split(seed) for seed in range(4)])
    run = spawn("run", "c.jsonl", "--scheme=baseline", "--jobs=2", start_new_session=True)
    wait_until(lambda: any(map(is_due, workers_of(run))))
    os.killpg(run.pid, how)
    assert run.communicate(timeout=120)[1] in ("Interrupted.\n", "")
    assert run.returncode in (130, -signal.SIGTERM)


def test_children_import_neither_the_users_script_nor_the_current_folder(amortize):
    Path("signal.py").write_text("print('imported')")
    Path("bin").mkdir()
    Path("bin/script.py").write_text("print('began')\nfrom amortize_cli.cli import main\nmain()")
    words = "bin/script.py", "run", SRL_SAMPLE, "--scheme=baseline", "--jobs=2"
    run = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True)
    assert (run.stdout.count("began"), "imported" in run.stdout, run.stderr) == (1, False, "")


def test_a_bad_row_in_another_job_is_still_one_line(amortize):
    rows = pick_one(400)
    rows[-1]["sense"] = "up"
    result = amortize(
        "run", SRL_SAMPLE, write("c.jsonl", rows), "--jobs=2", "--scheme=thm1", status=1
    )
    assert len(result.stderr.splitlines()) == 1 and "'r399'" in result.stderr
