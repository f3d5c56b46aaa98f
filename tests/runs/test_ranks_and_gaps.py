"""What a run makes of ranked and unproven answers. They are made by hand, so each is known."""

import json
import os
import shlex
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from amortize_cli.problem.work import FEASIBLE, INFEASIBLE, OPEN, OPTIMAL, UNKNOWN
from amortize_cli.runs import worker
from amortize_cli.schedule.batch import Answers, Batch
from amortize_cli.schedule.ranked_batch import RankedBatch
from tests.corpora import ROOT, pick_one, report, solutions, write

NAN, INF = np.nan, np.inf
WAITING, NONE = (OPEN, NAN, NAN, []), (INFEASIBLE, NAN, NAN, [])
RANKED = [
    [(OPTIMAL, 3, 3, [0]), (OPTIMAL, 2, 2, [2]), (OPTIMAL, 1, 1, [1])],
    [WAITING],  # an invalid row
    [NONE],
    [(OPTIMAL, 3, 3, [0]), (UNKNOWN, NAN, 2.5, [])],
]


def by_hand(programs, ranked):
    entries = [entry for ranks in programs for entry in ranks]
    status, value, bound, active = zip(*entries, strict=True)
    return Answers(
        np.array(status, np.uint8),
        np.zeros(len(entries), np.uint8),
        np.array(value, float),
        np.array(bound, float),
        np.cumsum([0, *map(len, active)], dtype=np.int32),
        np.array([variable for ones in active for variable in ones], np.int32),
        np.repeat(range(len(programs)), [*map(len, programs)]) if ranked else None,
        np.concatenate([np.arange(len(ranks)) + 1 for ranks in programs]) if ranked else None,
    )


@pytest.fixture
def answer(monkeypatch):
    """Make the next batches give these answers, and perhaps be interrupted."""

    def prepare(*batches, ranked=False, stops=False):
        waiting = list(batches)

        def solve(self, engine):
            self.programs = waiting.pop(0)
            if stops:
                os.kill(os.getpid(), signal.SIGINT)
                raise worker.Stopped

        kind = RankedBatch if ranked else Batch
        monkeypatch.setattr(kind, "solve", solve)
        monkeypatch.setattr(kind, "answers", lambda self: by_hand(self.programs, ranked))
        monkeypatch.setattr(kind, "count_answered", lambda self: 1)

    return prepare


@pytest.fixture
def best(amortize):
    rows = pick_one(4, names=["a", "b", "c"], gold=[0])
    rows = [row | {"note": f"n{number}"} for number, row in enumerate(rows)]
    rows[1]["sense"], rows[3]["names"] = "up", ["x", "y", "z"]
    Path("data").mkdir()
    write("data/c.jsonl", rows)
    return "run", "data", "--best=3", "--keep=note", "--on-error=skip", "--out=data/out"


def test_each_rank_is_a_row_and_each_program_counts_once(amortize, answer, best):
    answer(RANKED, ranked=True)
    shown = amortize(*best).stdout
    found, facts = solutions("data/out"), report("data/out")
    assert [*found][:3] == ["id", "rank", "status"]
    assert found["id"] == ["r0", "r0", "r0", "r1", "r2", "r3", "r3"]
    assert found["rank"] == [1, 2, 3, 1, 1, 1, 2]
    assert found["note"] == [name.replace("r", "n") for name in found["id"]]
    assert found["active_names"] == [["a"], ["c"], ["b"], None, None, ["x"], None]
    assert facts["statuses"] == {"optimal": 2, "invalid": 1, "infeasible": 1}
    assert (facts["instances"], facts["answers"], facts["unproven_later_ranks"]) == (4, 4, 1)
    assert (facts["precision"], facts["clock_speedup"]) == (100, None)
    assert "amortize explain data --keep note --on-error skip --id r2" in shown
    assert "Answers: 4, up to 3 for each program; 1 later rank(s) are unproven" in shown

    (row,) = json.loads(amortize("report", "data/out", "--format=json").stdout)
    assert (row["algorithm"], row["type"], row["answers"]) == ("auto (best 3)", "approx.", 4)
    page = amortize("report", "data/out", "--format=html").stdout
    assert "2 answers of auto (best 3) hold 1 distinct" in page and "leave that run" not in page
    assert amortize("export", "table", "data/out").stdout.splitlines()[2].startswith('"r0",2,')
    assert "finished already" in amortize(*best, "--resume").stderr  # Its output is no input.


