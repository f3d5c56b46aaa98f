"""Corpora from standard input and from named pipes."""

import io
import json
import os
import pty
import signal
import subprocess
import threading
from pathlib import Path

import pandas as pd
import pytest

from tests.corpora import pick_one, report, solutions, write


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture(autouse=True)
def no_copy_is_left(tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    yield scratch
    assert list(scratch.iterdir()) == []


def test_a_pipeline_ends_in_pandas(spawn):
    rows = pick_one(5, names=["a, b", 'c "d"', "e\nf"])
    run = spawn("run", "-", "--out", "r", stdin=subprocess.PIPE)
    assert (run.communicate(lines(rows))[1], run.returncode) == ("", 0)
    frame = pd.read_csv(
        io.StringIO(spawn("export", "table", "r", "--format", "csv").communicate()[0])
    )
    assert (list(frame["id"]), list(frame["value"])) == ([row["id"] for row in rows], [3] * 5)
    assert list(frame["active_names"].map(json.loads))[:3] == [["a, b"], ['c "d"'], ["e\nf"]]


def test_standard_input_may_stand_beside_files_and_be_shared_by_jobs(amortize):
    file = write("c.jsonl", pick_one(2))
    amortize("run", file, "-", "--out=out", "--scheme=thm1", "--jobs=2", stdin=lines(pick_one(3)))
    assert solutions()["id"] == ["r0", "r1", "r0", "r1", "r2"]
    assert report()["corpus"]["files"] == [str(file.absolute()), "standard input"]


def test_the_same_content_resumes_and_other_content_does_not(amortize):
    words = "run", "-", "--out=out", "--resume"
    amortize(*words, stdin=lines(pick_one()))
    assert amortize("report", "out").stdout.startswith("standard input (content")
    assert "finished already" in amortize(*words, stdin=lines(pick_one())).stderr
    assert "content has changed" in amortize(*words, stdin=lines(pick_one(4)), status=1).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "standard input is empty"),
        ("\n\n", "standard input: empty"),
        (lines(pick_one(2)) + "{oops\n", "standard input, line 3: not JSON"),
        (lines(pick_one(1, sense="up")), "standard input, line 1 (id 'r0'): column 'sense'"),
        (lines(pick_one(1, A_eq=[[1, 1, 1]])), "standard input, line 1, column 'A_eq'"),
    ],
    ids=["empty", "blank", "broken", "row", "column"],
)
def test_bad_input_is_called_standard_input(amortize, text, message):
    assert f"Error: {message}" in amortize("run", "-", "--out=out", stdin=text, status=1).stderr
    assert not Path("out").exists()


def test_a_warning_calls_it_so_too(amortize, caplog, no_copy_is_left):
    amortize("run", "-", stdin=lines(pick_one(1, colour="red")))
    assert "standard input" in caplog.text and str(no_copy_is_left) not in caplog.text


@pytest.mark.parametrize("words", ["- -", "- /dev/stdin", "- --constraints -"])
def test_it_is_read_once(amortize, words):
    assert "only once" in amortize("run", *words.split(), status=2).stderr


def test_a_terminal_is_refused(spawn):
    screen, terminal = pty.openpty()
    run = spawn("run", "-", stdin=terminal)
    assert "standard input is a terminal" in run.communicate()[1] and run.returncode == 2
    os.close(screen), os.close(terminal)


def test_a_file_named_with_a_dash_is_reached_by_its_path(amortize):
    write("-", pick_one())
    amortize("run", "./-", "--out=out")
    assert len(solutions()["id"]) == 3


def test_a_named_pipe_may_hold_parquet_and_the_table_may_be_piped(amortize):
    content = write("c.parquet", [{"class_key": "k", "objective": [1, 2]}]).read_bytes()
    os.mkfifo("fifo")
    threading.Thread(target=Path("fifo").write_bytes, args=[content], daemon=True).start()
    table = lines([{"class_key": "k", "a_dense": [[1, 1]], "upper": [1]}])
    amortize("run", "fifo", "--constraints", "-", "--out=out", stdin=table)
    assert solutions()["active"] == [[1]]
    corpus = report()["corpus"]
    assert (corpus["files"], corpus["constraints"]) == (["the pipe fifo"], "standard input")
    assert "moved or changed" in amortize("report", "out", "--format=html").stdout


@pytest.mark.parametrize("command", ["inspect", "cache warm", "compare --scheme=auto"])
def test_the_other_commands_read_it_too(amortize, command):
    shown = amortize(*command.split(), "-", stdin=lines(pick_one(7))).stdout
    assert "Programs: 7" in shown or shown.startswith("standard input")


def test_ctrl_c_while_reading_leaves_nothing(spawn, wait_until, no_copy_is_left, tmp_path):
    run = spawn("run", "-", "--out=out", stdin=subprocess.PIPE)
    wait_until(lambda: list(no_copy_is_left.glob("*/*.jsonl")))
    run.send_signal(signal.SIGINT)
    assert (run.wait(), run.stderr.read()) == (130, "Interrupted.\n")
    assert list(tmp_path.iterdir()) == []


def test_total_time_ends_the_wait_for_a_silent_pipe(spawn):
    run = spawn("run", "-", "--total-time=2", stdin=subprocess.PIPE)
    assert run.wait() == 4 and "nothing new was finished" in run.stderr.read()
