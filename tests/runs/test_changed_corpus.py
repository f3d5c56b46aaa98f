"""A corpus rewritten during a run was once answered in part, under the hash of the old content."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from amortize_cli.base.errors import InputError
from amortize_cli.formats.corpus import jsonl, parquet
from amortize_cli.formats.corpus.classify import Classifier
from amortize_cli.formats.corpus.files import open_corpus
from amortize_cli.runs import worker
from tests.corpora import solutions, write

ROWS = 12
CHANGED = "changed while in use"
MATRIX = {"a_dense": [[1, 1]], "upper": [1]}


def save(path, best, **extra):
    """Write programs whose value is `best`. The file has one size for any one digit."""
    rows = [{"objective": [best, -1], **MATRIX, **extra}] * ROWS
    return write(path, rows, row_group_size=2, compression="none")


def in_place(path):
    """Leave the size, the inode and the time of modification as they were."""
    before = path.stat()
    save(path, 2)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (path.stat().st_size, path.stat().st_ino) == (before.st_size, before.st_ino)


CHANGES = {
    "in place": in_place,
    "replaced": lambda path: save(path.with_stem("new"), 2).replace(path),
    "cut": lambda path: os.truncate(path, 100),
    "deleted": Path.unlink,
}


@pytest.fixture(params=["c.parquet", "c.jsonl"])
def path(request, amortize, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 2)
    monkeypatch.setattr(jsonl, "BATCH_ROWS", 2)
    return save(request.param, 1)


@pytest.fixture
def after_batch(monkeypatch):
    def schedule(number, action):
        finish = worker._BatchRun.finish

        def finish_and_act(self):
            samples = finish(self)
            if self._rows.first_row == 2 * number:
                monkeypatch.setattr(worker._BatchRun, "finish", finish)
                action()
            return samples

        monkeypatch.setattr(worker._BatchRun, "finish", finish_and_act)

    return schedule


@pytest.mark.parametrize("batch", [0, ROWS // 2 - 1])
@pytest.mark.parametrize("change", CHANGES)
def test_the_run_fails_and_resumes_only_on_the_first_content(
    amortize, path, after_batch, change, batch
):
    after_batch(batch, lambda: CHANGES[change](path))
    assert f"{path}: {CHANGED}" in amortize("run", path, "--out=out", status=1).stderr
    assert not Path("out/report.json").exists()
    assert (
        "cannot resume" in amortize("run", save(path, 2), "--out=out", "--resume", status=1).stderr
    )
    amortize("run", save(path, 1), "--out=out", "--resume")
    assert solutions()["value"] == [1] * ROWS


@pytest.mark.parametrize("command", ["cache warm", "compare --scheme=auto"])
def test_other_commands_notice_too(amortize, path, after_batch, command):
    after_batch(0, lambda: in_place(path))
    assert CHANGED in amortize(*command.split(), path, status=1).stderr


@pytest.mark.parametrize("change", CHANGES)
def test_no_row_of_other_content_is_handed_out(path, change):
    (file,) = open_corpus([path]).files
    chunks = file.chunks(0, ROWS, ["objective"])
    next(chunks)
    CHANGES[change](path)
    with pytest.raises(InputError, match=CHANGED):
        next(chunks)


@pytest.mark.parametrize(
    "touch",
    [
        Path.touch,
        lambda path: os.link(path, "backup"),
        lambda path: save(path.with_stem("new"), 1).replace(path),
    ],
)
def test_the_same_content_is_no_change(amortize, path, after_batch, touch):
    after_batch(0, lambda: touch(path))
    amortize("run", path, "--out=out")
    assert (solutions()["id"], solutions()["value"]) == ([*range(ROWS)], [1] * ROWS)


def test_a_worker_elsewhere_notices(path):
    packed = pickle.dumps(open_corpus([path]).files[0])
    in_place(path)
    code = "import pickle, sys; next(pickle.load(sys.stdin.buffer).read(4, 6, False))"
    result = subprocess.run([sys.executable, "-c", code], input=packed, capture_output=True)
    assert CHANGED in result.stderr.decode()


@pytest.mark.parametrize("name", ["k.parquet", "k.jsonl"])
def test_a_late_worker_does_not_load_another_table_of_constraints(amortize, name):
    table = write(name, [{"class_key": 1, **MATRIX}])
    corpus = open_corpus([write("c.jsonl", [{"objective": [1, 2], "class_key": 1}])], table)
    write(name, [{"class_key": 1, **MATRIX, "upper": [2]}])
    for step in (lambda: Classifier(corpus.constraints), corpus.confirm_unchanged):
        with pytest.raises(InputError, match=f"{name}: {CHANGED}"):
            step()