def test_ranks_survive_an_interruption(amortize, answer, best):
    answer(RANKED, ranked=True)
    amortize(*best)
    expected, counts = solutions("data/out"), report("data/out")
    shutil.rmtree("data/out")
    for done in (3, 0):
        programs = [RANKED[row] if row == done else [WAITING] for row in range(4)]
        answer(programs, ranked=True, stops=True)
        amortize(*best, "--resume", status=130)
    answer([[WAITING], [WAITING], [NONE], [WAITING]], ranked=True)
    amortize(*best, "--resume")
    assert solutions("data/out") == expected
    for key in ("statuses", "answers", "unproven_later_ranks", "f1"):
        assert report("data/out")[key] == counts[key]


def test_exports_of_words_take_the_best(amortize, answer):
    write("s.jsonl", [{"words": ["w"], "scores": [[1, 2]]}] * 2)
    amortize("import", "tags", "s.jsonl", "--labels=N,V", "-o", "c.parquet")
    answer([[(OPTIMAL, 2, 2, [1]), (OPTIMAL, 1, 1, [0])]] * 2, ranked=True)
    amortize("run", "c.parquet", "--best=2", "--out=out")
    assert amortize("export", "tags", "out", "s.jsonl").stdout.split() == ["w", "V"] * 2


def test_a_column_called_rank_can_be_kept_unless_there_are_ranks(amortize):
    words = "run", write("c.jsonl", pick_one(2, rank=5)), "--keep=rank"
    amortize(*words, "--out=out")
    assert [*solutions().items()][-1] == ("rank", [5, 5])
    assert "2 answers of auto" in amortize("report", "out", "--format=html").stdout
    assert "their own column" in amortize(*words, "--best=2", status=2).stderr


def test_the_mean_and_the_worst_gap_span_the_checkpoints(amortize, answer):
    # Files of equal columns would share a batch.
    files = write("a.jsonl", pick_one(2)), write("b.jsonl", pick_one(3, offset=0))
    answer(
        [[(OPTIMAL, 0, 0, [])], [(FEASIBLE, -10, -13, [0])]],
        [[(FEASIBLE, 10, 11, [0])], [(UNKNOWN, NAN, INF, [])], [(OPTIMAL, 1, 1, [0])]],
    )
    shown = amortize("run", *files, "--gap=0.3", "--out=out").stdout
    assert [report()["mean_gap"], report()["worst_gap"]] == pytest.approx([0.1, 0.3])
    described = "mean 10%, worst 30% (not counting 1 with no answer)"
    assert f"Gap: {described}" in shown
    for format in ("table", "html"):
        assert (
            f"auto (gap 0.3): {described}" in amortize("report", "out", "--format", format).stdout
        )
    (row,) = json.loads(amortize("report", "out", "--format=json").stdout)
    assert (row["type"], row["gap"], row["worst_gap"]) == ("approx.", 0.3, 0.3)


@pytest.mark.parametrize(
    ("programs", "figures", "words"),
    [
        (
            [(FEASIBLE, 0, 1, []), (FEASIBLE, 2, 3, [0])],
            (0.5, None, 1),
            "mean 50%, worst unbounded",
        ),
        ([(FEASIBLE, 1, INF, [0]), (UNKNOWN, NAN, 1, [])], (None, None, 1), "none is known"),
        ([(FEASIBLE, 1e-300, 1e8, [0])] * 2, (1e308, 1e308, 0), "mean"),
    ],
)
def test_gaps_without_a_figure_are_valid_json(amortize, answer, programs, figures, words):
    answer([[program] for program in programs])
    assert f"Gap: {words}" in amortize("run", write("c.jsonl", pick_one(2)), "--out=out").stdout
    found = tuple(report()[key] for key in ("mean_gap", "worst_gap", "unbounded_gaps"))
    assert found == pytest.approx(figures)
    assert words in amortize("report", "out").stdout


