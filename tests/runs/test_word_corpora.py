"""Every command on corpora of tags and trees."""

import itertools
import json
import os
import signal
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from amortize_cli.runs import worker
from amortize_cli.structures import Tags, Tree
from amortize_cli.synthetic import TAG_LABELS, arc_scores, tag_scores
from tests.corpora import report, solutions, write

IMPORTS = {"roles": ("tags", "--rules=srl"), "pos": ("tags", "--rules=none"), "arcs": ("arcs",)}
EXACT = ("baseline", "thm1", "thm2", "thm3", "margin")
TASKS = pytest.mark.parametrize("task", IMPORTS)


@pytest.fixture
def corpus(amortize):
    def make(task, scores):
        if isinstance(scores, int):
            scores = write("s.jsonl", list((arc_scores if task == "arcs" else tag_scores)(scores)))
        amortize("import", *IMPORTS[task], scores, "-o", "c.parquet")
        return "c.parquet"

    return make


def assert_true_bounds(folder, optima):
    answers = {
        name: np.array(column) for name, column in solutions(folder).items() if name != "active"
    }
    proven = answers["status"] == "optimal"
    assert answers["value"][proven] == pytest.approx(np.array(optima)[proven], abs=1e-6)
    assert (answers["value"] - 1e-6 <= optima).all() and (optima <= answers["bound"] + 1e-6).all()
    return proven


@TASKS
def test_every_scheme(amortize, corpus, task):
    amortize("run", path := corpus(task, 30), "--out=out", "--baseline-sample=0")
    for scheme in (*EXACT, "thm3 --eps=0.3 --classes=key", "top-k", "most-frequent", "net"):
        amortize(
            "run",
            path,
            "--out=other",
            "--force",
            "--baseline-sample=0",
            "--scheme",
            *scheme.split(),
        )
        proven = assert_true_bounds("other", solutions()["value"])
        assert report("other")["metric"] == report()["metric"]
        if scheme in EXACT:
            assert proven.all() and report("other")["f1"] == pytest.approx(report()["f1"], abs=1)


def test_jobs_and_a_resumed_run_count_each_sentence_once(amortize, corpus, monkeypatch):
    files = [Path(corpus(task, 40)).rename(f"{task}.parquet") for task in IMPORTS]
    words = "run", *files, "--scheme=baseline"
    amortize(*words, "--out=whole")
    amortize(*words, "--out=jobs", "--jobs=2")
    looks = itertools.count()

    def stop_within_the_first_batch(self):
        if next(looks) == 20:
            os.kill(os.getpid(), signal.SIGINT)
            raise worker.Stopped

    with monkeypatch.context() as patch:
        patch.setattr(worker, "LOOK_SECONDS", -1)
        patch.setattr(worker.Worker, "look_around", stop_within_the_first_batch)
        amortize(*words, "--out=out", status=130)
    assert list(Path("out").glob(".checkpoints-*/*.partial"))
    amortize(*words, "--out=out", "--resume")
    assert report()["metrics"] == report("jobs")["metrics"] == report("whole")["metrics"]
    assert list(report()["metrics"]) == ["Span F1", "Accuracy", "UAS"]


@TASKS
def test_inspect_describes_the_structure_without_its_matrix(amortize, corpus, monkeypatch, task):
    path = corpus(task, 5)
    monkeypatch.delattr("amortize_cli.structures.tag_rules.as_rows")
    # The solver that it is timed against does need the matrix.
    monkeypatch.setattr("amortize_cli.reports.inspect_speed.MAX_PEER_ROWS", 0)
    findings = json.loads(amortize("inspect", path, "--json").stdout)
    lengths = [len(row["words"]) for row in tag_scores(5)]
    rules = "srl" if task == "roles" else "none"
    text = '{"type": "tree"}' if task == "arcs" else Tags(TAG_LABELS, rules).text
    assert findings["structures"] == [
        {
            "structure": json.loads(text),
            "instances": 5,
            "instances_with_own_rows": 0,
            "shortest": min(lengths),
            "longest": max(lengths),
        }
    ]
    assert (findings["verdict"], findings["statuses"]) == ("yes", {"optimal": 5})
    named = str(Tree()) if task == "arcs" else f"tags (9 labels, rules {rules})"
    assert f"Structure: {named}, in 5 programs of length" in amortize("inspect", path).stdout


@pytest.mark.parametrize(
    ("task", "metric", "figure"),
    [("roles", "Span F1", 66.19), ("pos", "Accuracy", 93.4), ("arcs", "UAS", 85.46)],
)
def test_real_scores(amortize, corpus, shared, task, metric, figure):
    path = corpus(task, scores := shared / f"corpora/ewt-{task}.scores.parquet")
    if task == "pos":
        optima = [np.max(own, axis=1).sum() for own in pq.read_table(scores)["scores"].to_pylist()]
    else:
        optima = pq.read_table(shared / f"corpora/optima/ewt-{task}.parquet")["value"].to_pylist()
    amortize("run", path, "--out=out", "--baseline-sample=0")
    assert assert_true_bounds("out", optima).all()
    # Ties move the figure.
    assert (report()["metric"], report()["f1"]) == (metric, pytest.approx(figure, abs=0.1))
    pq.write_table(pq.read_table(path).slice(0, 150), "first.parquet")
    amortize(
        "run", "first.parquet", "--out=some", "--scheme=thm3", "--eps=0.3", "--baseline-sample=0"
    )
    assert_true_bounds("some", optima[:150])
    assert metric in amortize("report", "out", "some").stdout