def test_a_proven_run_is_exact_whatever_gap_it_was_allowed(amortize):
    shown = amortize("run", write("c.jsonl", pick_one()), "--gap=0.1", "--out=out").stdout
    assert "Gap" not in shown and "explain" not in shown
    assert (report()["mean_gap"], report()["worst_gap"], report()["answers"]) == (0, 0, 3)
    assert "exact  auto (gap 0.1)" in amortize("report", "out").stdout


def test_infeasible_programs_come_with_a_command_to_paste(amortize):
    table = [{"class_key": key, "a_dense": [[1, 1]], "lower": [key]} for key in (1, 3)]
    ids = {"fine": 1, "it's $bad": 3, "later": 3}
    rows = [{"id": name, "class_key": key, "objective": [1, 2]} for name, key in ids.items()]
    corpus, given = write("my c.jsonl", rows), ["--constraints", str(write("t.jsonl", table))]
    (line,) = [s for s in amortize("run", corpus, *given).stdout.splitlines() if "explain" in s]
    words = shlex.split(line.partition("run: ")[2])
    assert words == ["amortize", "explain", "my c.jsonl", *given, "--id", "it's $bad"]
    piped = amortize("run", "-", *given, stdin=corpus.read_text()).stdout
    assert "save the piped input to a file and run: amortize explain CORPUS --constraints" in piped


@pytest.mark.parametrize("flag", ["--best=2", "--gap=0.1"])
def test_a_released_run_resumes_only_without_the_later_settings(amortize, flag):
    stored = Path(shutil.copytree(ROOT / "tests/cache/format-1", "stored"))
    scheme = report(stored / "run")["scheme"]
    words = "run", stored / "synthetic-corpus.jsonl", "--out", stored / "run", "--scheme", scheme
    assert "finished already" in amortize(*words, "--resume").stderr
    assert "was not set and is now" in amortize(*words, "--resume", flag, status=1).stderr


def test_flags_override_the_config_that_contradicts_them(amortize):
    Path("best.toml").write_text("scheme = 'thm1'\nbest = 2\nmin-distance = 2")
    Path("eps.toml").write_text("scheme = 'thm1'\neps = 0.2")

    def settings(*words):
        amortize("run", write("c.jsonl", pick_one()), "--out=out", "--force", "--config", *words)
        return [report()["settings"].get(name) for name in ("best", "min_distance", "eps")]

    assert settings("best.toml") == [2, 2, 0]
    assert settings("best.toml", "--scheme=top-k") == [None, None, None]
    assert settings("best.toml", "--eps=0.1") == [None, 1, 0.1]
    assert settings("eps.toml", "--best=3") == [3, 1, 0]


def test_a_comparison_gives_every_scheme_the_same_task(amortize):
    words = "compare", write("c.jsonl", pick_one()), "--best=2", "--format=json"
    rows = json.loads(amortize(*words).stdout)
    assert [row["scheme"] for row in rows] == ["baseline", "thm1", "thm2", "thm3", "auto"]
    assert {row["best"] for row in rows} == {2} and all(row["baseline_run"] for row in rows[1:])
    assert "not to top-k" in amortize(*words, "--scheme=top-k", status=2).stderr
    for flags, is_matched in (["--best=2"], True), ([], False), (["--best=2", "--gap=0.1"], False):
        amortize("run", "c.jsonl", "--out=runs/own", "--force", *flags)
        (row,) = json.loads(amortize("report", "runs/own", "--format=json").stdout)
        assert bool(row["baseline_run"]) == is_matched
